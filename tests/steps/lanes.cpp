// The vectoriser makes blocks for SSE2, AVX2 and AVX-512, in that order, where they pay.
#include <ufunc/ufunc.hpp>

#include <cmath>
#include <complex>

// A loop gets two registers' lanes.
// CPU-VECTORISE-LABEL: after cpu-vectorise: steps_to_one
// CPU-VECTORISE: phi <8 x i32>
// CPU-VECTORISE: phi <16 x i32>
// CPU-VECTORISE: phi <32 x i32>
UFUNC int steps_to_one(int n) {
  int steps = 0;
  for (; n > 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
  return steps;
}
auto run_loop(const std::vector<int>& x) { return ufunc::vectorize<steps_to_one>()(x); }

// CPU-VECTORISE-LABEL: after cpu-vectorise: wave
// CPU-VECTORISE: @llvm.fma.v8f64
// CPU-VECTORISE: @llvm.fma.v16f64
UFUNC double wave(double x) { return 2 * std::sin(x); }
auto run_math(const std::vector<double>& x) { return ufunc::vectorize<wave>()(x); }

// CPU-VECTORISE-LABEL: after cpu-vectorise: spiral
// CPU-VECTORISE: x float> @exp.vectors
UFUNC std::complex<float> spiral(std::complex<float> z) { return std::exp(z); }
auto run_complex(const std::vector<std::complex<float>>& z) { return ufunc::vectorize<spiral>()(z); }

// CPU-VECTORISE-LABEL: after cpu-vectorise: grow
// CPU-VECTORISE: @llvm.fma.v16f32
// CPU-VECTORISE: call void @llvm.masked.store.v16i32
UFUNC void grow(std::span<float> row) {
  for (float& value : row) value = std::exp(value);
}
void run_rows(ufunc::view<float> rows) { ufunc::vectorize<grow>()(rows); }

// CPU-VECTORISE-LABEL: after cpu-vectorise: kept_scalar
// CPU-VECTORISE-NOT: x double>
UFUNC double kept_scalar(double x) { return 2 * std::sin(x); }
auto run_scalar(const std::vector<double>& x) {
  return ufunc::vectorize<kept_scalar>(ufunc::no_simd, ufunc::frozen)(x);
}

// CPU-VECTORISE-LABEL: after cpu-vectorise: announce
// CPU-VECTORISE-NOT: x i32>
UFUNC int announce(int x) { return std::printf("%d", x); }
auto run_effect(const std::vector<int>& x) { return ufunc::vectorize<announce>()(x); }
