// Compares a library's function as a ufunc with a plain loop over it. The programs that erfa.py writes use
// this.
#pragma once

#include <ufunc/ufunc.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

namespace ufunc::test {

// All of a call's arguments and results.
template <std::size_t Reals, std::size_t Integers>
struct frame {
  std::array<double, Reals> reals;
  std::array<int, Integers> integers;
};

inline std::mt19937 random_bits;
inline double between(double low, double high) {
  return std::uniform_real_distribution(low, high)(random_bits);
}

// The math functions of the two sides differ in their last bits, and some results are small differences.
inline bool is_close(double got, double expected) {
  return got == expected || (std::isnan(got) && std::isnan(expected)) ||
         std::abs(got - expected) <= 1e-10 + 1e-9 * std::abs(expected);
}

// Prints a line for each side: the name, the side, and "agrees" or what went wrong.
template <class Make, class Function>
void compare(const char* name, const Make& make, const Function& function) {
  std::vector<decltype(make())> inputs(333);
  for (auto& input : inputs) input = make();
  for (const place where : {cpu, gpu(0)}) {
    if (where.is_gpu() && !gpu_status().available) continue;
    std::string verdict = "agrees";
    try {
      const auto results = vectorize(function)(inputs, on(where)).to_vector();
      if (last_run().place != where || last_run().finished_on_cpu != 0)
        verdict = "left: " + last_run().reason;
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const auto expected = function(inputs[i]);
        if (results[i].integers != expected.integers ||
            !std::ranges::equal(results[i].reals, expected.reals, is_close))
          verdict = "differs at element " + std::to_string(i);
      }
    } catch (const error& failure) {
      verdict = std::string("refused: ") + failure.what();
    }
    std::printf("%s %s %s\n", name, where.is_gpu() ? "gpu" : "cpu", verdict.c_str());
  }
}

}  // namespace ufunc::test
