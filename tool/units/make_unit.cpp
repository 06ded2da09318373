// See make_unit.hpp.
#include "make_unit.hpp"

#include "../ir/copy_symbols.hpp"
#include "../ir/passes.hpp"
#include "../ir/symbol_names.hpp"
#include "../ir/system_symbols.hpp"
#include "../sites/extract_site.hpp"
#include "../sites/site_module.hpp"
#include "unwritten_statics.hpp"

#include <llvm/Transforms/Utils/Cloning.h>

namespace ufunc::tool {
namespace {

// Any file that uses an inline function has its own copy.
bool is_for_other_files(const llvm::GlobalValue& symbol) {
  return !symbol.isDeclaration() && !isa<llvm::GlobalIFunc>(symbol) &&
         (symbol.hasExternalLinkage() || symbol.hasWeakODRLinkage());
}

// A library is often built for another processor than its users are. That matters only to code that asks for
// instructions by name, or passes vectors.
void forget_target_if_plain(Function& function) {
  const auto is_vector = [](const Type* type) {
    return type->isVectorTy() && type->getPrimitiveSizeInBits() > 128;
  };
  const auto is_special = [&](const CallBase* call) {
    const Function* callee = call->getCalledFunction();
    return call->isInlineAsm() || (callee != nullptr && callee->isTargetIntrinsic()) ||
           llvm::any_of(call->getFunctionType()->subtypes(), is_vector);
  };
  if (llvm::none_of(all_of_kind<CallBase>(function), is_special) &&
      llvm::none_of(function.getFunctionType()->subtypes(), is_vector))
    function.removeFnAttr("target-features");
}

class unit_maker {
 public:
  unit_maker(Module& file, file_facts& facts, const options& chosen)
      : file_(file), file_facts_(facts), chosen_(chosen) {}

  made_unit make(std::span<const site_to_link> sites) {
    for (llvm::GlobalValue& symbol : file_.global_values()) {
      if (!symbol.hasName()) symbol.setName("ufunc.unnamed");
    }
    if (chosen_.exports) prepare_export();
    if (chosen_.exports ||
        llvm::any_of(sites, [](const site_to_link& next) { return next.site->calls_other_files; }))
      add_call_targets();
    for (const site_to_link& next : sites) add_site(next);
    add_symbols_reached(symbols_, 0, has_known_definition);
    copy_code();
    for (llvm::GlobalValue* symbol : symbols_) describe(*symbol);
    made_unit made;
    list_addresses(sites, made.addresses);
    for (const std::string& name : source_files_of(*unit_)) {
      if (file_facts_.is_library(name)) facts_.library_files.push_back(name);
    }
    std::tie(made.bytes, made.id) = pack_unit(*unit_, facts_, index_);
    return made;
  }

 private:
  // The proof needs a pass, and the file's own code must stay as the user's flags want it.
  void prepare_export() {
    llvm::ValueToValueMapTy twins;
    const std::unique_ptr<Module> trial = llvm::CloneModule(file_, twins);
    run_passes(*trial, "function(sroa)");
    if (file_.getModuleInlineAsm().empty()) make_unwritten_statics_constant(*trial);
    for (GlobalVariable& variable : file_.globals()) {
      if (variable.isConstant() || !cast<GlobalVariable>(twins[&variable])->isConstant()) continue;
      variable.setConstant(true);
      proved_.push_back(&variable);
    }
    for (llvm::GlobalValue& symbol : file_.global_values()) {
      if (is_for_other_files(symbol) && symbol.getName() != "main") symbols_.insert(&symbol);
    }
  }

  // Code in another file may call these through a pointer. A function that takes and gives nothing computes
  // no element, and is usually a test or an initialiser that would bring much of the file with it.
  void add_call_targets() {
    for (Function& function : file_) {
      const bool is_bare = function.arg_empty() && function.getReturnType()->isVoidTy();
      if (is_bare || is_ufunc_detail(function.getName()) || !address_uses_of(function).elsewhere) continue;
      symbols_.insert(&function);
      targets_.emplace_back(pointer_key(*function.getFunctionType()), &function);
    }
    for (GlobalVariable& table : file_.globals()) {
      if (table.isDeclarationForLinker() || table.getName().contains("N5ufunc")) continue;
      for (const llvm::MDNode* next : class_labels_of(table)) {
        symbols_.insert(&table);
        targets_.emplace_back(class_key(*next->getOperand(1)), &table);
      }
    }
  }

  void add_site(const site_to_link& next) {
    const found_site& found = next.site->found;
    waiting_site& stored = facts_.sites.emplace_back(
        waiting_site{found.facts, {}, layouts_.add(found.state_layout), next.is_reported, next.messages});
    for (const Function* run : found.runs) stored.runs.push_back(run->getName().str());
    for (const std::string& name : next.site->symbols) {
      if (llvm::GlobalValue* symbol = file_.getNamedValue(name)) symbols_.insert(symbol);
    }
    if (facts_.sites.size() == 1) index_.push_back({sites_key.str(), ""});
    facts_.architectures = chosen_.architectures;
    facts_.require_gpu = chosen_.require_gpu;
    facts_.report = chosen_.report;
  }

