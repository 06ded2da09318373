// What a site's code does beyond giving its results, as far as threads and repeated runs are concerned.
#pragma once

#include "../pointers/pointer_flow.hpp"

#include <llvm/ADT/SetVector.h>

namespace ufunc::tool::cpu {

// Whether the module names a variable of the program's that could be written.
bool has_writable_globals(const Module& module);

// What two elements might write at once, itself or through its pointers. A write that is atomic, that a lock
// or a static's guard protects, or that the process does not survive, is no such write.
struct shared_writes {
  llvm::SmallSetVector<const GlobalVariable*, 4> globals;
  // Only a library's writes count here. Users who write through a capture themselves keep their elements
  // apart.
  bool has_captures = false;

  bool empty() const { return globals.empty() && !has_captures; }
};

class effects {
 public:
  // The module must be optimised.
  effects(const site_facts& facts, llvm::ArrayRef<Function*> entries);

  // Whether running the instruction twice could differ from running it once. A defined callee is not looked
  // into, and the element's own allocations do not count.
  bool has_effect(Instruction& instruction);

  shared_writes writes_of(Function& entry);

 private:
  bool is_in_imported_code(const Instruction& instruction) const;
  void note_write(Instruction& instruction, Value* address, shared_writes& written);

  const site_facts& facts_;
  pointer_flow flow_;
};

// The blocks from which the function can neither return nor throw.
block_set aborting_blocks(Function& function);

}  // namespace ufunc::tool::cpu
