// On AArch64 the vectoriser makes one block, for NEON.
#include <ufunc/ufunc.hpp>

#include <cmath>

// A loop gets two registers' lanes.
// CPU-VECTORISE-LABEL: after cpu-vectorise: escape_time
// CPU-VECTORISE-NOT: x86
// CPU-VECTORISE: phi <8 x float>
// CPU-VECTORISE-NOT: <16 x float>
// CPU-VECTORISE: "target-features"="{{.*}}+neon
UFUNC int escape_time(float c) {
  int steps = 0;
  for (float z = 0; z < 2 && steps < 500; ++steps) z = z * z + c;
  return steps;
}
auto run_loop(const std::vector<float>& x) { return ufunc::vectorize<escape_time>()(x); }

// The span reaches this function as two integers, and its loop is still split along the row.
// CPU-VECTORISE-LABEL: after cpu-vectorise: lengthen
// CPU-VECTORISE: @llvm.sqrt.v{{[0-9]+}}f32
UFUNC void lengthen(std::span<float> row) {
  for (float& value : row) value = std::sqrt(value * value + 1);
}
void run_rows(ufunc::view<float> rows) { ufunc::vectorize<lengthen>()(rows); }
