// Names, bits and calling conventions that a translation could get wrong.
#include "against_plain_loop.hpp"

#include <cstring>

using namespace ufunc::test;

namespace {

constexpr int steps[8] = {1, 2, 3, 5, 8, 13, 21, 34};

int paths(int depth) {
  return depth < 2 ? 1 : paths(depth - 1) * 2 + paths(depth - 2);
}  // NOLINT(misc-no-recursion)

// The compiler carries the whole union as its first member's type.
template <class Real, class Whole>
int through_union(int x) {
  union {
    Real real;
    Whole whole;
  } value{};
  value.real = static_cast<Real>(x);
  for (int k = 0; k < x % 5; ++k) {
    if (k == 3) {
      value.whole = static_cast<Whole>(-x);
      break;
    }
    value.real = value.real * static_cast<Real>(0.5);
  }
  return x % 5 == 4 ? static_cast<int>(value.whole) : static_cast<int>(value.real);
}

#pragma GCC diagnostic ignored "-Wpsabi"
using four_doubles = double __attribute__((vector_size(32)));

four_doubles spread(four_doubles x, int depth) {  // NOLINT(misc-no-recursion)
  return depth == 0 ? x + four_doubles{0, 1, 2, 3} : spread(x, depth - 1) * spread(x + 1, depth - 1);
}

}  // namespace

TEST_EVERYWHERE("locals may have the names of functions, tables and macros") {
  check_against_plain_loop(here, [] UFUNC(int x) {
    int table_steps[8];
    int call_paths[8];
    for (int k = 0; k < 8; ++k) table_steps[k] = k * x, call_paths[k] = k + x;
    const int first = paths(x % 6) + steps[x % 8];
    int steps[8];
    int paths[8];
    for (int k = 0; k < 8; ++k) steps[k] = table_steps[(k + x) % 8], paths[k] = call_paths[k * x % 8];
    return first + steps[x % 7] + paths[x % 5];
  });
}

TEST_EVERYWHERE("a half or a long double in a union keeps the other member's bits") {
  check_against_plain_loop(here, [] UFUNC(int x) { return through_union<_Float16, short>(x); });
  check_against_plain_loop(here, [] UFUNC(int x) { return through_union<long double, std::int64_t>(x); });
}

TEST_EVERYWHERE("a callee that is not inlined takes and returns wide vectors") {
  check_against_plain_loop(here, [] UFUNC(int x) { return spread(four_doubles{} + x, x % 3)[3]; });
}

TEST_EVERYWHERE("each element has its own signgam") {
  check_against_plain_loop(here, [] UFUNC(int x) {
    const double at = x == 0 ? -0.0 : (x - 40) / 4.0;
    int sign = 0;
    const bool is_finite = std::isfinite(std::lgamma(at)) && std::isfinite(lgamma_r(at + 1, &sign));
    return 100 * (is_finite ? 1 : 0) + 10 * signgam + sign;
  });
}
