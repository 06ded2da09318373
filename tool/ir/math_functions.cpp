// The table behind math_functions.hpp.
#include "math_functions.hpp"

#include <llvm/Support/Regex.h>

#include <array>

namespace ufunc::tool {
namespace {

using enum math_origin;

// clang-format off
constexpr auto math_table = std::to_array<math_function>({
    {"sin", 25, own_rounded}, {"cos", 25, own_rounded}, {"tan", 35, own_rounded}, {"asin", 25, own_rounded},
    {"acos", 25, own_rounded}, {"atan", 25, own_rounded}, {"atan2", 45, own_rounded}, {"sinh", 30, own_rounded},
    {"cosh", 25, own_rounded}, {"tanh", 25, own_rounded}, {"asinh", 50, own_rounded}, {"acosh", 50, own_rounded},
    {"atanh", 45, own_rounded}, {"exp", 15, own_rounded}, {"exp2", 12, own_rounded}, {"exp10", 15, own_rounded},
    {"expm1", 25, own_rounded}, {"log", 22, own_rounded}, {"log2", 22, own_rounded}, {"log10", 22, own_rounded},
    {"log1p", 30, own_rounded}, {"pow", 80, own_rounded}, {"cbrt", 30, own_rounded}, {"hypot", 22, own_rounded},
    {"erf", 30, own_rounded}, {"erfc", 50, own_rounded}, {"tgamma", 150, own_rounded}, {"lgamma", 120, own_rounded},
    {"sincos", 35, own_rounded, true},
    {"j0", 80, c_library}, {"j1", 80, c_library}, {"jn", 300, c_library},
    {"y0", 100, c_library}, {"y1", 100, c_library}, {"yn", 300, c_library},
    {"sqrt", 8}, {"fma", 1}, {"fabs", 1}, {"copysign", 1}, {"fmin", 1}, {"fmax", 1},
    {"floor", 1}, {"ceil", 1}, {"trunc", 1}, {"round", 4}, {"rint", 1}, {"nearbyint", 1},
    {"lround", 5}, {"llround", 5}, {"lrint", 2}, {"llrint", 2}, {"nexttoward", 14},
    {"fdim", 3, own_exact}, {"fmod", 40, own_exact}, {"remainder", 50, own_exact}, {"ldexp", 10, own_exact},
    {"scalbn", 10, own_exact}, {"scalbln", 12, own_exact}, {"logb", 8, own_exact}, {"ilogb", 8, own_exact},
    {"nextafter", 12, own_exact},
    {"frexp", 10, own_exact, true}, {"modf", 5, own_exact, true}, {"remquo", 60, own_exact, true},
});

// C has no such functions. Each gives one result of a function that has two.
constexpr auto single_results = std::to_array<math_function>({
    {"frexp_fraction", 6, own_exact}, {"frexp_exponent", 6, own_exact}, {"modf_fraction", 4, own_exact},
    {"remquo_quotient", 50, own_exact},
});
// clang-format on

const math_function* find_math_function(StringRef name, llvm::ArrayRef<math_function> table = math_table) {
  const auto* found = llvm::find_if(table, [&](const math_function& known) { return name == known.name; });
  return found == table.end() ? nullptr : found;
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
  const llvm::Intrinsic::ID id = intrinsic_named(("llvm." + name + ".f32").str());
  replace_and_erase(&call, ir_builder(&call).CreateIntrinsic(
                               id, call.getType(), llvm::to_vector_of<Value*>(call.args()), &call, name));
  return true;
}

}  // namespace

const math_function* math_function_named(StringRef name) { return find_math_function(name); }

const math_function* math_function_of(const Function& function) {
  StringRef name = function.getName();
  if (!function.isDeclaration()) return nullptr;
  if (name.consume_front(own_math_prefix)) {
    name = name.split('.').first;
    const math_function* part =
        find_math_function(name.ends_with("f") ? name.drop_back() : name, single_results);
    if (part != nullptr) return part;
  }
  if (name.consume_front("llvm.")) {
    name = name.split('.').first;
    if (name == "minnum" || name == "maxnum") return find_math_function(name == "minnum" ? "fmin" : "fmax");
    // These return a pair, where the C library's write to memory. normalise_site leaves none.
    if (name == "modf" || name == "sincos") return nullptr;
    return find_math_function(name == "roundeven" ? "rint" : name);
  }
  // A user's own `y0(int)` or `round(char*)` with C linkage is none of these.
  if (llvm::none_of(function.args(),
                    [](const llvm::Argument& next) { return next.getType()->isFPOrFPVectorTy(); })) {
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

bool reads_errno(const Module& module) {
  const Function* finder = module.getFunction("__errno_location");
  return finder != nullptr && llvm::any_of(finder->users(), [](const llvm::User* address) {
           return llvm::any_of(address->users(), [&](const llvm::User* user) {
             return llvm::getLoadStorePointerOperand(user) != address || isa<llvm::LoadInst>(user);
           });
         });
}

void mark_math_pure(Module& module) {
  for (auto* call : all_of_kind<CallBase>(module)) {
    const math_function* known = math_function_of(*call);
    if (known == nullptr || isa<llvm::IntrinsicInst>(call)) continue;
    // In strict code, sqrt and its like follow the rounding mode.
    if (call->isStrictFP() && known->origin == exact) continue;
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

}  // namespace ufunc::tool
