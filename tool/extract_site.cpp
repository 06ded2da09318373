// Copies what a call site reaches, and takes the command line's marks off the copy.
#include "extract_site.hpp"

#include "ir/ir.hpp"
#include "ir/math_functions.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace ufunc::tool {
namespace {

using symbol_set = llvm::SetVector<llvm::GlobalValue*>;

void add_symbols_in(Value* value, symbol_set& symbols, llvm::SmallPtrSetImpl<Value*>& seen) {
  if (!isa<Constant>(value) || !seen.insert(value).second) return;
  if (auto* symbol = dyn_cast<llvm::GlobalValue>(value)) {
    symbols.insert(symbol);
    return;
  }
  for (Value* part : cast<Constant>(value)->operands()) add_symbols_in(part, symbols, seen);
}

// A weak definition may lose to another at link time, so it is not known.
bool has_known_definition(const llvm::GlobalValue& symbol) {
  if (symbol.isDeclaration() || llvm::GlobalValue::isInterposableLinkage(symbol.getLinkage())) return false;
  // A ufunc call inside the function is a site of its own, and stays in the file.
  if (is_ufunc_call(symbol.getName())) return false;
  const auto* variable = dyn_cast<GlobalVariable>(&symbol);
  return variable != nullptr ? variable->isConstant() : !isa<llvm::GlobalIFunc>(symbol);
}

symbol_set symbols_reached(llvm::ArrayRef<Function*> roots) {
  symbol_set symbols(roots.begin(), roots.end());
  llvm::SmallPtrSet<Value*, 32> seen;
  for (std::size_t next = 0; next < symbols.size(); ++next) {
    llvm::GlobalValue* symbol = symbols[next];
    if (!has_known_definition(*symbol)) continue;
    for (Value* part : symbol->operands()) add_symbols_in(part, symbols, seen);
    if (auto* function = dyn_cast<Function>(symbol)) {
      for (Instruction& instruction : llvm::instructions(*function)) {
        for (Value* operand : instruction.operands()) add_symbols_in(operand, symbols, seen);
      }
    }
  }
  return symbols;
}

llvm::GlobalValue* declare_copy(const llvm::GlobalValue& symbol, Module& copy) {
  if (auto* type = dyn_cast<llvm::FunctionType>(symbol.getValueType())) {
    Function* function = Function::Create(type, Function::ExternalLinkage, symbol.getName(), copy);
    if (const auto* original = dyn_cast<Function>(&symbol))
      function->setAttributes(original->getAttributes());
    return function;
  }
  auto* variable = new GlobalVariable(copy, symbol.getValueType(), false, GlobalVariable::ExternalLinkage,
                                      nullptr, symbol.getName(), nullptr, symbol.getThreadLocalMode());
  if (const auto* original = dyn_cast<GlobalVariable>(&symbol)) {
    variable->setConstant(original->isConstant());
    variable->setAlignment(original->getAlign());
    variable->setUnnamedAddr(original->getUnnamedAddr());
  }
  return variable;
}

void copy_symbols(const symbol_set& symbols, Module& copy, llvm::ValueToValueMapTy& copies) {
  const auto is_known_alias = [](llvm::GlobalValue* symbol) {
    return isa<llvm::GlobalAlias>(symbol) && has_known_definition(*symbol);
  };
  for (llvm::GlobalValue* symbol : symbols) {
    if (!is_known_alias(symbol)) copies[symbol] = declare_copy(*symbol, copy);
  }
  for (llvm::GlobalValue* symbol : symbols) {
    if (is_known_alias(symbol)) copies[symbol] = copies[symbol->getAliaseeObject()];
  }
  for (llvm::GlobalValue* symbol : symbols) {
    if (!has_known_definition(*symbol) || is_known_alias(symbol)) continue;
    auto* made = cast<llvm::GlobalObject>(copies[symbol]);
    if (auto* original = dyn_cast<Function>(symbol)) {
      for (auto [from, to] : llvm::zip(original->args(), cast<Function>(made)->args())) {
        to.setName(from.getName());
        copies[&from] = &to;
      }
      llvm::SmallVector<llvm::ReturnInst*> returns;
      llvm::CloneFunctionInto(cast<Function>(made), original, copies,
                              llvm::CloneFunctionChangeType::DifferentModule, returns);
    } else {
      cast<GlobalVariable>(made)->setInitializer(
          llvm::MapValue(cast<GlobalVariable>(symbol)->getInitializer(), copies));
    }
    made->setVisibility(llvm::GlobalValue::DefaultVisibility);
    made->setLinkage(llvm::GlobalValue::InternalLinkage);
    made->setSection("");
  }
}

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
       {"target-cpu", "target-features", "tune-cpu", "frame-pointer", "no-builtins", "unsafe-fp-math",
        "no-infs-fp-math", "no-nans-fp-math", "no-signed-zeros-fp-math", "approx-func-fp-math",
        "denormal-fp-math", "denormal-fp-math-f32", "reciprocal-estimates", "instrument-function-entry",
        "instrument-function-exit", "instrument-function-entry-inlined"}) {
    mask.addAttribute(name);
  }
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

