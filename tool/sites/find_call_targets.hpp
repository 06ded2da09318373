// Works out which of a file's functions a call through a pointer may reach. A kernel chooses among them by
// their host addresses, and leaves an element that meets any other to the CPU, so this need only be a good
// guess.
#pragma once

#include "../facts/site_facts.hpp"
#include "../ir/ir.hpp"

namespace ufunc::tool {

struct address_uses {
  bool in_virtual_table = false;
  bool elsewhere = false;
};

address_uses address_uses_of(const Function& function);

// Its calls through pointers, but for those that no kernel makes: the ones on the way to a throw, and those
// by which a shared_ptr's last owner frees it.
std::vector<CallBase*> calls_to_guess(Function& function);

// The class of a labelled virtual call, and its slot's offset from the address point. Else null.
std::pair<llvm::Metadata*, std::int64_t> virtual_slot_of(const CallBase& call);

class call_target_finder {
 public:
  // Labels each virtual call with the class that Clang's type tests give, and takes those out of the file.
  explicit call_target_finder(Module& file);

  call_targets targets_of(CallBase& call);

 private:
  call_targets overriders(llvm::Metadata* class_id, std::int64_t slot_offset, const CallBase& call) const;
  void list_functions();

  Module& file_;
  bool has_listed_ = false;
  std::vector<Function*> pointed_to_;  // by something other than a virtual table
  std::vector<Function*> only_virtual_;
};

}  // namespace ufunc::tool
