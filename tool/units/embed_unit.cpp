// See embed_unit.hpp.
#include "embed_unit.hpp"

#include "../ir/constant_writer.hpp"

#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace ufunc::tool {
namespace {

// This is a detail::tables_note. The linker keeps one for the whole binary, and defines the two symbols.
constexpr const char* tables_note_assembly = R"(
.pushsection .note.ufunc,"aGR",@note,ufunc.note,comdat
.balign 4
.long 6, 8, 1
.ascii "ufunc\0\0\0"
.hidden __start_ufunc_tables, __stop_ufunc_tables
.long __start_ufunc_tables - .
.long __stop_ufunc_tables - .
.popsection
)";

}  // namespace

detail::unit_id embed_unit(Module& file, const made_unit& unit) {
  Constant* bytes = llvm::ConstantDataArray::getString(file.getContext(), unit.bytes, false);
  auto* stored =
      new GlobalVariable(file, bytes->getType(), true, GlobalVariable::PrivateLinkage, bytes, "ufunc.unit");
  stored->setSection(units_section);
  stored->setAlignment(llvm::Align(1));

  constant_writer writer(file, sizeof(detail::address_table) + unit.addresses.size() * sizeof(void*));
  writer.next_item();
  writer.set_bytes(UFUNC_FIELD(address_table, id), unit.id);
  writer.set(UFUNC_FIELD(address_table, count), std::uint64_t{unit.addresses.size()});
  for (const auto [index, address] : llvm::enumerate(unit.addresses))
    writer.set(sizeof(detail::address_table) + index * sizeof(void*), address);
  GlobalVariable* table = writer.finish_writable();
  table->setSection("ufunc_tables");

  llvm::appendToUsed(file, {stored, table});
  file.appendModuleInlineAsm(tables_note_assembly);
  return unit.id;
}

Value* choose_record(ir_builder& b, detail::unit_id id, std::size_t site_index, Constant* earlier) {
  Module& file = *b.GetInsertBlock()->getModule();
  auto* linked = new GlobalVariable(file, b.getInt8Ty(), false, GlobalVariable::ExternalWeakLinkage, nullptr,
                                    linked_site_symbol(id, site_index));
  linked->setVisibility(GlobalVariable::HiddenVisibility);
  llvm::CallInst* chosen =
      b.CreateCall(file.getOrInsertFunction("ufunc_choose_record", b.getPtrTy(), b.getPtrTy(), b.getPtrTy()),
                   {linked, earlier});
  chosen->setDoesNotThrow();
  return chosen;
}

}  // namespace ufunc::tool
