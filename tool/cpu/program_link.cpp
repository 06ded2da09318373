// Ties a call site's private module to the file that it was copied from.
#include "program_link.hpp"

#include "../ir/passes.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace ufunc::tool::cpu {
namespace {

// Marks a declaration that stands for the program's function of that name, while the copy still has the name.
constexpr llvm::StringLiteral program_prefix = "program.";

const Function* original_of(const Function& copy, const Module& program) {
  const Function* original = program.getFunction(copy.getName());
  return original != nullptr && !copy.isDeclaration() && !original->isDeclarationForLinker() ? original
                                                                                             : nullptr;
}

Function* declare_original(const Function& original, Module& copy) {
  return cast<Function>(
      copy.getOrInsertFunction((program_prefix + original.getName()).str(), original.getFunctionType(),
                               original.getAttributes().removeFnAttributes(copy.getContext()))
          .getCallee());
}

llvm::StringRef features_of(const Function& function) {
  return function.getFnAttribute("target-features").getValueAsString();
}

void call_originals(Function& caller, const Function& run) {
  const auto returning = returning_blocks(caller);
  for (auto* call : all_of_kind<llvm::CallBase>(caller)) {
    const Function* callee = call->getCalledFunction();
    const Function* original = callee != nullptr ? original_of(*callee, *run.getParent()) : nullptr;
    if (original == nullptr || original->hasFnAttribute(llvm::Attribute::AlwaysInline)) continue;
    const bool other_target = !features_of(*original).empty() && features_of(*original) != features_of(run);
    if (other_target || !returning.contains(call->getParent())) {
      call->setCalledOperand(declare_original(*original, *caller.getParent()));
    }
  }
}

// Gives every definition a name of its own, and every declaration the name that it has in the program.
void name_symbols(Module& copy, const std::string& prefix) {
  int count = 0;
  for (llvm::GlobalValue& symbol : copy.global_values()) {
    if (symbol.isDeclaration()) continue;
    std::string name = prefix + std::to_string(count++) + ".";
    llvm::copy_if(symbol.getName(), std::back_inserter(name),
                  [](char c) { return llvm::isAlnum(c) || c == '_'; });
    symbol.setName(name);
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

// The program's passes cannot see that assembly uses a symbol.
void keep_used_symbols(Module& copy, Module& program) {
  std::vector<llvm::GlobalValue*> used;
  for (llvm::GlobalValue& symbol : copy.global_values()) {
    if (!symbol.isDeclaration()) continue;
    symbol.setVisibility(llvm::GlobalValue::DefaultVisibility);
    symbol.setDSOLocal(false);
    llvm::GlobalValue* original = program.getNamedValue(symbol.getName());
    if (original == nullptr || original->isDeclarationForLinker()) continue;
    if (original->hasPrivateLinkage()) original->setLinkage(llvm::GlobalValue::InternalLinkage);
    used.push_back(original);
  }
  if (!used.empty()) llvm::appendToCompilerUsed(program, used);
}

// The code generator numbers its labels from 0 in every module.
std::string with_own_labels(llvm::StringRef assembly, const std::string& prefix) {
  std::string result;
  for (const llvm::StringRef line : llvm::split(assembly, '\n')) {
    if (line.starts_with("\t.file") || line.starts_with("\t.ident")) continue;
    const bool is_text = line.starts_with("\t.asci");
    for (std::size_t at = 0; at < line.size(); ++at) {
      const char before = at == 0 ? ' ' : line[at - 1];
      const llvm::StringRef rest = line.drop_front(at);
      if (!is_text && !llvm::isAlnum(before) && before != '_' && before != '.' &&
          (rest.starts_with(".L") || rest.starts_with("GCC_except_table"))) {
        result += ".L" + prefix;
      } else if (!is_text && rest.starts_with("DW.ref.")) {
        result += prefix;
      }
      result += line[at];
    }
    result += '\n';
  }
  return result;
}

}  // namespace

void share_with_program(Module& copy, const Function& run) {
  for (llvm::GlobalVariable& variable : copy.globals()) {
    const llvm::GlobalVariable* original = run.getParent()->getNamedGlobal(variable.getName());
    if (variable.isDeclaration() || original == nullptr || original->hasPrivateLinkage()) continue;
    variable.setLinkage(llvm::GlobalValue::AvailableExternallyLinkage);
    variable.setComdat(nullptr);
  }
  for (Function& function : copy) {
    if (function.isDeclaration()) continue;
    call_originals(function, run);
    // Under -march=native the file may use that machine's intrinsics anywhere.
    function.addFnAttr("target-features", features_of(run));
    function.setUWTableKind(llvm::UWTableKind::Async);
    for (const auto kind :
         {llvm::Attribute::OptimizeForSize, llvm::Attribute::MinSize, llvm::Attribute::Cold}) {
      function.removeFnAttr(kind);
    }
  }
}

void share_function_addresses(Module& copy, const Module& program) {
  for (Function& function : copy) {
    const Function* original = original_of(function, program);
    if (original == nullptr || !function.hasAddressTaken()) continue;
    function.replaceUsesWithIf(declare_original(*original, copy), [](const llvm::Use& use) {
      const auto* call = dyn_cast<llvm::CallBase>(use.getUser());
      return call == nullptr || !call->isCallee(&use);
    });
  }
}

std::vector<Function*> add_to_program(Module& copy, llvm::ArrayRef<Function*> exports, Module& program) {
  // The length of the assembly so far differs for each call site.
  const std::string prefix = "ufunc.cpu" + std::to_string(program.getModuleInlineAsm().size()) + ".";
  llvm::StripDebugInfo(copy);
  copy.setModuleInlineAsm("");
  if (llvm::NamedMDNode* flags = copy.getModuleFlagsMetadata()) copy.eraseNamedMetadata(flags);
  run_passes(copy, "elim-avail-extern,globaldce");
  name_symbols(copy, prefix);
  keep_used_symbols(copy, program);

  std::vector<Function*> declarations;
  for (const Function* function : exports) {
    auto* declared = cast<Function>(
        program.getOrInsertFunction(function->getName(), function->getFunctionType()).getCallee());
    declared->setDSOLocal(true);
    declarations.push_back(declared);
  }
  program.appendModuleInlineAsm(".att_syntax\n.pushsection .text\n" +
                                with_own_labels(assembly_of(copy), prefix) + ".popsection\n");
  return declarations;
}

}  // namespace ufunc::tool::cpu
