// What x86-64 and AArch64 do differently: the types of the language, the calling conventions, and the macros
// of the C library. Blocks and kernels must follow the machine that the program is built for.
#include "against_plain_loop.hpp"

#include <cfenv>
#include <complex>
#include <cstdarg>
#include <cstring>
#include <cwchar>
#include <numeric>

#ifdef __aarch64__
#include <arm_neon.h>
#endif

using namespace ufunc::test;
using std::vector;

namespace {

// AArch64 passes the first two in floating-point registers, the third as two integers, and the last by
// address.
struct three_floats {
  float x, y, z;
};
struct four_doubles_apart {
  double a, b, c, d;
};
struct pointer_and_float {
  const int* items;
  float scale;
};
struct five_longs {
  long items[5];
};

// Recursion keeps these from being inlined, so that their arguments are really passed.
// NOLINTBEGIN(misc-no-recursion)
three_floats rotated(three_floats v, int turns) {
  if (turns <= 0) return v;
  return {rotated({v.y, v.z, v.x}, turns - 1).x, rotated(v, turns - 2).z + 1, v.y};
}

four_doubles_apart mixed(four_doubles_apart v, int turns) {
  if (turns <= 0) return v;
  return {mixed({v.d, v.a, v.b, v.c}, turns - 1).a, mixed(v, turns - 2).d + 1, v.b, v.c};
}

float scaled_sum(pointer_and_float from, int turns) {
  if (turns <= 0) return static_cast<float>(*from.items) * from.scale;
  return scaled_sum({from.items + 1, 2 * from.scale}, turns - 1) - 3 * scaled_sum(from, turns - 2);
}

long spoiling_its_copy(five_longs v, int turns) {
  v.items[turns % 5] += 100;
  if (turns < 2) return v.items[0] + v.items[1];
  return spoiling_its_copy(v, turns - 1) * spoiling_its_copy(v, turns - 2) % 1009 + v.items[1];
}
// NOLINTEND(misc-no-recursion)

double sum_of_pairs(int count, ...) {  // NOLINT(cert-dcl50-cpp)
  va_list values;
  va_start(values, count);
  double total = 0;
  for (int k = 0; k < count; ++k) {
    total += va_arg(values, int);
    total += va_arg(values, double);
  }
  va_end(values);
  return total;
}

struct counter {
  int base = 7;
  virtual ~counter() = default;
  virtual int stepped(int x) const { return x + base; }
  int doubled(int x) const { return 2 * x + base; }
};
struct fast_counter : counter {
  int stepped(int x) const override { return x + 10 * base; }
};

}  // namespace

TEST_EVERYWHERE("char and wchar_t have the host's sign") {
  const vector bytes = tabulate(256, [](std::size_t i) { return static_cast<char>(i); });
  CHECK(ufunc::vectorize([] UFUNC(char c) { return c / 3; })(bytes).to_vector() ==
        tabulate(256, [&](std::size_t i) { return bytes[i] / 3; }));
  CHECK(ufunc::maximum.reduce(bytes) == std::numeric_limits<char>::max());
  CHECK(static_cast<int>(ufunc::add.reduce(bytes)) == (std::is_signed_v<char> ? -128 : 255 * 128));
  check_against_plain_loop(here, [] UFUNC(int x) {
    const wchar_t texts[2] = {static_cast<wchar_t>(x - 32), 5};
    return std::wmemcmp(texts, texts + 1, static_cast<std::size_t>(x % 2)) < 0;
  });
}

TEST_EVERYWHERE("a long double in memory has the host's format") {
  using limits = std::numeric_limits<double>;
  const vector<long double> values{
      0, -0.0L, 1.5L, -0x1.fffffffffffffp100L, limits::denorm_min(), -1 / 3.0, limits::infinity()};
  const long double scale = -0.5L;
  const vector halved = ufunc::vectorize([scale] UFUNC(long double x) { return x * scale * 2; })(
                            vector(values.begin(), values.begin() + 4))
                            .to_vector();
  CHECK(halved == vector{-0.0L, 0.0L, -1.5L, 0x1.fffffffffffffp100L});
  CHECK((std::signbit(halved[0]) && !std::signbit(halved[1])));
  const auto widen = ufunc::vectorize([] UFUNC(double x) -> long double { return x; });
  const auto narrow = ufunc::vectorize([] UFUNC(long double x) { return static_cast<double>(x); });
  CHECK(widen(narrow(values)).to_vector() == values);
  CHECK(std::isnan(widen(narrow(vector{std::numeric_limits<long double>::quiet_NaN()})).item()));
  // A tie, and the least long double above it.
  const long double tie = 1 + 0x1p-53L;
  CHECK(narrow(vector{tie, std::nextafter(tie, 2.0L)}).to_vector() == vector{1.0, 1 + 0x1p-52});
}

TEST_EVERYWHERE("structs are passed as the host passes them") {
  const vector<int> table{3, 1, 4, 1, 5, 9, 2, 6};
  check_against_plain_loop(here, [&] UFUNC(int x) {
    const auto real = static_cast<float>(x);
    const three_floats small = rotated({real, 2, 3}, x % 5);
    const four_doubles_apart wide = mixed({1, real, 3, 4}, x % 5);
    return std::array<double, 4>{small.x + 8 * small.y + 64 * small.z, wide.a + 8 * wide.b + 64 * wide.d,
                                 scaled_sum({table.data(), real}, x % 7),
                                 static_cast<double>(spoiling_its_copy({{x, 1, 2, 3, 4}}, x % 5))};
  });
}

