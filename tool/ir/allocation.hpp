// The calls that take memory from the heap, and those that give it back.
#pragma once

#include "ir.hpp"

namespace ufunc::tool {

// The first argument is the size in bytes. C's other allocating functions are made of these.
inline bool is_allocation(const CallBase& call) {
  const StringRef name = callee_name(&call);
  const bool is_new =
      (name.starts_with("_Znwm") || name.starts_with("_Znam")) &&
      llvm::is_contained({"", "St11align_val_t"},
                         name.drop_front(5).take_front(name.drop_front(5).find("RKSt9nothrow_t")));
  return (is_new || name == "malloc") && call.getCalledFunction() != nullptr &&
         call.getCalledFunction()->isDeclaration() && call.arg_size() > 0;
}

inline bool gives_fresh_memory(const CallBase& call) {
  return is_allocation(call) || callee_name(&call) == "calloc";
}

// The first argument is the memory.
inline bool is_release(const CallBase& call) {
  const StringRef name = callee_name(&call);
  StringRef rest = name.drop_front(std::min<std::size_t>(6, name.size()));
  rest.consume_front("m");
  rest.consume_front("St11align_val_t");
  const bool is_delete = (name.starts_with("_ZdlPv") || name.starts_with("_ZdaPv")) &&
                         (rest.empty() || rest == "RKSt9nothrow_t");
  return (is_delete || name == "free") && call.getCalledFunction() != nullptr &&
         call.getCalledFunction()->isDeclaration() && call.arg_size() > 0;
}

}  // namespace ufunc::tool
