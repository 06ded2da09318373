// Each symbol of a unit stands for one thing in the program, and the symbols that stand for the same thing
// share one *original*: the definition if there is one, and else the first declaration that was met. The
// merged module has a copy of each original that the sites reach.
#include "merge_units.hpp"

#include "../ir/copy_symbols.hpp"
#include "../ir/symbol_names.hpp"
#include "../ir/system_symbols.hpp"
#include "../sites/extract_site.hpp"
#include "../sites/find_call_targets.hpp"
#include "../sites/site_module.hpp"

#include <fmt/format.h>
#include <llvm/ADT/MapVector.h>

namespace ufunc::tool {
namespace {

using llvm::GlobalValue;

// A kernel holds the code of every guess. Where a type is as common as this, a call through a pointer is
// guessed to reach only the functions whose addresses the site's own file, or code that it calls, takes.
constexpr std::size_t most_pointer_targets = 64;

// Files that are compiled apart may give one object different types, as code that came from Fortran does.
void forget_types_of_accesses(Module& module) {
  for (Instruction* instruction : all_of_kind<Instruction>(module)) {
    instruction->setMetadata(llvm::LLVMContext::MD_tbaa, nullptr);
    instruction->setMetadata(llvm::LLVMContext::MD_tbaa_struct, nullptr);
  }
}

class unit_merger {
 public:
  unit_merger(const program_unit& home, const program_units& program, llvm::LLVMContext& context)
      : home_(home), program_(program), context_(context) {}

  merged_code merge() {
    Module& home = *open(home_).module;
    merged_.home = open(home_).facts;
    merged_.module = module_like(home, home.getSourceFileName());
    // The file has been compiled on the belief that its own definitions are the program's.
    for (GlobalValue& symbol : home.global_values()) {
      if (!symbol.isDeclarationForLinker() && !symbol.hasLocalLinkage())
        by_name_[scoped_name(symbol)] = &symbol;
    }
    for (const waiting_site& site : merged_.home.sites) {
      for (const std::string& run : site.runs) reach(*home.getFunction(run));
    }
    for (std::size_t next = 0; next < originals_.size(); ++next) visit(*originals_[next]);
    copy_originals();
    for (const auto& [unit, opened] : opened_) add_facts(*unit, *opened);
    for (const waiting_site& site : merged_.home.sites) {
      found_site& found = merged_.sites.emplace_back();
      found.facts = site.facts;
      found.state_layout = site.state_layout;
      for (const std::string& run : site.runs)
        found.runs.push_back(cast<Function>(copies_[home.getFunction(run)]));
    }
    copies_.clear();
    return std::move(merged_);
  }

 private:
  opened_unit& open(const program_unit& unit) {
    std::unique_ptr<opened_unit>& opened = opened_[&unit];
    if (opened == nullptr) {
      opened = std::make_unique<opened_unit>(open_unit(*unit.stored, context_));
      unit_of_[opened->module.get()] = &unit;
      if (&unit != &home_) forget_types_of_accesses(*opened->module);
    }
    return *opened;
  }

  GlobalValue& open(const indexed_symbol& symbol) {
    return *open(*symbol.unit).module->getNamedValue(symbol.name);
  }
  const program_unit& unit_of(const GlobalValue& symbol) const { return *unit_of_.at(symbol.getParent()); }

  // It counts from 1, and does not depend on the program's other units.
  std::ptrdiff_t place_of(const program_unit& unit) const {
    return opened_.find(&unit) - opened_.begin() + 1;
  }

  // The scope is 0 for a name that all binaries share.
  std::pair<std::size_t, StringRef> scoped_name(const GlobalValue& symbol) const {
    const program_unit& user = unit_of(symbol);
    const bool is_shared = program_.is_shared(symbol.getName(), user) ||
                           (symbol.isDeclaration() && is_system_symbol(symbol.getName()) &&
                            !program_.definition_of(symbol.getName(), user));
    return {is_shared ? 0 : user.binary_index + 1, symbol.getName()};
  }

  GlobalValue& original_of(GlobalValue& symbol) {
    if (symbol.hasLocalLinkage()) return symbol;
    const program_unit& user = unit_of(symbol);
    const auto name = scoped_name(symbol);
    if (symbol.isDeclarationForLinker() && !by_name_.contains(name)) {
      const auto definition = program_.definition_of(symbol.getName(), user);
      if (definition && !open(*definition).isDeclaration()) {
        GlobalValue& original = original_of(open(*definition));
        return *(by_name_[name] = &original);
      }
    }
    GlobalValue& known = *by_name_.try_emplace(name, &symbol).first->second;
    const bool is_inline = !symbol.isDeclaration() && !symbol.hasExternalLinkage();
    if (is_inline && isa<Function>(symbol) && known.isDeclaration()) return symbol;
    // A library's function may have been overridden by another of its name.
    if (!symbol.isDeclaration() && !is_inline && !program_.keeps_own_definition(symbol.getName(), user))
      in_doubt_.insert(&known);
    return known;
  }

  GlobalValue& reach(GlobalValue& symbol) {
    if (GlobalValue* known = original_of_.lookup(&symbol)) return *known;
    GlobalValue& original = original_of(symbol);
    original_of_[&symbol] = original_of_[&original] = &original;
    originals_.insert(&original);
    return original;
  }

  void visit(GlobalValue& original) {
    if (!has_known_definition(original)) return;
    symbol_set used;
    used.insert(&original);
    add_symbols_reached(used, 0, [&](const GlobalValue& symbol) { return &symbol == &original; });
    for (GlobalValue* symbol : used) reach(*symbol);
    if (auto* function = dyn_cast<Function>(&original)) {
      for (const CallBase* call : calls_to_guess(*function)) add_guesses(*call);
    }
  }

