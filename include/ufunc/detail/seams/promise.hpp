// Where the runtime keeps the GPU's copies of what a frozen function reads.
#pragma once

#include <ufunc/detail/abi.hpp>

#include <atomic>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// It lives as long as the ufunc or any copy of it.
struct promise {
  // The runtime derives from this.
  class copies {
   public:
    copies() = default;
    copies(const copies&) = delete;
    copies& operator=(const copies&) = delete;
    virtual ~copies() = default;
  };

  promise() = default;
  promise(const promise&) = delete;
  promise& operator=(const promise&) = delete;
  ~promise() { delete kept.load(std::memory_order_acquire); }

  std::atomic<copies*> kept{nullptr};  // set once, by the first call that needs it
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
