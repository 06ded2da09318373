// See library.hpp.
#include "library.hpp"

#include "../front/compile_file.hpp"
#include "../ir/math_functions.hpp"
#include "../ir/passes.hpp"
#include "../sites/site_module.hpp"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Transforms/Utils/Evaluator.h>

#include <map>

namespace ufunc::tool {
namespace {

// Each header follows those that it includes.
// clang-format off
constexpr const char* math_headers =
#include "runtime/math/basics.hpp.inc"
#include "runtime/math/fits/bases.hpp.inc"
#include "runtime/math/fits/error_functions.hpp.inc"
#include "runtime/math/fits/exponentials.hpp.inc"
#include "runtime/math/fits/gamma_functions.hpp.inc"
#include "runtime/math/fits/hyperbolic.hpp.inc"
#include "runtime/math/fits/inverse_trigonometric.hpp.inc"
#include "runtime/math/fits/logarithms.hpp.inc"
#include "runtime/math/fits/powers.hpp.inc"
#include "runtime/math/fits/trigonometric.hpp.inc"
#include "runtime/math/angle_reduction.hpp.inc"
#include "runtime/math/error_functions.hpp.inc"
#include "runtime/math/exponentials.hpp.inc"
#include "runtime/math/inverse_trigonometric.hpp.inc"
#include "runtime/math/logarithms.hpp.inc"
#include "runtime/math/remainders.hpp.inc"
#include "runtime/math/representation.hpp.inc"
#include "runtime/math/gamma_functions.hpp.inc"
#include "runtime/math/hyperbolic.hpp.inc"
#include "runtime/math/powers.hpp.inc"
#include "runtime/math/single_results.hpp.inc"
#include "runtime/math/trigonometric.hpp.inc"
    ;
// clang-format on

constexpr llvm::StringLiteral instance_name = "ufunc_instance";

const char* c_type(Type* type) {
  if (type->isFPOrFPVectorTy()) return type->getScalarSizeInBits() == 32 ? "float" : "double";
  return type->getScalarSizeInBits() == 32 ? "int" : "long";
}

std::string instance_source(const CallBase& call) {
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  for (const llvm::Use& argument : call.args()) {
    arguments.push_back(fmt::format("x{}", argument.getOperandNo()));
    parameters.push_back(fmt::format("{} {}", c_type(argument->getType()), arguments.back()));
  }
  return fmt::format("extern \"C\" {} {}({}) {{ return ufunc::detail::math::{}({}); }}\n",
                     c_type(call.getType()), instance_name.data(), fmt::join(parameters, ", "),
                     math_function_of(call)->name, fmt::join(arguments, ", "));
}

// A file uses few of the functions, so each is compiled when it is first wanted.
std::unique_ptr<Module> instance_for(const CallBase& call, bool has_fma) {
  static std::map<std::pair<std::string, bool>, std::string> compiled;
  const std::string source = instance_source(call);
  std::string& bitcode = compiled[{source, has_fma}];
  if (bitcode.empty()) {
    llvm::LLVMContext context;
    const std::unique_ptr<Module> made = compile_text(
        (has_fma ? "" : "#define UFUNC_MATH_UNFUSED\n") + math_library_source() + source, context);
    mark_math_pure(*made);
    simplify(*made);
    Function& instance = *made->getFunction(instance_name);
    instance.setAttributes({});
    if (llvm::NamedMDNode* flags = made->getModuleFlagsMetadata()) made->eraseNamedMetadata(flags);
    for (GlobalVariable& table : made->globals()) {
      table.setComdat(nullptr);
      table.setLinkage(GlobalVariable::PrivateLinkage);
    }
    bitcode = to_bitcode(*made);
  }
  return from_bitcode(bitcode, call.getContext());
}

}  // namespace

const std::string& math_library_source() {
  static const std::string text = [] {
    std::string kept;
    for (const StringRef line : llvm::split(math_headers, '\n')) {
      if (!line.starts_with("#include") && !line.starts_with("#pragma once")) kept += line.str() + '\n';
    }
    return kept;
  }();
  return text;
}

Function* add_math_function(Module& module, const CallBase& call, bool has_fma) {
  std::unique_ptr<Module> instance = instance_for(call, has_fma);
  // The linker would warn if the two differed in their vendor.
  instance->setTargetTriple(module.getTargetTriple());
  llvm::Linker::linkModules(module, std::move(instance));
  Function* added = module.getFunction(instance_name);
  added->setName(math_function_of(call)->name + llvm::Twine(".element"));
  added->setLinkage(Function::InternalLinkage);
  return added;
}

bool fold_own_math(Module& module) {
  const llvm::TargetLibraryInfoImpl no_library = unknown_library();
  const llvm::TargetLibraryInfo library(no_library);
  std::map<const Function*, std::unique_ptr<Module>> instances;
  bool has_any = false;
  for (auto* call : all_of_kind<CallBase>(module)) {
    if (!is_own_math(*call) ||
        !llvm::all_of(call->args(), llvm::IsaPred<llvm::ConstantFP, llvm::ConstantInt>))
      continue;
    std::unique_ptr<Module>& instance = instances[call->getCalledFunction()];
    if (!instance) instance = instance_for(*call, true);
    llvm::SmallVector<Constant*> arguments;
    for (Value* argument : call->args()) arguments.push_back(cast<Constant>(argument));
    // The evaluator does not follow loops. Such a call stays, and gives the same bits when it runs.
    Constant* result = nullptr;
    if (!llvm::Evaluator(module.getDataLayout(), &library)
             .EvaluateFunction(instance->getFunction(instance_name), result, arguments))
      continue;
    replace_and_erase(call, result);
    has_any = true;
  }
  return has_any;
}

}  // namespace ufunc::tool
