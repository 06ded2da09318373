// An allocation that arrays and their views share.
#pragma once

#include <ufunc/detail/abi.hpp>

#include <cstddef>
#include <memory>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// The runtime derives from this to remember which streams last used an allocation on the GPU.
class storage {
 public:
  storage() = default;
  storage(const storage&) = delete;
  storage& operator=(const storage&) = delete;
  virtual ~storage() = default;

  // The user has taken the address, and may now come back with a bare pointer. `self` owns this object.
  virtual void expose(const std::shared_ptr<storage>& /*self*/) {}

  std::byte* data = nullptr;
  std::size_t bytes = 0;      // if it is known
  bool from_runtime = false;  // whether backend::allocate made it, rather than the host or another library
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
