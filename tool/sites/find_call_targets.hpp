// Works out which of a file's functions a call through a pointer may reach. A kernel chooses among them by
// their host addresses, and leaves an element that meets any other to the CPU, so this need only be a good
// guess.
#pragma once

#include "../ir/ir.hpp"
#include "site_facts.hpp"

namespace ufunc::tool {

class call_target_finder {
 public:
  // Reads the class of each virtual call from Clang's type tests, and takes those out of the file.
  explicit call_target_finder(Module& file);

  call_targets targets_of(CallBase& call);

 private:
  call_targets overriders(llvm::Metadata* class_id, std::int64_t slot_offset, const CallBase& call) const;
  void list_functions();

  Module& file_;
  llvm::DenseMap<const Value*, llvm::Metadata*> class_of_table_pointer_;
  bool has_listed_ = false;
  std::vector<Function*> pointed_to_;  // by something other than a virtual table
  std::vector<Function*> only_virtual_;
};

}  // namespace ufunc::tool
