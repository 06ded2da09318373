// See pointers.hpp.
#include "pointers.hpp"

#include "driver.hpp"

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

pointer_facts classify_pointer(const void* pointer) noexcept {
  const auto query = pointer_query_if_loaded();
  if (query == nullptr) return {};
  unsigned is_managed = 0;
  unsigned type = 0;
  int ordinal = 0;
  CUdeviceptr on_gpu = 0;
  CUdeviceptr start = 0;
  std::size_t bytes = 0;
  std::array names{CU_POINTER_ATTRIBUTE_IS_MANAGED,       CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                   CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, names.size()> answers{&is_managed, &type, &ordinal, &on_gpu, &start, &bytes};
  if (query(names.size(), names.data(), answers.data(), device_address(pointer)) != CUDA_SUCCESS) return {};
  if (is_managed != 0 || type == CU_MEMORYTYPE_DEVICE)
    return {
        .ordinal = ordinal, .is_managed = is_managed != 0, .allocation = start, .allocation_bytes = bytes};
  if (type != CU_MEMORYTYPE_HOST || device_address(pointer) - start > bytes) return {};
  return {.address_on_gpu = as_pointer(on_gpu), .pinned_bytes = bytes - (device_address(pointer) - start)};
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
