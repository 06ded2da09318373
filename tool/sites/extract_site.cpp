// See extract_site.hpp.
#include "extract_site.hpp"

#include "../ir/copy_symbols.hpp"
#include "../ir/header_functions.hpp"
#include "../ir/restore_pointers.hpp"
#include "site_module.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/DebugInfo.h>

namespace ufunc::tool {
namespace {

StringRef features_of(const Function& function) {
  return function.getFnAttribute("target-features").getValueAsString();
}

bool depends_on_owner_counts(const llvm::GlobalValue* symbol) {
  const std::string name = untagged(symbol->getName());
  const bool is_shared_pointer =
      StringRef(name).contains("shared_ptr") || StringRef(name).contains("weak_ptr");
  const bool is_constructor = name.ends_with("C2Ev") || name.ends_with("C2El");
  return (isa<Function>(symbol) && is_owner_count(*cast<Function>(symbol)) && is_constructor) ||
         (is_shared_pointer && (name.ends_with("E9use_countEv") || name.ends_with("E6uniqueEv")));
}

bool is_frozen(const llvm::GlobalValue* symbol) {
  return isa<Function>(symbol) && cast<Function>(symbol)->hasFnAttribute(frozen_attribute);
}

class site_extractor {
 public:
  site_extractor(const found_site& site, file_facts& file, call_target_finder& finder,
                 llvm::ValueToValueMapTy& copies)
      : site_(site),
        file_(file),
        finder_(finder),
        program_(*site.runs.front()->getParent()),
        facts_(site.facts),
        copies_(copies) {}

  std::unique_ptr<Module> extract() {
    std::unique_ptr<Module> copy = module_like(program_, "site");
    facts_.cpu_features = features_of(*site_.runs.front());

    const symbol_set symbols = reached(has_known_definition);
    copy_symbols(symbols, has_known_definition, *copy, copies_);
    note_calls();
    note_symbols(symbols);
    answer_array_questions(*copy);
    for (const auto [index, run] : llvm::enumerate(site_.runs))
      add_entry(*cast<Function>(copies_[run]), index);
    note_files(*copy);
    attach_facts(*copy, facts_);
    return copy;
  }

  const site_facts& facts() const { return facts_; }

 private:
  symbol_set reached(symbol_test is_open) {
    symbol_set symbols(site_.runs.begin(), site_.runs.end());
    for (std::size_t done = 0; done < symbols.size();) {
      add_symbols_reached(symbols, done, is_open);
      for (const std::size_t end = symbols.size(); done < end; ++done) {
        auto* function = dyn_cast<Function>(symbols[done]);
        if (function != nullptr && is_open(*function)) add_call_targets(*function, symbols);
      }
    }
    return symbols;
  }

  void add_call_targets(Function& function, symbol_set& symbols) {
    for (CallBase* call : calls_to_guess(function)) {
      if (!targets_.contains(call)) targets_[call] = finder_.targets_of(*call);
      for (const call_target& target : targets_[call].targets) {
        symbols.insert(program_.getFunction(target.function));
        if (!target.table.empty()) symbols.insert(program_.getNamedGlobal(target.table));
      }
    }
  }

  void note_calls() {
    for (const auto& [call, targets] : targets_) {
      cast<CallBase>(copies_[call])
          ->addFnAttr(llvm::Attribute::get(call->getContext(), targets_attribute,
                                           std::to_string(facts_.indirect_calls.size())));
      facts_.indirect_calls.push_back(targets);
    }
  }

  void note_symbols(const symbol_set& symbols) {
    const symbol_set unfrozen =
        llvm::none_of(symbols, is_frozen) ? symbols : reached([&](const llvm::GlobalValue& symbol) {
          return has_known_definition(symbol) && !is_frozen(&symbol);
        });
    // A virtual table has methods that the site never calls.
    facts_.counts_owners =
        llvm::any_of(symbols, depends_on_owner_counts) &&
        llvm::any_of(reached([](const llvm::GlobalValue& symbol) {
                       return has_known_definition(symbol) && !symbol.getName().starts_with("_ZTV");
                     }),
                     depends_on_owner_counts);
    keeps_promises_ = !may_read_frozen_results(symbols, unfrozen);
    layouts_.add(site_.state_layout);
    for (llvm::GlobalValue* symbol : symbols) {
      if (auto* variable = dyn_cast<GlobalVariable>(symbol);
          variable != nullptr && !has_known_definition(*variable)) {
        facts_.globals.push_back({variable->getName().str(), layouts_.add(file_.layout_of(*variable)),
                                  keeps_promises_ && !unfrozen.contains(variable),
                                  file_.is_others(*variable)});
      }
      const auto* original = dyn_cast<Function>(symbol);
      if (original == nullptr || !has_known_definition(*original)) continue;
      auto& made = *cast<Function>(copies_[original]);
      made.addFnAttr(symbol_attribute, original->getName());
      if (!original->isDeclarationForLinker()) made.addFnAttr(defined_attribute);
      if (original->hasFnAttribute(llvm::Attribute::AlwaysInline)) made.addFnAttr(must_inline_attribute);
      if (!features_of(*original).empty() && features_of(*original) != facts_.cpu_features)
        made.addFnAttr(other_target_attribute);
      facts_.is_reproducible |= made.hasFnAttribute(reproducible_attribute);
      facts_.leaves_spans |= is_users_span_data(made);
    }
    for (object_layout& layout : facts_.layouts) layout.is_promised &= keeps_promises_;
  }

