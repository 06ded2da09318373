// Ties a call site's private module to the file that it was copied from.
#include "program_link.hpp"

#include "../ir/symbol_names.hpp"
#include "../ir/system_symbols.hpp"
#include "../sites/site_module.hpp"
#include "block_loops.hpp"
#include "effects.hpp"

namespace ufunc::tool::cpu {
namespace {

// Marks a declaration that stands for the program's function of that name, while the copy still has the name.
constexpr llvm::StringLiteral program_prefix = "program.";

Function* declare_original(Function& copy) {
  return cast<Function>(copy.getParent()
                            ->getOrInsertFunction((program_prefix + program_name(copy)).str(),
                                                  copy.getFunctionType(),
                                                  copy.getAttributes().removeFnAttributes(copy.getContext()))
                            .getCallee());
}

// What a callee does to globals on the way to a throw must stay in sight, since the program may go on.
void call_originals(Function& caller, bool has_globals) {
  const block_set returning = returning_blocks(caller);
  const block_set aborting = has_globals ? aborting_blocks(caller) : block_set{};
  for (auto* call : all_of_kind<llvm::CallBase>(caller)) {
    Function* callee = call->getCalledFunction();
    if (callee == nullptr || !callee->hasFnAttribute(defined_attribute) ||
        callee->hasFnAttribute(must_inline_attribute))
      continue;
    const bool is_doomed =
        has_globals ? aborting.contains(call->getParent()) : !returning.contains(call->getParent());
    if (callee->hasFnAttribute(other_target_attribute) || is_doomed)
      call->setCalledOperand(declare_original(*callee));
  }
}

void assume_any_effect(Function& declared) {
  declared.removeFnAttr(llvm::Attribute::Memory);
  for (llvm::User* user : declared.users()) {
    if (auto* call = dyn_cast<CallBase>(user)) call->removeFnAttr(llvm::Attribute::Memory);
  }
}

// No table can hold the address of a thread's variable, so taking it is made to look like an effect too.
void hide_thread_variables(Module& copy) {
  for (auto* call : all_of_kind<llvm::IntrinsicInst>(copy)) {
    if (call->getIntrinsicID() != llvm::Intrinsic::threadlocal_address ||
        is_element_variable(*call->getArgOperand(0)))
      continue;
    ir_builder b(call);
    replace_and_erase(call, b.CreateCall(copy.getOrInsertFunction("thread_local", b.getPtrTy())));
  }
}

// Gives every definition a name of its own, and every declaration the name that it has in the program.
void name_symbols(Module& copy, const std::string& suffix) {
  for (llvm::GlobalValue& symbol : copy.global_values()) {
    if (symbol.isDeclaration()) continue;
    symbol.setName((symbol.hasName() ? symbol.getName().str() : "unnamed") + suffix);
    symbol.setLinkage(llvm::GlobalValue::InternalLinkage);
    if (auto* object = dyn_cast<llvm::GlobalObject>(&symbol)) object->setComdat(nullptr);
  }
  for (Function& function : llvm::make_early_inc_range(copy)) {
    if (!function.getName().starts_with(program_prefix)) continue;
    const std::string name = function.getName().drop_front(program_prefix.size()).str();
    if (llvm::GlobalValue* declared = copy.getNamedValue(name)) {
      function.replaceAllUsesWith(declared);
      function.eraseFromParent();
    } else {
      function.setName(name);
    }
  }
}

}  // namespace

void share_with_program(Module& copy, StringRef features, bool is_linked) {
  share_constants(copy);
  const bool has_globals = has_writable_globals(copy);
  if (is_linked) hide_thread_variables(copy);
  // This meets the declarations that it adds, too.
  for (Function& function : copy) {
    if (is_linked && function.isDeclaration() && !is_system_symbol(function.getName()))
      assume_any_effect(function);
    if (function.isDeclaration()) continue;
    call_originals(function, has_globals);
    // Under -march=native the file may use that machine's intrinsics anywhere.
    function.addFnAttr("target-features", features);
    function.setUWTableKind(llvm::UWTableKind::Async);
    for (const auto kind :
         {llvm::Attribute::OptimizeForSize, llvm::Attribute::MinSize, llvm::Attribute::Cold}) {
      function.removeFnAttr(kind);
    }
  }
}

void share_function_addresses(Module& copy) {
  for (Function& function : copy) {
    if (!function.hasFnAttribute(defined_attribute) || !function.hasAddressTaken()) continue;
    function.replaceUsesWithIf(declare_original(function), [](const llvm::Use& use) {
      const auto* call = dyn_cast<llvm::CallBase>(use.getUser());
      return call == nullptr || !call->isCallee(&use);
    });
  }
}

void name_blocks(Module& copy, const std::string& site_name) {
  for (Function& function : copy) {
    if (!function.hasFnAttribute(loop_attribute)) continue;
    std::string name = as_identifier(site_name);
    for (const char* part : {loop_attribute, set_attribute}) {
      if (function.hasFnAttribute(part)) name += "." + function.getFnAttribute(part).getValueAsString().str();
    }
    function.setName(name);
  }
}

std::vector<std::string> settle_names(Module& copy, const std::string& suffix) {
  std::vector<std::string> used_symbols;
  name_symbols(copy, suffix);
  for (llvm::GlobalValue& symbol : copy.global_values()) {
    if (!symbol.isDeclaration()) continue;
    symbol.setVisibility(llvm::GlobalValue::DefaultVisibility);
    symbol.setDSOLocal(false);
    used_symbols.push_back(symbol.getName().str());
  }
  return used_symbols;
}

}  // namespace ufunc::tool::cpu
