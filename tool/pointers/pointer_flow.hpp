// Works out where each pointer of an optimised site may lead, ignoring the order of the instructions.
//
// For `[&v](int i) { return v[i]; }` the state holds a reference, so a load from it gives the object 'v'; a
// load at the start of that gives the table of its items; and the index moves that pointer by any multiple of
// an item. The answers only choose how an access is translated. One that is not sure is checked when the
// kernel runs.
#pragma once

#include "host_pointers.hpp"

#include <llvm/ADT/SetVector.h>

namespace ufunc::tool {

// (ptr layout, i64 item_bytes) gives the data of a ufunc::array.
inline constexpr llvm::StringLiteral array_data_marker = "ufunc.array_data";

class pointer_flow {
 public:
  // Constant expressions over globals must have been made instructions. The spans whose operands are in
  // `unstaged` are taken to have the host's addresses.
  pointer_flow(const site_facts& facts, llvm::ArrayRef<Function*> entries, std::uint32_t unstaged);

  // The definitions that the entries can reach, entries first.
  llvm::ArrayRef<Function*> functions() const { return functions_.getArrayRef(); }
  region_table& regions() { return regions_; }
  target_set targets_of(Value* value);
  // The functions that an indirect call can reach, or nothing if it may reach others.
  std::optional<std::vector<Function*>> callees_of(CallBase& call);
  bool holds_addresses(int constant) { return !host_.in_constant(constant).empty(); }
  // A bit for each span operand whose address is returned, or compared with one of the host's.
  std::uint32_t observed_spans();

 private:
  // What a value or a piece of a local may hold.
  struct cell {
    target_set targets;
    int changes = 0;
  };

  void add_slots(Function& entry, const site_body& body, std::uint32_t unstaged);
  void settle();
  void merge(cell& into, const target_set& more, bool widens = false);
  target_set word_at(const target& place, const Instruction& load, bool is_pointer);
  target_set loaded_by(Instruction& load, Type* type);
  void store_to(const target_set& places, std::int64_t bytes, const target_set& values);
  void visit(Instruction& instruction);
  void visit_step(llvm::GetElementPtrInst& step);
  void visit_arithmetic(Instruction& instruction);
  void visit_call(CallBase& call);
  void visit_copy(llvm::MemTransferInst& copy);

  region_table regions_;
  host_pointers host_{regions_};
  llvm::SetVector<Function*> functions_;
  llvm::DenseMap<Value*, cell> values_;
  llvm::DenseMap<Function*, cell> returned_;
  std::map<int, std::map<std::int64_t, cell>> contents_;  // of the element's own regions, by offset
  std::map<int, unsigned> operand_of_items_;
  std::vector<int> outputs_;
  std::uint32_t written_spans_ = 0;
  llvm::SmallPtrSet<const BasicBlock*, 16> loop_heads_;
  bool changed_ = true;
};

}  // namespace ufunc::tool
