// The instruction sets that blocks are built for.
#pragma once

#include "ir.hpp"

#include <ufunc/detail/seams/record.hpp>

namespace ufunc::tool::cpu {

struct instruction_set {
  const char* name;
  const char* features;  // the run-time check in detail/process/machine.hpp must cover these
  const char* tuning;
  unsigned register_bits;
  bool has_fma = false;
  bool has_mask_registers = false;
};

// In the order of detail::isa. The steps take theirs from host().
inline constexpr std::array<instruction_set, 3> x86_sets{{
    {"sse2", "+sse2", "generic", 128},
    {"avx2", "+avx2,+fma,+bmi,+bmi2,+popcnt", "skylake", 256, true},
    {"avx512", "+avx512f,+avx512dq,+avx512bw,+avx512vl,+evex512,+bmi,+bmi2,+popcnt", "skylake-avx512", 512,
     true, true},
}};
inline constexpr std::array<instruction_set, 1> aarch64_sets{{{"neon", "+neon", "generic", 128, true}}};

// Of a function: the name of the set that it is compiled for.
inline constexpr const char* set_attribute = "ufunc-set";

// `own_features` are those of the user's command line, which the function may rely on.
inline void compile_for(Function& function, const instruction_set& set, StringRef own_features) {
  function.addFnAttr("target-features",
                     own_features.empty() ? set.features : (own_features + "," + set.features).str());
  function.addFnAttr(set_attribute, set.name);
  function.addFnAttr("tune-cpu", set.tuning);
  function.addFnAttr("prefer-vector-width", std::to_string(set.register_bits));
  function.removeFnAttr("min-legal-vector-width");
  function.setUWTableKind(llvm::UWTableKind::Async);
}

}  // namespace ufunc::tool::cpu
