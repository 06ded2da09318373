// See copy_symbols.hpp.
#include "copy_symbols.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace ufunc::tool {
namespace {

void add_symbols_in(Value* value, symbol_set& symbols, llvm::SmallPtrSetImpl<Value*>& seen) {
  if (!isa<Constant>(value) || !seen.insert(value).second) return;
  if (auto* symbol = dyn_cast<llvm::GlobalValue>(value)) {
    symbols.insert(symbol);
    return;
  }
  for (Value* part : cast<Constant>(value)->operands()) add_symbols_in(part, symbols, seen);
}

}  // namespace

llvm::GlobalValue* declare_copy(const llvm::GlobalValue& symbol, Module& copy) {
  // A weak symbol may be absent, so a test of its address must not fold.
  const auto linkage = symbol.hasExternalWeakLinkage() ? symbol.getLinkage() : Function::ExternalLinkage;
  if (auto* type = dyn_cast<llvm::FunctionType>(symbol.getValueType())) {
    Function* function = Function::Create(type, linkage, symbol.getName(), copy);
    if (const auto* original = dyn_cast<Function>(&symbol))
      function->setAttributes(original->getAttributes());
    return function;
  }
  auto* variable = new GlobalVariable(copy, symbol.getValueType(), false, linkage, nullptr, symbol.getName(),
                                      nullptr, symbol.getThreadLocalMode());
  if (const auto* original = dyn_cast<GlobalVariable>(&symbol)) {
    variable->setConstant(original->isConstant());
    variable->setAlignment(original->getAlign());
    variable->setUnnamedAddr(original->getUnnamedAddr());
  }
  return variable;
}

void define_copy(llvm::GlobalValue& symbol, llvm::ValueToValueMapTy& copies) {
  auto* made = cast<llvm::GlobalObject>(copies[&symbol]);
  if (auto* original = dyn_cast<Function>(&symbol)) {
    for (auto [from, to] : llvm::zip(original->args(), cast<Function>(made)->args())) {
      to.setName(from.getName());
      copies[&from] = &to;
    }
    llvm::SmallVector<llvm::ReturnInst*> returns;
    llvm::CloneFunctionInto(cast<Function>(made), original, copies,
                            llvm::CloneFunctionChangeType::DifferentModule, returns);
  } else {
    cast<GlobalVariable>(made)->setInitializer(
        llvm::MapValue(cast<GlobalVariable>(symbol).getInitializer(), copies));
    for (const llvm::MDNode* next : class_labels_of(cast<GlobalVariable>(symbol)))
      made->addMetadata(llvm::LLVMContext::MD_type, *llvm::MapMetadata(next, copies));
  }
  made->setVisibility(llvm::GlobalValue::DefaultVisibility);
  made->setLinkage(llvm::GlobalValue::InternalLinkage);
  made->setSection("");
}

std::unique_ptr<Module> module_like(const Module& model, StringRef name) {
  auto made = std::make_unique<Module>(name, model.getContext());
  made->setTargetTriple(model.getTargetTriple());
  made->setDataLayout(model.getDataLayout());
  copy_debug_format(model, *made);
  made->addModuleFlag(Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
  return made;
}

void keep_only_lines(Module& module) {
  for (Instruction* instruction : all_of_kind<Instruction>(module)) instruction->dropDbgRecords();
  const auto has_types = [](const llvm::DICompileUnit* unit) {
    return unit->getEmissionKind() == unit->FullDebug;
  };
  if (llvm::any_of(module.debug_compile_units(), has_types)) llvm::stripNonLineTableDebugInfo(module);
}

std::set<std::string> source_files_of(Module& module) {
  llvm::SmallPtrSet<const llvm::DIFile*, 32> files;
  for (Function& function : module) {
    if (const llvm::DISubprogram* source = function.getSubprogram()) files.insert(source->getFile());
    for (const Instruction& instruction : llvm::instructions(function)) {
      if (const llvm::DILocation* line = instruction.getDebugLoc()) files.insert(line->getFile());
    }
  }
  std::set<std::string> names;
  for (const llvm::DIFile* next : files) {
    if (next != nullptr) names.insert(next->getFilename().str());
  }
  return names;
}

symbol_set symbols_reached_from(llvm::ArrayRef<Function*> functions) {
  symbol_set reached(functions.begin(), functions.end());
  add_symbols_reached(reached, 0, [](const llvm::GlobalValue& symbol) { return !symbol.isDeclaration(); });
  return reached;
}

void add_symbols_reached(symbol_set& symbols, std::size_t first, symbol_test is_open) {
  llvm::SmallPtrSet<Value*, 32> seen;
  for (std::size_t next = first; next < symbols.size(); ++next) {
    llvm::GlobalValue* symbol = symbols[next];
    if (!is_open(*symbol)) continue;
    for (Value* part : symbol->operands()) add_symbols_in(part, symbols, seen);
    if (auto* function = dyn_cast<Function>(symbol)) {
      for (Instruction& instruction : llvm::instructions(*function)) {
        for (Value* operand : instruction.operands()) add_symbols_in(operand, symbols, seen);
      }
    }
  }
}

void copy_symbols(const symbol_set& symbols, symbol_test is_open, Module& into,
                  llvm::ValueToValueMapTy& copies) {
  std::vector<llvm::GlobalValue*> aliases;
  std::vector<llvm::GlobalValue*> definitions;
  for (llvm::GlobalValue* symbol : symbols) {
    if (copies.count(symbol) != 0) continue;
    if (is_open(*symbol) && isa<llvm::GlobalAlias>(symbol)) {
      aliases.push_back(symbol);
      continue;
    }
    copies[symbol] = declare_copy(*symbol, into);
    if (is_open(*symbol)) definitions.push_back(symbol);
  }
  for (llvm::GlobalValue* alias : aliases) copies[alias] = copies[alias->getAliaseeObject()];
  for (llvm::GlobalValue* symbol : definitions) define_copy(*symbol, copies);
}

}  // namespace ufunc::tool
