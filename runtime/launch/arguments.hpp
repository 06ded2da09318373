// What the launches of every family need to fill in their parameters.
#pragma once

#include "../kernels/kernel_shape.hpp"
#include "../kernels/parameters.hpp"
#include "launch.hpp"

#include <ufunc/detail/cpu/gather.hpp>

#include <algorithm>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// Granlund and Montgomery's round-up method, "Division by invariant integers using multiplication" (1994).
template <class Unsigned>
constexpr kernels::divider<Unsigned> make_divider(std::int64_t extent) {
  using wide = std::conditional_t<sizeof(Unsigned) == 4, std::uint64_t, unsigned __int128>;
  const auto shift = static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(extent - 1)));
  const auto divisor = static_cast<wide>(extent);
  return {static_cast<Unsigned>(extent),
          static_cast<Unsigned>((((wide{1} << shift) - divisor) << 8 * sizeof(Unsigned)) / divisor + 1),
          shift};
}

inline kernels::u8* as_kernel_pointer(const void* address) {
  return static_cast<kernels::u8*>(const_cast<void*>(address));
}

inline kernels::stop_report stop_report_of(const launch_inputs& inputs, std::int64_t first_element = 0) {
  kernels::stop_report report = inputs.stops;
  report.first_element =
      static_cast<kernels::u64>(inputs.first_element) + static_cast<kernels::u64>(first_element);
  return report;
}

template <class Offset>
void describe_operands(const site& description, const plan& loops,
                       kernels::operand_layout<Offset>* described) {
  for (int k = 0; k < loops.operand_count; ++k) {
    const operand& array = loops.operands[static_cast<std::size_t>(k)];
    described[k].data = as_kernel_pointer(array.data);
    described[k].span_length = static_cast<kernels::u64>(array.span_length);
    std::transform(array.stride_bytes.begin(), array.stride_bytes.begin() + loops.rank,
                   described[k].stride_bytes,
                   [](std::int64_t stride) { return static_cast<Offset>(stride); });
    std::copy_n(array.core_stride_bytes.begin(), slot_of_operand(description, k).core_rank,
                described[k].core_stride_bytes);
  }
}

// Whether `lanes` neighbours on `axis`, from a multiple of `lanes`, are always adjacent and aligned.
inline bool is_vector_along(const slot& form, const operand& array, const plan& loops, int axis,
                            unsigned lanes) {
  if (!is_local_in_place(form, array) ||
      array.stride_bytes[static_cast<std::size_t>(axis)] != static_cast<std::int64_t>(form.local_bytes())) {
    return false;
  }
  auto bits = reinterpret_cast<std::uintptr_t>(array.data);
  for (int other = 0; other < loops.rank; ++other) {
    if (other != axis)
      bits |= static_cast<std::uintptr_t>(array.stride_bytes[static_cast<std::size_t>(other)]);
  }
  return bits % vector_alignment(form, lanes) == 0;
}

// A count of the policy's, over all the multiprocessors.
inline std::int64_t over_gpu(const launch_queue& queue, int count) {
  return std::int64_t{count} * queue.limits().multiprocessors;
}

// Gives each of several arrays its place in one scratch allocation.
class scratch_layout {
 public:
  std::size_t add(std::size_t bytes) { return std::exchange(bytes_, bytes_ + (bytes + 255) / 256 * 256); }
  std::size_t bytes() const { return bytes_; }

 private:
  std::size_t bytes_ = 0;
};

template <class Parameters>
void launch_kernel(launch_queue& queue, const gpu_code& code, kernel_kind kind, std::int64_t blocks,
                   std::size_t shared_bytes, const launch_inputs& inputs, Parameters& parameters,
                   std::uint32_t threads = kernels::block_threads) {
  if (blocks > std::numeric_limits<std::int32_t>::max()) {
    fail<shape_error>("ufunc: this call needs ", blocks,
                      " blocks of threads, more than a GPU can launch; make it in parts");
  }
  std::array<void*, 2> pointers{const_cast<void*>(inputs.state), &parameters};
  queue.launch(code, kind,
               {static_cast<std::uint32_t>(blocks), static_cast<std::uint32_t>(shared_bytes), threads},
               pointers.data());
}

void launch_map(launch_queue& queue, const site& description, const gpu_code& code, const plan& loops,
                const launch_inputs& inputs);
void launch_reduce(launch_queue& queue, const job& job, const launch_inputs& inputs);
void launch_scan(launch_queue& queue, const job& job, const launch_inputs& inputs);
void launch_segments(launch_queue& queue, const job& job, const launch_inputs& inputs);
void launch_scatter(launch_queue& queue, const job& job, const launch_inputs& inputs);
void launch_ordered_scatter(launch_queue& queue, const job& job, const launch_inputs& inputs);
void launch_compress(launch_queue& queue, const job& job, const launch_inputs& inputs);
void launch_sort(launch_queue& queue, const job& job);

kernels::fold_space fold_space_of(const job& job, const launch_inputs& inputs);

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