TEST_EVERYWHERE("a function with variable arguments gets them all") {
  const auto total = ufunc::vectorize([] UFUNC(int x) {
    return x % 8 == 0
               ? sum_of_pairs(9, x, 0.5, 1, 1.0, 1, 1.0, 1, 1.0, 1, 1.0, 1, 1.0, 1, 1.0, 1, 1.0, 1, 0.25)
               : 0;
  });
  CHECK(total(tabulate(20, [](std::size_t i) { return static_cast<int>(i); })).to_vector() ==
        tabulate(20, [](std::size_t i) { return i % 8 == 0 ? static_cast<double>(i) + 15.75 : 0; }));
}

TEST_EVERYWHERE("a pointer to a member function finds a virtual one and a plain one") {
  const fast_counter object;
  const vector members{&counter::stepped, &counter::doubled};
  check_against_plain_loop(
      here, [&] UFUNC(int x) { return (object.*members[static_cast<std::size_t>(x) % 2])(x); });
}

TEST_EVERYWHERE("floats convert to integers of every width, up to their limits") {
  check_against_plain_loop(here, [] UFUNC(int x) {
    const double share = 1 - std::ldexp(1.0, -1 - x % 20);
    const auto narrow = static_cast<float>(share);
    return std::array<std::uint64_t, 5>{
        static_cast<std::uint64_t>(share * 0x1p64), static_cast<std::uint32_t>(narrow * 0x1p32F),
        static_cast<std::uint64_t>(static_cast<std::int64_t>(narrow * -0x1p63F)),
        static_cast<std::uint64_t>(static_cast<std::int16_t>(share * -0x1p15)),
        static_cast<std::uint8_t>(narrow * 256)};
  });
}

TEST_EVERYWHERE("ilogb gives the host's macros for zero and NaN") {
  const auto exponent = ufunc::vectorize(
      [] UFUNC(double x) { return std::array{std::ilogb(x), std::ilogb(static_cast<float>(x))}; });
  const vector expected{FP_ILOGB0, FP_ILOGBNAN, 3};
  CHECK(exponent(vector{0.0, std::nan(""), 9.0}).to_vector() ==
        tabulate(3, [&](std::size_t i) { return std::array{expected[i], expected[i]}; }));
}

#ifdef UFUNC_COMPILED_BY_UFUNCC
TEST_EVERYWHERE("a product is not fused into a sum, even where the file's own code may be") {
  const auto residue = ufunc::vectorize([] UFUNC(float a, float c) {
#pragma clang fp contract(fast)
    return a * a + c;
  });
  CHECK(residue(vector(67, 1 + 0x1p-12F), -(1 + 0x1p-11F)).to_vector() == vector(67, 0.0F));
}
#endif

TEST_CASE("every thread flushes subnormals if the caller does") {
  const vector least(1 << 20, std::numeric_limits<float>::min());
  const auto halve = ufunc::vectorize([] UFUNC(float x) { return x / 2; });
  std::fenv_t usual;
  std::fegetenv(&usual);
  std::fenv_t flushing = usual;
#ifdef __aarch64__
  flushing.__fpcr |= 1U << 24;
#else
  flushing.__mxcsr |= 1U << 15;
#endif
  std::fesetenv(&flushing);
  const vector flushed = halve(least, ufunc::on(ufunc::cpu)).to_vector();
  std::fesetenv(&usual);
  CHECK(flushed == vector(least.size(), 0.0F));
  CHECK(halve(least, ufunc::on(ufunc::cpu)).to_vector() == vector(least.size(), least[0] / 2));
}

#ifdef __aarch64__
TEST_EVERYWHERE("NEON intrinsics give what the processor gives") {
  check_against_plain_loop(here, [] UFUNC(int x) {
    const auto real = static_cast<float>(x);
    const float32x4_t a{real, -real / 3, 1e9F * real, 0.1F};
    const float32x4_t b{7, real, -2, real * 0.7F};
    const float32x4_t steps = vrecpsq_f32(a, b) + vrsqrtsq_f32(a, b);
    return std::array{vaddvq_f32(b),
                      vmaxvq_f32(b),
                      vminnmvq_f32(a),
                      vpaddq_f32(a, b)[2],
                      vpminq_f32(a, b)[3],
                      vmaxq_f32(a, b)[0],
                      vabdq_f32(a, b)[1],
                      steps[0],
                      steps[3]};
  });
  check_against_plain_loop(here, [] UFUNC(int x) {
    const auto real = static_cast<float>(x - 32);
    const float32x4_t floats{real * 1.5F, real * 1e8F, real * 2e8F, x % 2 == 0 ? NAN : -0.5F};
    const int32x4_t a = vcvtq_s32_f32(floats);
    const uint32x4_t b = vcvtq_u32_f32(floats);
    const int32x4_t c{x, -x, 5, 40 - x};
    return std::array<std::int64_t, 12>{a[0],
                                        a[1],
                                        a[2],
                                        a[3],
                                        b[0],
                                        b[2],
                                        b[3],
                                        vaddvq_s32(c),
                                        vminvq_s32(c),
                                        vmaxvq_u32(b),
                                        vabsq_s32(c)[3],
                                        vabdq_s32(a, c)[0]};
  });
}
#endif
