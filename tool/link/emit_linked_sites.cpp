// See emit_linked_sites.hpp.
#include "emit_linked_sites.hpp"

#include "../ir/aggregates.hpp"
#include "../ir/constant_writer.hpp"
#include "../ir/copy_symbols.hpp"
#include "../ir/system_symbols.hpp"
#include "../records/emit_records.hpp"
#include "../sites/site_module.hpp"

#include <fmt/format.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Linker/Linker.h>

namespace ufunc::tool {
namespace {

void add_block_code(Module& object, const built_blocks& blocks) {
  std::unique_ptr<Module> code = from_bitcode(blocks.bitcode, object.getContext());
  const auto set_linkage = [&](Module& module, Function::LinkageTypes linkage) {
    for (const auto& of_body : blocks.bodies) {
      for (const built_block& block : of_body) {
        for (const std::string& symbol : {block.symbol, block.shared_symbol, block.rows_symbol}) {
          if (!symbol.empty()) module.getFunction(symbol)->setLinkage(linkage);
        }
      }
    }
  };
  set_linkage(*code, Function::ExternalLinkage);
  if (llvm::Linker::linkModules(object, std::move(code)))
    throw std::runtime_error("a site's blocks cannot be joined to the others; this is a bug in ufunc");
  set_linkage(object, Function::InternalLinkage);
}

// Leaves only initialisers to use the symbol. Code loads its address from a variable.
void load_address_in_code(llvm::GlobalValue& symbol) {
  llvm::convertUsersOfConstantsToInstructions({&symbol});
  GlobalVariable* slot = nullptr;
  llvm::DenseMap<Function*, Value*> loads;
  for (llvm::Use& use : llvm::make_early_inc_range(symbol.uses())) {
    auto* user = dyn_cast<Instruction>(use.getUser());
    if (user == nullptr) continue;
    if (slot == nullptr) {
      slot = new GlobalVariable(*symbol.getParent(), symbol.getType(), false, GlobalVariable::PrivateLinkage,
                                &symbol, "ufunc.address");
    }
    Value*& loaded = loads[user->getFunction()];
    if (loaded == nullptr) {
      ir_builder b(&*user->getFunction()->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      llvm::LoadInst* load = b.CreateLoad(symbol.getType(), slot);
      load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(b.getContext(), {}));
      loaded = load;
    }
    use.set(loaded);
  }
}

// Takes out each use of a symbol that a table has, and lists the words to which the runtime must add it.
std::pair<Constant*, std::uint32_t> emit_patches(Module& object, const merged_code& merged) {
  symbol_set bound;
  for (llvm::GlobalValue& symbol : object.global_values()) {
    const bool is_system = is_system_symbol(symbol.getName());
    if (!symbol.isDeclaration() || (is_system && isa<Function>(symbol))) continue;
    if (merged.addresses.contains(symbol.getName())) {
      bound.insert(&symbol);
    } else if (!is_system) {
      if (llvm::any_of(symbol.users(),
                       [&](const llvm::User* user) { return callee_name(user) == symbol.getName(); }))
        throw std::runtime_error("linked code calls " + symbol.getName().str() +
                                 " by name; this is a bug in ufunc");
      // Only a class's table that is defined elsewhere names it, and that may be all that can.
      symbol.setLinkage(llvm::GlobalValue::ExternalWeakLinkage);
    }
  }
  for (llvm::GlobalValue* symbol : bound) load_address_in_code(*symbol);
  constant_writer writer(object, sizeof(detail::address_patch));
  std::uint32_t count = 0;
  ir_builder b(object.getContext());
  for (GlobalVariable& holder : object.globals()) {
    if (!holder.hasInitializer() || !holder.getInitializer()->needsRelocation()) continue;
    const auto patch = [&](Constant& scalar, std::uint64_t offset) {
      llvm::GlobalObject* symbol = address_in(scalar, object.getDataLayout()).first;
      if (!bound.contains(symbol)) return;
      holder.setConstant(false);
      holder.setUnnamedAddr(GlobalVariable::UnnamedAddr::None);
      const table_entry place = merged.addresses.at(symbol->getName());
      writer.next_item();
      writer.set(UFUNC_FIELD(address_patch, place), cast<Constant>(byte_offset(b, &holder, offset)));
      writer.set(UFUNC_FIELD(address_patch, unit), place.unit);
      writer.set(UFUNC_FIELD(address_patch, entry), place.entry);
      ++count;
    };
    for_each_scalar(*holder.getInitializer(), 0, object.getDataLayout(), patch);
  }
  Constant* patches = writer.finish();
  for (llvm::GlobalValue* symbol : bound) {
    symbol->replaceAllUsesWith(Constant::getNullValue(symbol->getType()));
    symbol->eraseFromParent();
  }
  return {patches, count};
}

Constant* emit_plan(Module& object, const merged_code& merged, const program_units& program) {
  const auto [patches, patch_count] = emit_patches(object, merged);
  constant_writer units(object, sizeof(detail::needed_unit));
  std::map<std::string, Constant*> complaints;
  for (const program_unit* unit : merged.units) {
    const std::string library = unit->binary_index == 0 ? "" : program.binary_of(*unit).library_name();
    if (!complaints.contains(library)) {
      complaints[library] = units.text(
          library.empty()
              ? "the program has lost its tables of exported code; link it without a script that drops them"
              : fmt::format("{} has changed since the program was linked; link it again", library));
    }
    units.next_item();
    units.set_bytes(UFUNC_FIELD(needed_unit, id), unit->stored->id);
    units.set_text(UFUNC_FIELD(needed_unit, library), library);
    units.set(UFUNC_FIELD(needed_unit, complaint), complaints[library]);
  }
  constant_writer functions(object, sizeof(detail::shared_function));
  for (const auto& [name, unit] : merged.shared_functions) {
    functions.next_item();
    functions.set_text(UFUNC_FIELD(shared_function, name), name);
    functions.set(UFUNC_FIELD(shared_function, unit), unit);
  }
  constant_writer writer(object, sizeof(detail::address_plan));
  writer.next_item();
  writer.set(UFUNC_FIELD(address_plan, functions), functions.finish());
  writer.set(UFUNC_FIELD(address_plan, function_count),
             static_cast<std::uint32_t>(merged.shared_functions.size()));
  writer.set(UFUNC_FIELD(address_plan, units), units.finish());
  writer.set(UFUNC_FIELD(address_plan, patches), patches);
  writer.set(UFUNC_FIELD(address_plan, unit_count), static_cast<std::uint32_t>(merged.units.size()));
  writer.set(UFUNC_FIELD(address_plan, patch_count), patch_count);
  return writer.finish_writable();
}

GlobalVariable* add_room_for_record(Module& object, const std::string& name) {
  constant_writer writer(object, sizeof(detail::record));
  writer.next_item();
  GlobalVariable* room = writer.finish_writable();
  if (llvm::GlobalValue* declared = object.getNamedValue(name)) {
    declared->replaceAllUsesWith(room);
    declared->eraseFromParent();
  }
  return room;
}

}  // namespace

std::unique_ptr<Module> emit_linked_sites(const merged_code& merged, const program_units& program,
                                          std::span<const built_site> sites,
                                          std::span<const std::string> symbols,
                                          std::span<const kernel_module> kernels) {
  std::unique_ptr<Module> object = module_like(*merged.module, "ufunc.linked");
  std::vector<GlobalVariable*> earlier_records;
  for (const built_site& site : sites) {
    add_block_code(*object, site.blocks);
    earlier_records.push_back(add_room_for_record(*object, site.earlier_record));
  }
  const std::vector<Constant*> records = emit_records(*object, sites, kernels);
  Constant* plan = emit_plan(*object, merged, program);
  for (const auto [symbol, record, earlier] : llvm::zip(symbols, records, earlier_records)) {
    cast<GlobalVariable>(record)->setConstant(false);
    constant_writer writer(*object, sizeof(detail::linked_site));
    writer.next_item();
    writer.set(UFUNC_FIELD(linked_site, own), record);
    writer.set(UFUNC_FIELD(linked_site, earlier), earlier);
    writer.set(UFUNC_FIELD(linked_site, plan), plan);
    GlobalVariable* linked = writer.finish_writable();
    linked->setName(symbol);
    linked->setLinkage(GlobalVariable::ExternalLinkage);
    linked->setVisibility(GlobalVariable::HiddenVisibility);
  }
  return object;
}

}  // namespace ufunc::tool