void make_exact(Function& function) {
  for (Instruction* instruction : all_of_kind<Instruction>(function)) {
    if (isa<llvm::FPMathOperator>(instruction)) instruction->copyFastMathFlags(llvm::FastMathFlags());
    auto* call = dyn_cast<CallBase>(instruction);
    if (call == nullptr) continue;
    allow_all_floats(*call);
    if (call->getIntrinsicID() != llvm::Intrinsic::fmuladd) continue;
    ir_builder b(call);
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

Function* add_entry(Function& run, std::size_t slot_count, std::size_t index, std::uint64_t state_bytes) {
  ir_builder b(run.getContext());
  const std::vector<Type*> parameters(slot_count + 1, b.getPtrTy());
  Function* entry =
      Function::Create(llvm::FunctionType::get(b.getInt1Ty(), parameters, false), Function::ExternalLinkage,
                       "body" + std::to_string(index), run.getParent());
  entry->getArg(0)->setName("state");
  entry->addDereferenceableParamAttr(0, state_bytes);
  b.SetInsertPoint(BasicBlock::Create(run.getContext(), "entry", entry));
  Value* locals = b.CreateAlloca(llvm::ArrayType::get(b.getPtrTy(), slot_count + 1));
  for (unsigned k = 0; k < slot_count; ++k) {
    entry->getArg(k + 1)->setName("local" + std::to_string(k));
    b.CreateStore(entry->getArg(k + 1), byte_offset(b, locals, k * sizeof(void*)));
  }
  llvm::CallInst* call = b.CreateCall(&run, {entry->getArg(0), locals});
  b.CreateRet(call);
  // Inlining keeps a callee's lines only if the caller has some.
  if (llvm::DISubprogram* scope = run.getSubprogram()) {
    auto* own = llvm::MDNode::replaceWithDistinct(scope->clone());
    own->replaceRetainedNodes({});
    entry->setSubprogram(own);
    call->setDebugLoc(llvm::DILocation::get(run.getContext(), scope->getLine(), 0, own));
  }
  run.addFnAttr(llvm::Attribute::AlwaysInline);
  return entry;
}

// The locals become registers only once all of the library's own layers are inlined.
bool is_library_layer(const Function& function) {
  return function.getName().starts_with("_ZNK5ufunc6detail") ||
         function.getName().starts_with("_ZN5ufunc6detail");
}

}  // namespace

extracted_site extract_site(const site& call_site, std::size_t body_count) {
  const auto bodies = llvm::ArrayRef(call_site.bodies).take_front(body_count);
  const Module& file = *bodies.front().run->getParent();
  extracted_site result{std::make_unique<Module>("site", file.getContext()), {}};
  Module& copy = *result.module;
  copy.setTargetTriple(file.getTargetTriple());
  copy.setDataLayout(file.getDataLayout());
  copy.setIsNewDbgInfoFormat(file.IsNewDbgInfoFormat);

  std::vector<Function*> roots;
  for (const site_body& body : bodies) roots.push_back(body.run);
  llvm::ValueToValueMapTy copies;
  copy_symbols(symbols_reached(roots), copy, copies);

  const llvm::AttributeMask unwanted = build_attributes();
  std::vector<Function*> fast_roots;
  for (Function& function : llvm::make_early_inc_range(copy)) {
    function.removeFnAttrs(unwanted);
    allow_all_floats(function);
    if (function.isDeclaration()) continue;
    for (Instruction& instruction : llvm::instructions(function)) instruction.dropDbgRecords();
    drop_sanitizer_checks(function);
    make_exact(function);
    if (is_library_layer(function)) function.addFnAttr(llvm::Attribute::AlwaysInline);
    if (function.hasFnAttribute(fast_math_attribute)) fast_roots.push_back(&function);
  }
  llvm::DenseMap<Function*, Function*> fast_copies;
  for (Function* root : fast_roots) allow_fast_math(*root, fast_copies);
  mark_math_pure(copy);
  for (const auto [index, body] : llvm::enumerate(bodies)) {
    result.entries.push_back(
        add_entry(*cast<Function>(copies[body.run]), body.slots.size(), index, call_site.state->bytes));
  }
  return result;
}

}  // namespace ufunc::tool
