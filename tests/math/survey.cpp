// Prints the worst error of each function, or of those that the arguments name. A function of one float is
// tried on every float, and any other on 10^7 hard arguments. The status is 1 if a bound is exceeded.
//
// MPFR is too slow for so many, so an estimate with at least ten more bits finds the worst results, and MPFR
// measures those. The floats' estimate is the ufunc of doubles, and the others' is the C library.
//
// UFUNC_ISA chooses the instructions. SURVEY_SHARE=100 tries only a hundredth of the arguments.
#include "sites.hpp"
#include "truth.hpp"

#include <ufunc/ufunc.hpp>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdio>
#include <thread>

using namespace ufunc::test;

namespace {

// The part that a worker takes at a time fits its cache.
constexpr std::size_t part_size = 8192;

std::uint64_t share() {
  const char* given = std::getenv("SURVEY_SHARE");
  return given != nullptr ? std::max(std::strtoull(given, nullptr, 10), 1ULL) : 1;
}

// Each worker makes a `Survey` of its own, and gives it parts.
template <class Survey>
worst_case over_all_cores(const math_function& function, std::uint64_t part_count) {
  std::vector<worst_case> found(std::max(std::thread::hardware_concurrency(), 1U));
  std::atomic<std::uint64_t> next_part = 0;
  const std::uint64_t step = share();
  const auto work = [&](worst_case& worst) {
    Survey survey(function);
    for (std::uint64_t part = 0; (part = next_part.fetch_add(step)) < part_count && !std::isinf(worst.error);)
      survey.try_part(part, worst);
  };
  std::vector<std::thread> workers;
  for (worst_case& worst : found) workers.emplace_back(work, std::ref(worst));
  for (std::thread& worker : workers) worker.join();
  return std::ranges::max(found, {}, &worst_case::error);
}

class every_float {
 public:
  explicit every_float(const math_function& function) : function_(function) {}

  void try_part(std::uint64_t part, worst_case& worst) {
    const auto first = static_cast<std::uint32_t>(part * part_size);
    for (std::uint32_t i = 0; i < part_size; ++i) {
      floats_.x[i] = std::bit_cast<float>(first + i);
      doubles_.x[i] = floats_.x[i];
    }
    evaluate(function_.id, floats_, results_, ufunc::cpu);
    evaluate(function_.id, doubles_, estimates_, ufunc::cpu);
    // Where errors rise steadily, this margin saves measuring each one.
    const double limit = worst.error + 0x1p-12;
    const bool has_floor = function_.id == function_id::lgamma && floats_.x[0] <= -2;
    const double least = has_floor ? 1 : std::numeric_limits<float>::min();
    std::uint64_t suspects = 0;
    for (std::size_t i = 0; i < part_size; ++i) suspects |= is_suspect(i, limit, least);
    for (std::size_t i = 0; suspects != 0 && i < part_size && !std::isinf(worst.error); ++i) {
      if (is_suspect(i, worst.error + 0x1p-12, least) != 0)
        worst.consider(function_.id, floats_[i], results_[i], true_value(function_.id, floats_[i]));
    }
  }

 private:
  // It has no branch, so that its loop runs in vectors. `least` is where the ULP stops shrinking.
  std::uint64_t is_suspect(std::size_t i, double limit, double least) const {
    constexpr std::uint64_t exponent_bits = 0x7ffULL << 52;
    const double result = results_[i];
    const double estimate = estimates_[i];
    const double nearest = static_cast<float>(estimate);
    const auto power = std::bit_cast<double>(std::bit_cast<std::uint64_t>(estimate) & exponent_bits);
    const double allowed = (power > least ? power : least) * (limit * 0x1p-23);
    const std::uint64_t is_near = std::fabs(result - estimate) < allowed;
    const std::uint64_t is_nearest = result == nearest;
    const std::uint64_t is_excused =
        (std::uint64_t{function_.bound == 0} | std::uint64_t{std::isinf(result)});
    const std::uint64_t is_special = std::uint64_t{estimate == 0} | std::uint64_t{std::isinf(estimate)};
    const std::uint64_t are_nans = std::uint64_t{std::isnan(result)} & std::uint64_t{std::isnan(estimate)};
    const std::uint64_t signs_agree =
        ~(std::bit_cast<std::uint64_t>(result) ^ std::bit_cast<std::uint64_t>(estimate)) >> 63;
    const std::uint64_t needs_nearest = is_excused | is_special;
    return 1 ^ (are_nans | (signs_agree & ((needs_nearest & is_nearest) | (~needs_nearest & is_near))));
  }

  math_function function_;
  arguments<float> floats_{part_size};
  arguments<double> doubles_{part_size};
  std::vector<float> results_ = std::vector<float>(part_size);
  std::vector<double> estimates_ = std::vector<double>(part_size);
};

template <function_id Id, class T>
long double estimate(T x, T y, T z) {
  if constexpr (row_of(Id).bound == 0) {
    return formula<Id, T>(x, y, z);
  } else {
    return formula<Id, long double>(x, y, z);
  }
}

template <class T>
class hard_sample {
 public:
  explicit hard_sample(const math_function& function) : function_(function) {}

  void try_part(std::uint64_t part, worst_case& worst) const {
    static constexpr auto estimates = for_each_function([]<function_id Id>() { return &estimate<Id, T>; });
    const function_id id = function_.id;
    const arguments<T> given = hard_arguments<T>(function_, part_size, part);
    const std::vector<T> results = results_of(id, given, ufunc::cpu);
    for (std::size_t i = 0; i < given.size(); ++i) {
      const long double rough = estimates[static_cast<std::size_t>(id)](given.x[i], given.y[i], given.z[i]);
      // The estimate's own error is below this margin.
      if (error_of(id, given.x[i], results[i], rough) > std::max(worst.error - 0.01, 0.501))
        worst.consider(id, given[i], results[i], true_value(id, given[i]));
    }
  }

 private:
  math_function function_;
};

template <class T>
bool report(const math_function& function) {
  const auto start = std::chrono::steady_clock::now();
  // The next double says nothing about the next float.
  const bool is_exhaustive =
      std::is_same_v<T, float> && function.takes == operands::one && function.id != function_id::nexttoward;
  const worst_case worst = is_exhaustive
                               ? over_all_cores<every_float>(function, (1ULL << 32) / part_size)
                               : over_all_cores<hard_sample<T>>(function, 10'000'000 / part_size + 1);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  const bool is_within = worst.error <= function.bound;
  std::printf("%-16s %-6s %6.3f ULP %-6s %5.1f s  %s\n", function.name, type_name<T>, worst.error,
              is_within ? "" : "BEYOND", taken.count(), worst.call.c_str());
  std::fflush(stdout);
  return is_within;
}

}  // namespace

int main(int argc, char** argv) {
  ufunc::detail::set_thread_count(1);
  std::printf("%s, 1/%llu of the arguments\n", ufunc::detail::isa_name(ufunc::detail::widest_isa()),
              static_cast<unsigned long long>(share()));
  bool all_are_within = true;
  for (const math_function& function : math_functions) {
    if (!is_named(function, argc, argv)) continue;
    all_are_within &= report<double>(function);
    all_are_within &= report<float>(function);
  }
  return all_are_within ? 0 : 1;
}
