// DLPack tensors to and from views, with no copy.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/detail/typed/element_code.hpp>
#include <ufunc/device_span.hpp>

#include <dlpack/dlpack.h>

namespace ufunc::inline UFUNC_DETAIL_ABI {

namespace detail {

// Queued kernels know nothing of a deleter, and a consumer nothing of their streams.
inline void wait_for_gpu(int device) {
  if (device != on_host) backend_of_gpu_data().synchronize();
}

inline void wait_before_freeing(int device) noexcept {
  try {
    wait_for_gpu(device);
  } catch (const error&) {
    // A GPU that is lost runs nothing.
  }
}

template <class Managed>
class tensor_storage final : public storage {
 public:
  tensor_storage(Managed* tensor, int device) : tensor_(tensor), device_(device) {}
  tensor_storage(const tensor_storage&) = delete;
  tensor_storage& operator=(const tensor_storage&) = delete;
  ~tensor_storage() override {
    wait_before_freeing(device_);
    if (tensor_->deleter != nullptr) tensor_->deleter(tensor_);
  }

 private:
  Managed* tensor_;
  int device_;
};

}  // namespace detail

// Takes over a DLManagedTensor or a DLManagedTensorVersioned, whose deleter runs when the last view has gone.
// If it throws, the tensor is still the caller's.
template <class T, class Managed>
view<T> from_dlpack(Managed* managed) {
  using namespace detail;
  if constexpr (requires { managed->version; }) {
    if (managed->version.major != 1)
      fail<error>("from_dlpack: the tensor has version ", managed->version.major, ", not 1");
    constexpr std::uint64_t read_only_flag = 1;
    if (!std::is_const_v<T> && (managed->flags & read_only_flag) != 0)
      fail<error>("from_dlpack: the tensor is read-only; ask for const elements");
  }
  const DLTensor& tensor = managed->dl_tensor;
  constexpr element_code wanted = code_of<std::remove_const_t<T>>();
  const element_code given{tensor.dtype.code, tensor.dtype.bits};
  if (given != wanted || tensor.dtype.lanes != 1)
    fail<error>("from_dlpack: the tensor holds ", name_of(given), ", not ", name_of(wanted));
  const int kind = tensor.device.device_type;
  if (kind != kDLCPU && kind != kDLCUDA && kind != kDLCUDAHost && kind != kDLCUDAManaged) {
    fail<error>("from_dlpack: the tensor is on a device of type ", kind,
                ", which is neither the host nor a CUDA GPU");
  }
  const auto rank = static_cast<std::size_t>(tensor.ndim);
  const shape strides(std::span(tensor.strides, tensor.strides != nullptr ? rank : 0));
  layout array = described_layout(
      offset_by(static_cast<std::byte*>(tensor.data), static_cast<std::int64_t>(tensor.byte_offset)),
      std::span(tensor.shape, rank), tensor.strides != nullptr ? &strides : nullptr, sizeof(T));
  if (kind == kDLCUDA) array.device = require_gpu(gpu(tensor.device.device_id));
  array.owner = std::make_shared<tensor_storage<Managed>>(managed, array.device);
  return access::adopt<view<T>>(std::move(array));
}

// Waits for the GPU, so that any stream may use the tensor. It keeps an array's storage alive until its
// deleter runs, which waits again, since the consumer may still have work queued.
template <detail::own_array Array>
DLManagedTensor* to_dlpack(Array&& items) {
  using namespace detail;
  static_assert(!std::is_const_v<element_of<Array>>,
                "ufunc: a DLManagedTensor cannot say that it is read-only; pass a mutable array or view");
  struct exported {
    layout array;
    axis_values strides{};
    DLManagedTensor managed{};
  };
  constexpr auto item_bytes = static_cast<std::int64_t>(sizeof(element_of<Array>));
  auto kept = std::make_unique<exported>(exported{layout_of(items)});
  layout& array = kept->array;
  for (std::size_t axis = 0; axis < array.rank(); ++axis) {
    if (array.stride_bytes[axis] % item_bytes != 0)
      fail<error>("to_dlpack: the strides are not whole elements; export ufunc::copy of this view");
    kept->strides[axis] = array.stride_bytes[axis] / item_bytes;
  }
  expose(array);
  wait_for_gpu(array.device);
  constexpr element_code code = code_of<element_of<Array>>();
  kept->managed = {.dl_tensor = {.data = element_count(array.extents) > 0 ? array.data : nullptr,
                                 .device = {array.device == on_host ? kDLCPU : kDLCUDA,
                                            array.device == on_host ? 0 : array.device},
                                 .ndim = static_cast<int>(array.rank()),
                                 .dtype = {code.kind, code.bits, 1},
                                 .shape = &array.extents[0],
                                 .strides = kept->strides.data(),
                                 .byte_offset = 0},
                   .manager_ctx = kept.get(),
                   .deleter = [](DLManagedTensor* self) {
                     const std::unique_ptr<exported> own(static_cast<exported*>(self->manager_ctx));
                     wait_before_freeing(own->array.device);
                   }};
  return &kept.release()->managed;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI
