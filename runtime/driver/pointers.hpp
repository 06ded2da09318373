// What kind of memory a raw pointer leads to.
#pragma once

#include <ufunc/detail/seams/plan.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

struct pointer_facts {
  int ordinal = on_host;                // of the GPU that holds it; managed memory counts as a GPU's
  std::byte* address_on_gpu = nullptr;  // of pinned host memory
  std::size_t pinned_bytes = 0;         // from the pointer on
  bool is_managed = false;
  std::uintptr_t allocation = 0;  // the start of the GPU's allocation that holds it
  std::size_t allocation_bytes = 0;

  bool is_pinned(std::size_t bytes) const { return address_on_gpu != nullptr && bytes <= pinned_bytes; }
};

// Never loads the driver: if nobody has, all memory is the host's.
pointer_facts classify_pointer(const void* pointer) noexcept;

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
