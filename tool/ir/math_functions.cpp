// The table behind math_functions.hpp.
#include "math_functions.hpp"

#include <llvm/Support/Regex.h>

#include <array>
#include <cmath>
#include <cstring>

namespace ufunc::tool {
namespace {

constexpr bool vectorised = true;

// clang-format off
constexpr auto math_table = std::to_array<math_function>({
    {"sin", 25, vectorised}, {"cos", 25, vectorised}, {"tan", 35, vectorised}, {"asin", 25, vectorised},
    {"acos", 25, vectorised}, {"atan", 25, vectorised}, {"atan2", 45, vectorised}, {"sinh", 30, vectorised},
    {"cosh", 25, vectorised}, {"tanh", 25, vectorised}, {"asinh", 50, vectorised}, {"acosh", 50, vectorised},
    {"atanh", 45, vectorised}, {"exp", 15, vectorised}, {"exp2", 12, vectorised}, {"exp10", 15, vectorised},
    {"expm1", 25, vectorised}, {"log", 22, vectorised}, {"log2", 22, vectorised}, {"log10", 22, vectorised},
    {"log1p", 30, vectorised}, {"pow", 80, vectorised}, {"cbrt", 30, vectorised}, {"hypot", 22, vectorised},
    {"erf", 30, vectorised}, {"erfc", 50, vectorised},
    {"tgamma", 150}, {"lgamma", 120}, {"j0", 80}, {"j1", 80}, {"jn", 300}, {"y0", 100}, {"y1", 100}, {"yn", 300},
    {"sqrt", 8}, {"fma", 1}, {"fabs", 1}, {"copysign", 1}, {"fmin", 1}, {"fmax", 1}, {"fdim", 3},
    {"floor", 1}, {"ceil", 1}, {"trunc", 1}, {"round", 4}, {"rint", 1}, {"nearbyint", 1},
    {"lround", 5}, {"llround", 5}, {"lrint", 2}, {"llrint", 2}, {"fmod", 40}, {"remainder", 50},
    {"ldexp", 10}, {"scalbn", 10}, {"scalbln", 12}, {"logb", 8}, {"ilogb", 8}, {"nextafter", 12}, {"nexttoward", 14},
    {"frexp", 10, false, true}, {"modf", 5, false, true}, {"remquo", 60, false, true}, {"sincos", 35, false, true},
});
// clang-format on

const math_function* find_math_function(StringRef name) {
  const auto* found =
      llvm::find_if(math_table, [&](const math_function& known) { return name == known.name; });
  return found == math_table.end() ? nullptr : found;
}

// Those that are a single instruction on most machines.
bool replace_by_intrinsic(CallBase& call, StringRef name) {
  if (name == "fmin" || name == "fmax") name = name == "fmin" ? "minnum" : "maxnum";
  if (!isa<llvm::CallInst>(call) ||
      !llvm::is_contained({"sqrt", "fma", "fabs", "copysign", "floor", "ceil", "trunc", "round", "rint",
                           "nearbyint", "minnum", "maxnum"},
                          name)) {
    return false;
  }
  const llvm::Intrinsic::ID id = Function::lookupIntrinsicID(("llvm." + name + ".f32").str());
  replace_and_erase(&call, ir_builder(&call).CreateIntrinsic(
                               id, call.getType(), llvm::to_vector_of<Value*>(call.args()), &call, name));
  return true;
}

std::optional<long double> evaluate_long_double(StringRef name, long double x) {
  if (name == "log") return std::log(x);
  if (name == "log2") return std::log2(x);
  if (name == "exp") return std::exp(x);
  if (name == "sqrt") return std::sqrt(x);
  return std::nullopt;
}

}  // namespace

const math_function* math_function_of(const Function& function) {
  StringRef name = function.getName();
  if (!function.isDeclaration()) return nullptr;
  if (name.consume_front("llvm.")) {
    name = name.split('.').first;
    if (name == "minnum" || name == "maxnum") return find_math_function(name == "minnum" ? "fmin" : "fmax");
    return find_math_function(name == "roundeven" ? "rint" : name);
  }
  // A user's own `y0(int)` or `round(char*)` with C linkage is none of these.
  if (llvm::none_of(function.args(),
                    [](const llvm::Argument& next) { return next.getType()->isFloatingPointTy(); })) {
    return nullptr;
  }
  if (const math_function* exact = find_math_function(name)) return exact;
  return name.ends_with("f") || name.ends_with("l") ? find_math_function(name.drop_back()) : nullptr;
}

const math_function* math_function_of(const CallBase& call) {
  return call.getCalledFunction() != nullptr ? math_function_of(*call.getCalledFunction()) : nullptr;
}

bool is_complex_function(StringRef name) {
  static const llvm::Regex names(
      "^(c(exp|log|sqrt|proj|a?(sin|cos|tan)h?|abs|arg|pow)f?|__(mul|div)[sd]c3)$");
  return names.match(name);
}

void mark_math_pure(Module& module) {
  for (auto* call : all_of_kind<CallBase>(module)) {
    const math_function* known = math_function_of(*call);
    if (known == nullptr || isa<llvm::IntrinsicInst>(call)) continue;
    if (replace_by_intrinsic(*call, known->name)) continue;
    Function& callee = *call->getCalledFunction();
    callee.setMemoryEffects(known->writes_memory ? llvm::MemoryEffects::argMemOnly(llvm::ModRefInfo::Mod)
                                                 : llvm::MemoryEffects::none());
    callee.setDoesNotThrow();
    callee.setWillReturn();
    call->removeFnAttr(llvm::Attribute::Memory);
    call->removeFnAttr(llvm::Attribute::NoBuiltin);
  }
}

bool fold_long_double_math(Module& module) {
  constexpr unsigned value_bytes = 10;
  bool changed = false;
  for (auto* call : all_of_kind<llvm::CallInst>(module)) {
    const math_function* known = call->getType()->isX86_FP80Ty() ? math_function_of(*call) : nullptr;
    const auto* given = known != nullptr ? dyn_cast<llvm::ConstantFP>(call->getArgOperand(0)) : nullptr;
    if (given == nullptr) continue;
    long double x = 0;
    std::memcpy(&x, given->getValue().bitcastToAPInt().getRawData(), value_bytes);
    const std::optional<long double> result = evaluate_long_double(known->name, x);
    if (!result) continue;
    std::array<std::uint64_t, 2> words{};
    std::memcpy(words.data(), &*result, value_bytes);
    const llvm::APFloat value(llvm::APFloat::x87DoubleExtended(), llvm::APInt(8 * value_bytes, words));
    replace_and_erase(call, llvm::ConstantFP::get(module.getContext(), value));
    changed = true;
  }
  return changed;
}

}  // namespace ufunc::tool