  // A promise does not cover what another function reads through a pointer that the frozen one has returned,
  // and after inlining the two cannot be told apart.
  bool may_read_frozen_results(const symbol_set& symbols, const symbol_set& unfrozen) {
    const auto applies_function = [](const llvm::GlobalValue* symbol) {
      return in_headers::applied.matches(symbol->getName());
    };
    // A constructor or a conversion operator is such a function too.
    const auto converts_by_call = [](llvm::GlobalValue* symbol) {
      return in_headers::convert.matches(symbol->getName()) &&
             llvm::any_of(all_of_kind<CallBase>(*cast<Function>(symbol)),
                          [](const CallBase* call) { return !isa<llvm::IntrinsicInst>(call); });
    };
    if (facts_.kind == detail::family::map && llvm::count_if(symbols, applies_function) == 1 &&
        llvm::none_of(unfrozen, converts_by_call))
      return false;
    const auto returns_pointer = [&](llvm::GlobalValue* symbol) {
      return is_frozen(symbol) && file_.returns_pointer(*cast<Function>(symbol));
    };
    const auto makes_pointer = [](llvm::GlobalValue* symbol) {
      return isa<Function>(symbol) && !llvm::all_of(all_of_kind<llvm::IntToPtrInst>(*cast<Function>(symbol)),
                                                    is_made_by_calling_convention);
    };
    return llvm::any_of(symbols, returns_pointer) || llvm::any_of(unfrozen, makes_pointer);
  }

  bool is_users_span_data(const Function& function) {
    const std::string name = untagged(function.getName());
    const bool is_of_span = name.starts_with("_ZNKSt4span") || name.starts_with("_ZNKSt3__14span") ||
                            StringRef(name).contains("5ufunc6detail");
    return is_of_span && name.ends_with("4dataEv") &&
           llvm::any_of(function.users(), [&](const llvm::User* user) {
             const auto* call = dyn_cast<CallBase>(user);
             return call != nullptr && call->getDebugLoc() &&
                    !file_.is_library(call->getDebugLoc()->getFilename());
           });
  }

  // A site is always inside a function, and a host copy is the same for the whole of a call.
  static void answer_array_questions(Module& copy) {
    for (Function& function : copy) {
      if (in_headers::host_copy_of.matches(function.getName())) function.setOnlyReadsMemory();
      if (!in_headers::is_inside_function.matches(function.getName())) continue;
      function.setLinkage(Function::InternalLinkage);
      ir_builder b(BasicBlock::Create(copy.getContext(), "", &function));
      b.CreateRet(b.getTrue());
    }
  }

  void add_entry(Function& run, std::size_t index) {
    const std::size_t slot_count = facts_.bodies[index].slots.size();
    ir_builder b(run.getContext());
    const std::vector<Type*> parameters(slot_count + 1, b.getPtrTy());
    Function* entry =
        Function::Create(llvm::FunctionType::get(b.getInt1Ty(), parameters, false), Function::ExternalLinkage,
                         "body" + std::to_string(index), run.getParent());
    entry->getArg(0)->setName("state");
    entry->addDereferenceableParamAttr(0, facts_.layouts.front().bytes);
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
  }

  void note_files(Module& copy) {
    for (const std::string& name : source_files_of(copy)) {
      if (file_.is_library(name)) facts_.library_files.push_back(name);
      if (file_.is_imported(name)) facts_.imported_files.push_back(name);
    }
  }

  const found_site& site_;
  file_facts& file_;
  call_target_finder& finder_;
  Module& program_;
  site_facts facts_;
  llvm::ValueToValueMapTy& copies_;
  llvm::MapVector<CallBase*, call_targets> targets_;
  layout_copier layouts_{file_, facts_.layouts};
  bool keeps_promises_ = true;
};

}  // namespace

// A weak definition may lose to another at link time, so it is not known.
bool has_known_definition(const llvm::GlobalValue& symbol) {
  if (symbol.isDeclaration() || llvm::GlobalValue::isInterposableLinkage(symbol.getLinkage())) return false;
  // A ufunc call inside the function is a site of its own, and stays in the file.
  if (is_ufunc_call(symbol.getName())) return false;
  if (in_headers::is_inside_function.matches(symbol.getName()) ||
      in_headers::host_copy_of.matches(symbol.getName()))
    return false;
  const auto* variable = dyn_cast<GlobalVariable>(&symbol);
  return variable != nullptr ? variable->isConstant() && !variable->isThreadLocal()
                             : !isa<llvm::GlobalIFunc>(symbol);
}

std::unique_ptr<Module> extract_site(const found_site& site, file_facts& file, call_target_finder& finder,
                                     llvm::ValueToValueMapTy& copies, site_facts* found_facts) {
  site_extractor extractor(site, file, finder, copies);
  std::unique_ptr<Module> module = extractor.extract();
  if (found_facts != nullptr) *found_facts = extractor.facts();
  return module;
}

}  // namespace ufunc::tool