  void copy_code() {
    copy_symbols(symbols_, has_known_definition, *unit_, copies_);
    for (llvm::GlobalValue* symbol : symbols_) {
      llvm::GlobalValue& copy = copy_of(*symbol);
      if (isa<llvm::GlobalAlias>(symbol) && has_known_definition(*symbol)) continue;
      // What a variable starts with is of no use, but the link must know whose it is.
      auto* variable = dyn_cast<GlobalVariable>(&copy);
      if (variable != nullptr && variable->isDeclaration() && !symbol->isDeclaration() &&
          !symbol->isInterposable()) {
        variable->setInitializer(llvm::PoisonValue::get(variable->getValueType()));
        variable->setConstant(false);
      }
      if (!copy.isDeclaration()) copy.setLinkage(symbol->getLinkage());
      if (copy.isDeclaration() && symbol->hasLocalLinkage())
        copy.setName(copy.getName() + renaming_mark + "0");
    }
    // A large constant of zeros would take room in the file.
    for (GlobalVariable* variable : proved_) {
      variable->setConstant(!variable->getInitializer()->isNullValue() ||
                            file_.getDataLayout().getTypeAllocSize(variable->getValueType()) <= 64);
    }
    keep_only_lines(*unit_);
    if (!chosen_.exports) return;
    run_passes(*unit_, "function(sroa)");
    if (facts_.sites.empty()) llvm::for_each(*unit_, forget_target_if_plain);
  }

  void describe(llvm::GlobalValue& symbol) {
    const std::string name = copy_of(symbol).getName().str();
    if (chosen_.exports && is_for_other_files(symbol))
      index_.push_back({definition_key(symbol.getName()), name});
    // Another file may give a common block a larger size.
    if (auto* variable = dyn_cast<GlobalVariable>(&symbol);
        variable != nullptr && !variable->hasCommonLinkage() && !has_known_definition(copy_of(symbol)))
      facts_.globals.push_back({name, layouts_.add(file_facts_.layout_of(*variable))});
    const auto* function = dyn_cast<Function>(&symbol);
    if (function != nullptr && function->hasFnAttribute(frozen_attribute) &&
        file_facts_.returns_pointer(*function))
      facts_.pointer_returners.push_back(name);
  }

  // Only what the object refers to anyway, so that it links wherever it would without the table.
  void list_addresses(std::span<const site_to_link> sites, std::vector<Constant*>& addresses) {
    const auto is_emitted = [](const llvm::GlobalValue& symbol) { return !symbol.isDeclarationForLinker(); };
    symbol_set emitted;
    for (llvm::GlobalValue& symbol : file_.global_values()) {
      if (is_emitted(symbol) && !symbol.isDiscardableIfUnused()) emitted.insert(&symbol);
    }
    add_symbols_reached(emitted, 0, is_emitted);
    symbol_set listed;
    for (llvm::GlobalValue* symbol : symbols_) {
      const auto* function = dyn_cast<Function>(symbol);
      const bool may_be_dropped = symbol->hasLocalLinkage() && symbol->hasComdat();
      if ((emitted.contains(symbol) || is_emitted(*symbol)) && !symbol->isThreadLocal() && !may_be_dropped &&
          (function == nullptr || function->hasAddressTaken()))
        listed.insert(symbol);
    }
    // A linker that drops an unused site would otherwise leave no trace of where its callees are.
    for (const site_to_link& next : sites) {
      for (const std::string& name : next.site->blocks.used_symbols) {
        Function* callee = file_.getFunction(name);
        if (symbols_.contains(callee) && callee->isDeclaration() && !is_system_symbol(name))
          listed.insert(callee);
      }
    }
    for (llvm::GlobalValue* symbol : listed) {
      addresses.push_back(symbol);
      facts_.addresses.push_back(copy_of(*symbol).getName().str());
    }
    for (const auto& [key, target] : targets_) {
      if (chosen_.exports && !key.empty() && listed.contains(target))
        index_.push_back({key, copy_of(*target).getName().str()});
    }
  }

  llvm::GlobalValue& copy_of(const llvm::GlobalValue& symbol) {
    return *cast<llvm::GlobalValue>(copies_[&symbol]);
  }

  Module& file_;
  file_facts& file_facts_;
  const options& chosen_;
  std::unique_ptr<Module> unit_ = module_like(file_, file_.getSourceFileName());
  unit_facts facts_;
  layout_copier layouts_{file_facts_, facts_.layouts};
  symbol_set symbols_;
  std::vector<std::pair<std::string, llvm::GlobalValue*>> targets_;  // with their keys
  std::vector<GlobalVariable*> proved_;
  llvm::ValueToValueMapTy copies_;
  std::vector<index_entry> index_;
};

}  // namespace

made_unit make_unit(Module& file, file_facts& facts, std::span<const site_to_link> sites,
                    const options& chosen) {
  return unit_maker(file, facts, chosen).make(sites);
}

}  // namespace ufunc::tool