  void add_guesses(const CallBase& call) {
    const llvm::Metadata* class_id = virtual_slot_of(call).first;
    const std::string key = class_id != nullptr ? class_key(*class_id) : pointer_key(*call.getFunctionType());
    if (!guessed_.insert(class_id != nullptr ? static_cast<const void*>(class_id) : call.getFunctionType())
             .second)
      return;
    const std::span<const indexed_symbol> exported = program_.with_key(key);
    if (class_id != nullptr || exported.size() <= most_pointer_targets) {
      for (const indexed_symbol& next : exported) add_guess(open(next));
    }
    for (const program_unit* unit : {&home_, &unit_of(*call.getFunction())}) {
      Module& module = *open(*unit).module;
      for (GlobalVariable& table : module.globals()) {
        if (llvm::any_of(class_labels_of(table),
                         [&](const llvm::MDNode* next) { return next->getOperand(1) == class_id; }))
          add_guess(table);
      }
    }
    for (const std::string& name : merged_.home.addresses) {
      Function* function = open(home_).module->getFunction(name);
      if (class_id == nullptr && function != nullptr && function->getFunctionType() == call.getFunctionType())
        add_guess(*function);
    }
  }

  void add_guess(GlobalValue& symbol) {
    GlobalValue& original = reach(symbol);
    if (isa<Function>(original)) pointed_to_.insert(&original);
  }

  void copy_originals() {
    Module& module = *merged_.module;
    for (GlobalValue* original : originals_) {
      const program_unit& unit = unit_of(*original);
      const bool is_renamed = (original->hasLocalLinkage() && &unit != &home_) ||
                              module.getNamedValue(original->getName()) != nullptr;
      GlobalValue* copy = declare_copy(*original, module);
      if (is_renamed)
        copy->setName(fmt::format("{}{}{}", original->getName().str(), renaming_mark, place_of(unit)));
      copies_[original] = copy;
    }
    for (const auto& [symbol, original] : original_of_) {
      copies_[symbol] = copies_.lookup(original);
      if (&unit_of(*symbol) == &home_) merged_.named_at_home.insert(copies_[symbol]->getName());
    }
    for (GlobalValue* original : originals_) {
      if (!has_known_definition(*original) || (in_doubt_.contains(original) && &unit_of(*original) != &home_))
        continue;
      define_copy(*original, copies_);
      auto* copy = cast<GlobalValue>(copies_[original]);
      if (original->hasAvailableExternallyLinkage()) copy->setLinkage(original->getLinkage());
      if (!isa<Function>(copy) || &unit_of(*original) == &home_) continue;
      cast<Function>(copy)->addFnAttr(imported_attribute);
      merged_.imports.insert(copy->getName());
      if (original->hasExternalLinkage() && program_.is_shared(original->getName(), unit_of(*original)))
        merged_.shared_functions.emplace_back(original->getName(), place_of(unit_of(*original)) - 1);
    }
    // The code that takes these addresses may not be here.
    for (GlobalValue* function : pointed_to_) {
      new GlobalVariable(module, function->getType(), true, GlobalVariable::InternalLinkage,
                         cast<Constant>(copies_[function]), "ufunc.guess");
    }
  }

  void add_facts(const program_unit& unit, const opened_unit& opened) {
    const auto merged_name = [&](const std::string& name) {
      const Value* copy = copies_.lookup(opened.module->getNamedValue(name));
      return copy != nullptr ? copy->getName() : "";
    };
    const auto first_layout = static_cast<int>(merged_.layouts.size());
    for (const object_layout& layout : opened.facts.layouts) {
      for (pointer_field& field : merged_.layouts.emplace_back(layout).pointers)
        field.target += field.target != no_layout ? first_layout : 0;
    }
    for (const global_facts& global : opened.facts.globals) {
      if (global.layout != no_layout && originals_.contains(opened.module->getNamedValue(global.symbol)))
        merged_.global_layouts[merged_name(global.symbol)] = first_layout + global.layout;
    }
    for (const auto [entry, name] : llvm::enumerate(opened.facts.addresses)) {
      merged_.addresses.try_emplace(
          merged_name(name),
          table_entry{static_cast<std::uint32_t>(merged_.units.size()), static_cast<std::uint32_t>(entry)});
    }
    merged_.units.push_back(&unit);
    for (const std::string& name : opened.facts.pointer_returners)
      merged_.pointer_returners.insert(merged_name(name));
    merged_.library_files.insert(opened.facts.library_files.begin(), opened.facts.library_files.end());
    if (&unit != &home_ && !unit.is_users_own) return;
    for (const std::string& name : source_files_of(*opened.module)) merged_.own_files.insert(name);
  }

  const program_unit& home_;
  const program_units& program_;
  llvm::LLVMContext& context_;
  llvm::MapVector<const program_unit*, std::unique_ptr<opened_unit>> opened_;
  llvm::DenseMap<const Module*, const program_unit*> unit_of_;
  std::map<std::pair<std::size_t, StringRef>, GlobalValue*> by_name_;
  llvm::DenseMap<GlobalValue*, GlobalValue*> original_of_;
  symbol_set originals_;
  symbol_set pointed_to_;
  llvm::SmallPtrSet<const GlobalValue*, 4> in_doubt_;
  llvm::SmallPtrSet<const void*, 16> guessed_;  // classes and function types
  llvm::ValueToValueMapTy copies_;
  merged_code merged_;
};

}  // namespace

merged_code merge_units(const program_unit& home, const program_units& program, llvm::LLVMContext& context) {
  return unit_merger(home, program, context).merge();
}

}  // namespace ufunc::tool
