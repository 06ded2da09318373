// The results must be the host's to the last bit: <random> truncates log(2^32) / log(2) to count its draws.
// So they come from this machine's C library, in the type that has the format of the host's long double.
#include "long_double_constants.hpp"

#include "host_target.hpp"
#include "math_functions.hpp"

#include <dlfcn.h>

#include <cfloat>
#include <cstring>

namespace ufunc::tool {
namespace {

// Nothing if the C library has no such function.
template <class Real>
std::optional<llvm::APFloat> call_c_library(const std::string& name, const llvm::APFloat& argument) {
  const auto function = reinterpret_cast<Real (*)(Real)>(dlsym(RTLD_DEFAULT, name.c_str()));
  if (function == nullptr) return std::nullopt;
  const llvm::APInt bits = argument.bitcastToAPInt();
  Real value = 0;
  std::memcpy(&value, bits.getRawData(), bits.getBitWidth() / 8);
  value = function(value);
  std::array<std::uint64_t, 2> words{};
  std::memcpy(words.data(), &value, bits.getBitWidth() / 8);
  return llvm::APFloat(argument.getSemantics(), llvm::APInt(bits.getBitWidth(), words));
}

// Nothing if this machine has no type of the argument's format.
std::optional<llvm::APFloat> evaluate_long_double(const std::string& name, const llvm::APFloat& argument) {
  if (llvm::APFloat::semanticsPrecision(argument.getSemantics()) == LDBL_MANT_DIG)
    return call_c_library<long double>(name + "l", argument);
#ifdef __x86_64__
  return call_c_library<__float128>(name + "f128", argument);
#else
  return std::nullopt;
#endif
}

}  // namespace

bool fold_long_double_math(Module& module) {
  bool changed = false;
  for (auto* call : all_of_kind<llvm::CallInst>(module)) {
    const math_function* known = is_long_double(call->getType()) ? math_function_of(*call) : nullptr;
    const auto* given = known != nullptr ? dyn_cast<llvm::ConstantFP>(call->getArgOperand(0)) : nullptr;
    if (given == nullptr || !llvm::is_contained({"log", "log2", "exp", "sqrt"}, StringRef(known->name)))
      continue;
    if (const std::optional<llvm::APFloat> result = evaluate_long_double(known->name, given->getValue())) {
      replace_and_erase(call, llvm::ConstantFP::get(module.getContext(), *result));
      changed = true;
    }
  }
  return changed;
}

}  // namespace ufunc::tool
