// The operands of the suites that time ufunc on the applied suite's data.
#pragma once

#include <ufunc/ufunc.hpp>

#include "applied_workloads.hpp"

namespace bench {

inline ufunc::array<float> filled(std::uint32_t seed) {
  ufunc::array<float> made = ufunc::empty<float>({items}, ufunc::automatic);
  ufunc::vectorize<noise>()(ufunc::iota(items), seed, ufunc::out(made));
  return made;
}

}  // namespace bench
