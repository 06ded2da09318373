// See normalise_site.hpp.
#include "normalise_site.hpp"

#include "../ir/copy_symbols.hpp"
#include "../ir/host_target.hpp"
#include "../ir/math_functions.hpp"
#include "../ir/strict_floats.hpp"
#include "sign_of_gamma.hpp"
#include "site_module.hpp"

#include <llvm/IR/AttributeMask.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace ufunc::tool {
namespace {

// Attributes that say how the user's command line wanted the code built.
llvm::AttributeMask build_attributes() {
  llvm::AttributeMask mask;
  for (const auto kind :
       {llvm::Attribute::OptimizeNone, llvm::Attribute::NoInline, llvm::Attribute::OptimizeForSize,
        llvm::Attribute::MinSize, llvm::Attribute::SanitizeAddress, llvm::Attribute::SanitizeThread,
        llvm::Attribute::SanitizeMemory, llvm::Attribute::StackProtect, llvm::Attribute::StackProtectStrong,
        llvm::Attribute::StackProtectReq}) {
    mask.addAttribute(kind);
  }
  for (const char* name :
       {"target-cpu", "target-features", "tune-cpu", "frame-pointer", "instrument-function-entry",
        "instrument-function-exit", "instrument-function-entry-inlined"}) {
    mask.addAttribute(name);
  }
  // LLVM inlines nothing between functions that differ in these, which -mbranch-protection sets.
  for (const char* name : {"sign-return-address", "sign-return-address-key", "branch-protection-pauth-lr"})
    mask.addAttribute(name);
  return mask;
}

template <class FunctionOrCall>
void allow_all_floats(FunctionOrCall& holder) {
  holder.removeRetAttr(llvm::Attribute::NoFPClass);
  for (unsigned index = 0; index < holder.arg_size(); ++index)
    holder.removeParamAttr(index, llvm::Attribute::NoFPClass);
}

bool reports_undefined_behaviour(const BasicBlock& block) {
  return llvm::any_of(block, [](const Instruction& instruction) {
    return callee_name(&instruction).starts_with("__ubsan_handle") ||
           callee_name(&instruction) == "llvm.ubsantrap";
  });
}

void drop_sanitizer_checks(Function& function) {
  for (auto* branch : all_of_kind<llvm::BranchInst>(function)) {
    for (unsigned side = 0; branch->isConditional() && side < 2; ++side) {
      if (reports_undefined_behaviour(*branch->getSuccessor(side))) {
        branch->setCondition(llvm::ConstantInt::getBool(function.getContext(), side == 1));
      }
    }
  }
  for (BasicBlock& block : function) llvm::ConstantFoldTerminator(&block);
  llvm::removeUnreachableBlocks(function);
}

// -frounding-math asks for forms of the math functions that heed the rounding mode, which ours never do.
void relax_math(Function& function) {
  for (auto* call : all_of_kind<llvm::ConstrainedFPIntrinsic>(function)) {
    const StringRef name = llvm::Intrinsic::getBaseName(call->getIntrinsicID()).rsplit('.').second;
    const math_function* known = math_function_named(name);
    if (known != nullptr && known->origin == math_origin::own_rounded) relax(*call);
  }
}

// Newer Clangs have intrinsics for modf and sincos that return both results. The steps know the C library's
// functions, which write them to memory.
void spell_out_pairs(Function& function) {
  for (auto* call : all_of_kind<llvm::IntrinsicInst>(function)) {
    const StringRef name = llvm::Intrinsic::getBaseName(call->getIntrinsicID()).rsplit('.').second;
    if (name != "modf" && name != "sincos") continue;
    Value* x = call->getArgOperand(0);
    Type* type = x->getType();
    if (!type->isFloatTy() && !type->isDoubleTy() && !is_long_double(type)) continue;
    const std::string symbol =
        name.str() + (type->isFloatTy() ? "f" : "") + (is_long_double(type) ? "l" : "");
    ir_builder b(call);
    Module& module = *function.getParent();
    Value* second = make_local(function, type);
    Value* first = nullptr;
    if (name == "modf") {
      first = b.CreateCall(module.getOrInsertFunction(symbol, type, type, b.getPtrTy()), {x, second});
    } else {
      Value* sine = make_local(function, type);
      b.CreateCall(module.getOrInsertFunction(symbol, b.getVoidTy(), type, b.getPtrTy(), b.getPtrTy()),
                   {x, sine, second});
      first = b.CreateLoad(type, sine);
    }
    Value* pair = b.CreateInsertValue(llvm::PoisonValue::get(call->getType()), first, 0);
    replace_and_erase(call, b.CreateInsertValue(pair, b.CreateLoad(type, second), 1));
  }
}

void make_exact(Function& function) {
  for (const char* name :
       {"no-builtins", "unsafe-fp-math", "no-infs-fp-math", "no-nans-fp-math", "no-signed-zeros-fp-math",
        "approx-func-fp-math", "denormal-fp-math", "denormal-fp-math-f32", "reciprocal-estimates"}) {
    function.removeFnAttr(name);
  }
  allow_all_floats(function);
  relax_math(function);
  spell_out_pairs(function);
  for (Instruction* instruction : all_of_kind<Instruction>(function)) {
    if (isa<llvm::FPMathOperator>(instruction)) instruction->copyFastMathFlags(llvm::FastMathFlags());
    auto* call = dyn_cast<CallBase>(instruction);
    if (call == nullptr) continue;
    allow_all_floats(*call);
    const bool is_constrained = call->getIntrinsicID() == llvm::Intrinsic::experimental_constrained_fmuladd;
    if (call->getIntrinsicID() != llvm::Intrinsic::fmuladd && !is_constrained) continue;
    ir_builder b(call);
    b.setIsFPConstrained(is_constrained);
    replace_and_erase(call,
                      b.CreateFAdd(b.CreateFMul(call->getArgOperand(0), call->getArgOperand(1), "product"),
                                   call->getArgOperand(2), "sum"));
  }
}

// A callee may serve an exact function of the same site too, so fast math works on copies.
void allow_fast_math(Function& function, llvm::DenseMap<Function*, Function*>& fast_copies) {
  for (Instruction& instruction : llvm::instructions(function)) {
    if (isa<llvm::FPMathOperator>(instruction)) {
      instruction.setHasAllowContract(true);
      instruction.setHasAllowReciprocal(true);
      instruction.setHasApproxFunc(true);
    }
    auto* call = dyn_cast<CallBase>(&instruction);
    Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
    if (callee == nullptr || callee->isDeclaration()) continue;
    if (!fast_copies.contains(callee)) {
      llvm::ValueToValueMapTy unused;
      Function* copy = llvm::CloneFunction(callee, unused);
      fast_copies[callee] = fast_copies[copy] = copy;
      allow_fast_math(*copy, fast_copies);
    }
    call->setCalledFunction(fast_copies[callee]);
  }
}

// The locals become registers only once all of the library's own layers are inlined.
bool is_library_layer(const Function& function) {
  const std::string name = untagged(function.getName());
  return name.starts_with("_ZNK5ufunc6detail") || name.starts_with("_ZN5ufunc6detail");
}

// Its size if every call were inlined, but for those that would go round in a circle.
double expanded_size(Function& function, llvm::DenseMap<Function*, double>& sizes) {
  if (!sizes.try_emplace(&function, 0).second) return sizes[&function];
  double size = function.getInstructionCount();
  for (auto* call : all_of_kind<CallBase>(function)) {
    if (Function* callee = call->getCalledFunction()) size += expanded_size(*callee, sizes);
  }
  return sizes[&function] = size;
}

// A library's functions call one another from many places. Copies of the larger ones gain nothing, and would
// make the time to build grow much faster than the code.
void keep_shared_callees(Module& module) {
  constexpr double large_site = 8000;
  constexpr double large_callee = 150;
  llvm::DenseMap<Function*, double> sizes;
  if (expanded_size(*module.getFunction("body0"), sizes) < large_site) return;
  for (Function& function : module) {
    if (function.hasFnAttribute(imported_attribute) &&
        !function.hasFnAttribute(llvm::Attribute::AlwaysInline) && function.hasNUsesOrMore(2) &&
        expanded_size(function, sizes) > large_callee)
      function.addFnAttr(llvm::Attribute::NoInline);
  }
}

}  // namespace

void normalise_site(Module& module) {
  const llvm::AttributeMask unwanted = build_attributes();
  std::vector<Function*> fast_roots;
  for (Function& function : llvm::make_early_inc_range(module)) {
    function.removeFnAttrs(unwanted);
    if (!function.isDeclaration()) drop_sanitizer_checks(function);
    make_exact(function);
    if (function.isDeclaration()) continue;
    if (is_library_layer(function)) function.addFnAttr(llvm::Attribute::AlwaysInline);
    if (function.hasFnAttribute(fast_math_attribute)) fast_roots.push_back(&function);
  }
  keep_only_lines(module);
  keep_shared_callees(module);
  spell_out_sign_of_gamma(module);
  llvm::DenseMap<Function*, Function*> fast_copies;
  for (Function* root : fast_roots) allow_fast_math(*root, fast_copies);
  if (!reads_errno(module)) mark_math_pure(module);
}

void normalise_only_math(Module& module) {
  for (Function& function : llvm::make_early_inc_range(module)) make_exact(function);
  spell_out_sign_of_gamma(module);
}

}  // namespace ufunc::tool
