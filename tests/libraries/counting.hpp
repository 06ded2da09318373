// Runs a function of an int, and checks its results and how many elements a GPU left to the CPU.
#pragma once

#include <support/sides.hpp>

namespace ufunc::test {

inline std::vector<int> numbers_below(int count) {
  return tabulate(count, [](std::size_t i) { return static_cast<int>(i); });
}

template <class Function>
auto run_counting(const side& here, int count, std::int64_t left_to_cpu, const Function& function) {
  auto results = vectorize(function)(numbers_below(count), here.on()).to_vector();
  CAPTURE(last_run().reason);
  CHECK(last_run().finished_on_cpu == (here.where.is_gpu() ? left_to_cpu : 0));
  return results;
}

// The plain loop runs second, so that the call is the first to come to whatever is set up on first use.
template <class Function>
void check_counting(const side& here, int count, std::int64_t left_to_cpu, const Function& function) {
  const auto results = run_counting(here, count, left_to_cpu, function);
  CHECK(results == tabulate(count, [&](std::size_t i) { return function(static_cast<int>(i)); }));
}

}  // namespace ufunc::test
