// New row-major arrays, on the host or a GPU. Their contents are unspecified.
#pragma once

#include <ufunc/detail/layouts/layout.hpp>
#include <ufunc/detail/layouts/scratch.hpp>
#include <ufunc/detail/process/devices.hpp>

#include <sys/mman.h>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

class host_storage final : public storage {
 public:
  explicit host_storage(std::size_t size) : alignment_{size < 2 * huge_page ? max_alignment : huge_page} {
    data = static_cast<std::byte*>(::operator new(size, alignment_));
    // Faulting in small pages costs a cheap function several times its own work.
    if (size >= 2 * huge_page) madvise(data, size, MADV_HUGEPAGE);
  }
  host_storage(const host_storage&) = delete;
  host_storage& operator=(const host_storage&) = delete;
  ~host_storage() override { ::operator delete(data, alignment_); }

 private:
  static constexpr std::size_t huge_page = std::size_t{2} << 20;
  std::align_val_t alignment_;
};

inline layout allocate(const char* operation, const shape& extents, std::size_t item_bytes, int device,
                       stream_handle stream) {
  const auto bytes = static_cast<std::size_t>(checked_size(operation, extents, item_bytes)) * item_bytes;
  layout array = row_major(nullptr, extents, item_bytes);
  array.owner = device == on_host ? std::make_shared<host_storage>(bytes)
                                  : backend_of_gpu_data().allocate(device, bytes, stream);
  array.owner->bytes = bytes;
  array.data = array.owner->data;
  array.device = device;
  return array;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
