// Working memory for a loop. It is on the stack when it is small, so that small calls allocate nothing. The
// limit is low because a call must fit on a thread or fiber with a stack of 64 KiB.
#pragma once

#include <ufunc/detail/abi.hpp>

#include <cstddef>
#include <new>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Elements may ask for up to this alignment; the GPU's allocator gives no more.
inline constexpr std::size_t max_alignment = 256;

class scratch {
 public:
  explicit scratch(std::size_t bytes)
      : data_(bytes <= sizeof near_
                  ? near_
                  : static_cast<std::byte*>(::operator new(bytes, std::align_val_t{max_alignment}))) {}
  scratch(const scratch&) = delete;
  scratch& operator=(const scratch&) = delete;
  ~scratch() {
    if (data_ != near_) ::operator delete(data_, std::align_val_t{max_alignment});
  }

  std::byte* data() const { return data_; }

  // The room to give one of several arrays, so that the next is aligned too.
  static constexpr std::size_t padded(std::size_t bytes) {
    return (bytes + max_alignment - 1) / max_alignment * max_alignment;
  }

 private:
  alignas(max_alignment) std::byte near_[4096];
  std::byte* data_;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
