// A quick sample of each function's errors against MPFR. The survey tries far more arguments.
#include "sites.hpp"
#include "truth.hpp"

#include <support/sides.hpp>

#include <algorithm>
#include <map>
#include <numbers>

using namespace ufunc::test;

namespace {

template <class T>
struct sample {
  arguments<T> given;
  std::vector<long double> truths;
};

// MPFR takes most of the time, so all the sides share its answers.
template <class T>
const sample<T>& sample_for(const math_function& function) {
  static std::map<function_id, sample<T>> samples;
  const auto [found, is_new] = samples.try_emplace(function.id);
  sample<T>& made = found->second;
  if (is_new) {
    made.given = hard_arguments<T>(function, 2560);
    made.truths =
        tabulate(std::ssize(made.given), [&](auto i) { return true_value(function.id, made.given[i]); });
  }
  return made;
}

template <class T>
void check_bound(const side& here, const math_function& function) {
  const auto& [given, truths] = sample_for<T>(function);
  const std::vector<T> results = results_of(function.id, given, here.where);
  worst_case worst;
  for (std::size_t i = 0; i < given.size(); ++i) worst.consider(function.id, given[i], results[i], truths[i]);
  INFO(std::string(type_name<T>), " ", worst.call);
  CHECK(worst.error <= function.bound);
}

// Of the given arguments, those whose true value is a normal T or zero must give just that.
template <class T>
void check_exact(const side& here, function_id id, const arguments<T>& given) {
  const std::vector<T> results = results_of(id, given, here.where);
  worst_case worst;
  int exact_count = 0;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const long double truth = true_value(id, given[i]);
    if (static_cast<T>(truth) != truth) continue;
    ++exact_count;
    worst.consider(id, given[i], results[i], truth);
  }
  INFO(std::string(type_name<T>), " ", worst.call);
  CHECK(exact_count > 0);
  CHECK(worst.error == 0);
}

template <class T>
void check_exact_cases(const side& here) {
  arguments<T> round_numbers;
  arguments<T> pairs;
  for (int n = -24; n <= 24; ++n) {
    const auto whole = static_cast<T>(n);
    for (const T x : {whole, whole * whole * whole, std::ldexp(T{1}, 5 * n)}) round_numbers.add(x);
    for (int other = -4; other <= 12; ++other) pairs.add(whole, static_cast<T>(other));
  }
  for (T power = 10; power <= T{1e10}; power *= 10) round_numbers.add(power);
  for (const T x : {T{-0.0}, T{INFINITY}, T{-INFINITY}}) round_numbers.add(x);
  for (const math_function& function : math_functions) {
    if (function.bound != 0)
      check_exact(here, function.id, function.takes == operands::one ? round_numbers : pairs);
  }
}

template <class T>
void check_range(const side& here, function_id id, T least, T most) {
  const std::vector<T> results = results_of(id, hard_arguments<T>(row_of(id), 20'000), here.where);
  INFO(std::string(type_name<T>), " ", std::string(row_of(id).name));
  CHECK(std::ranges::count_if(results, [&](T result) { return result < least || result > most; }) == 0);
}

template <class T>
void check_ranges(const side& here) {
  using enum function_id;
  constexpr T pi = std::numbers::pi_v<T>;
  for (const function_id id : {sin, cos, tanh, erf}) check_range<T>(here, id, -1, 1);
  for (const function_id id : {asin, atan}) check_range<T>(here, id, -pi / 2, pi / 2);
  check_range<T>(here, acos, 0, pi);
  check_range<T>(here, atan2, -pi, pi);
  check_range<T>(here, erfc, 0, 2);
  check_range<T>(here, cosh, 1, INFINITY);
  check_range<T>(here, expm1, -1, INFINITY);
}

#ifdef __x86_64__
template <class T>
void check_flushing(const math_function& function) {
  constexpr unsigned flush_bits = 0x8040;
  const arguments<T> given = hard_arguments<T>(function, 4096);
  const std::vector<T> usual = results_of(function.id, given, ufunc::cpu);
  const unsigned control = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(control | flush_bits);
  const std::vector<T> flushed = results_of(function.id, given, ufunc::cpu);
  __builtin_ia32_ldmxcsr(control);
  const auto is_subnormal = [](T x) { return std::fpclassify(x) == FP_SUBNORMAL; };
  worst_case worst;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (std::isnormal(usual[i]) && std::ranges::none_of(given[i], is_subnormal))
      worst.consider(function.id, given[i], flushed[i], usual[i]);
  }
  INFO(std::string(type_name<T>), " ", worst.call);
  CHECK(worst.error == 0);
}
#endif

}  // namespace

TEST_EVERYWHERE("each math function is within its bound, and has C's special values and signed zeros") {
  for (const math_function& function : math_functions) {
    check_bound<float>(here, function);
    check_bound<double>(here, function);
  }
}

TEST_EVERYWHERE("a math function of round numbers is exact if its value can be") {
  check_exact_cases<float>(here);
  check_exact_cases<double>(here);
}

TEST_EVERYWHERE("no math function leaves its range") {
  check_ranges<float>(here);
  check_ranges<double>(here);
}

#ifdef __x86_64__
TEST_EVERYWHERE("flushing subnormals changes no normal result of normal arguments") {
  if (here.where.is_gpu()) SKIP("a GPU has no such mode");
  for (const math_function& function : math_functions) {
    check_flushing<float>(function);
    check_flushing<double>(function);
  }
}
#endif
