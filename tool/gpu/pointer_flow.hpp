// Works out where each pointer of an optimised site may lead. It ignores order and follows integers too, so
// it may find too much but never too little: a pointer that a kernel follows is always one that it was given.
#pragma once

#include "regions.hpp"

#include <llvm/ADT/SetVector.h>

namespace ufunc::tool {

class pointer_flow {
 public:
  // Constant expressions over globals must have been made instructions.
  pointer_flow(region_table& regions, llvm::ArrayRef<Function*> entries, llvm::ArrayRef<site_body> bodies);

  // The definitions that the entries can reach, entries first.
  llvm::ArrayRef<Function*> functions() const { return functions_.getArrayRef(); }
  target_set targets_of(Value* value);
  // Those of an indirect call's targets that could be called so.
  std::vector<Function*> callees_of(CallBase& call);

 private:
  void add_slots(Function& entry, const site_body& body);
  void merge(target_set& into, const target_set& more);
  void flow_into(Value* value, const target_set& more);
  target_set loaded_from(const target_set& addresses, std::int64_t bytes);
  void store_to(const target_set& addresses, std::int64_t bytes, const target_set& values);
  void visit(Instruction& instruction);
  void visit_call(CallBase& call);
  void visit_copy(llvm::MemTransferInst& copy);

  region_table& regions_;
  llvm::SetVector<Function*> functions_;
  llvm::DenseMap<Value*, target_set> targets_;
  llvm::DenseMap<Function*, target_set> returned_;
  bool changed_ = true;
};

}  // namespace ufunc::tool
