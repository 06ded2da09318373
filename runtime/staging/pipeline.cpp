// See pipeline.hpp.
#include "pipeline.hpp"

#include "../memory/stream_order.hpp"
#include "pinned_buffers.hpp"
#include "stream_queue.hpp"

#include <ufunc/detail/arrays/copy_layout.hpp>
#include <ufunc/detail/process/summary.hpp>

#include <optional>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

constexpr std::size_t usable_pinned_bytes = pinned_buffers::buffer_bytes - packed_alignment * max_operands;
// Smaller boxes spend more time in the driver than on the bus.
constexpr std::size_t least_box_bytes = std::size_t{768} << 10;

class pipeline {
 public:
  pipeline(device& gpu, const staged_plan& staged, const box_launcher& launch)
      : gpu_(gpu),
        pinned_(*gpu.staging),
        held_(pinned_.lock()),
        staged_(staged),
        launch_(launch),
        threads_(
            std::min<std::size_t>(static_cast<std::size_t>(thread_count()), pinned_buffers::most_threads)),
        boxes_(staged.loops, box_elements(), staged.loops.rank - 1) {}
  pipeline(const pipeline&) = delete;
  pipeline& operator=(const pipeline&) = delete;

  // After an error, copies may still be using the pinned buffers and the one on the GPU.
  ~pipeline() {
    for (std::size_t index = 0; index < pending_.size(); ++index) {
      if (pending_[index]) driver.StreamSynchronize(pinned_[index].stream);
    }
  }

  void run(CUstream stream) {
    prepare(stream);
    UFUNC_CUDA(StreamSynchronize, stream);
    std::vector<std::size_t> turns(threads_);
    parallel_for(boxes_.count(), static_cast<int>(threads_), [&](std::int64_t task, int thread) {
      const context_scope context(gpu_);
      const auto own = static_cast<std::size_t>(thread);
      const std::size_t index = (2 * own + turns[own]++ % 2) % pending_.size();
      finish(index);
      start(index, boxes_[task]);
    });
    parallel_for(static_cast<std::int64_t>(pending_.size()), static_cast<int>(threads_),
                 [&](std::int64_t index, int /*thread*/) {
                   const context_scope context(gpu_);
                   finish(static_cast<std::size_t>(index));
                 });
  }

 private:
  // Enough boxes for each thread to overlap its own, if the data allows.
  std::int64_t box_elements() const {
    const std::size_t element_bytes = pipeline_element_bytes(staged_);
    const double share = static_cast<double>(staged_.loops.size()) * static_cast<double>(element_bytes) /
                         static_cast<double>(4 * threads_);
    const auto bytes =
        static_cast<std::size_t>(std::clamp<double>(share, least_box_bytes, usable_pinned_bytes));
    return static_cast<std::int64_t>(std::max<std::size_t>(1, bytes / element_bytes));
  }

  // With little memory, fewer boxes are in flight.
  void prepare(CUstream stream) {
    threads_ = std::min(threads_, static_cast<std::size_t>(divide_up(boxes_.count(), 2)));
    std::size_t count = pinned_.prepare(2 * threads_);
    box_bytes_ = launch_ ? pack_box(staged_, boxes_[0], nullptr).bytes : 0;
    for (;; count /= 2) {
      try {
        buffer_ = device_buffer(gpu_, count * box_bytes_, stream);
        break;
      } catch (const out_of_device_memory&) {
        if (count == 1) throw;
      }
    }
    threads_ = std::max<std::size_t>(1, count / 2);
    pending_.resize(count);
  }

  void start(std::size_t index, const box& part) {
    const pinned_buffer& pinned = pinned_[index];
    std::byte* on_gpu = offset_by(buffer_.data(), static_cast<std::int64_t>(index * box_bytes_));
    const packed_box& packed = pending_[index].emplace(pack_box(staged_, part, on_gpu));
    std::size_t sent_end = packed.sent_end;
    std::size_t fetched_end = packed.bytes;
    if (!launch_) {
      on_gpu = packed.loops.operands[staged_.is_staged(0) ? 1 : 0].data;
      fetched_end = packed.operands[0].bytes;
      sent_end = std::min(sent_end, fetched_end);
    }
    for (const packed_operand& next : packed.operands) {
      if (next.is_sent) copy_layout(next.host, in_pinned(next, pinned), next.item_bytes, nullptr);
    }
    if (sent_end > 0)
      UFUNC_CUDA(MemcpyHtoDAsync, device_address(on_gpu), pinned.data, sent_end, pinned.stream);
    meter_.to_gpu(sent_end);
    if (launch_) {
      stream_queue queue(gpu_, pinned.stream);
      launch_(queue, packed.loops, part.first_element);
    }
    if (fetched_end <= packed.fetched_begin) return;
    UFUNC_CUDA(MemcpyDtoHAsync, pinned.data + packed.fetched_begin,
               device_address(on_gpu + packed.fetched_begin), fetched_end - packed.fetched_begin,
               pinned.stream);
    meter_.from_gpu(fetched_end - packed.fetched_begin);
  }

  void finish(std::size_t index) {
    if (!pending_[index]) return;
    UFUNC_CUDA(StreamSynchronize, pinned_[index].stream);
    for (const packed_operand& next : pending_[index]->operands) {
      if (next.is_fetched) copy_layout(in_pinned(next, pinned_[index]), next.host, next.item_bytes, nullptr);
    }
    pending_[index].reset();
  }

  static layout in_pinned(const packed_operand& packed, const pinned_buffer& pinned) {
    return row_major(pinned.data + packed.offset, packed.host.extents, packed.item_bytes);
  }

  device& gpu_;
  pinned_buffers& pinned_;
  std::unique_lock<std::mutex> held_;
  const staged_plan& staged_;
  const box_launcher& launch_;
  std::size_t threads_;
  box_cutter boxes_;
  std::size_t box_bytes_ = 0;
  device_buffer buffer_;
  bus_meter meter_;
  std::vector<std::optional<packed_box>> pending_;  // by buffer; each belongs to one thread at a time
};

}  // namespace

std::size_t pipeline_element_bytes(const staged_plan& staged) {
  std::size_t bytes = 0;
  for (std::size_t k = 0; k < static_cast<std::size_t>(staged.loops.operand_count); ++k) {
    const slot& form = staged.forms[k];
    if (!staged.is_staged(k)) continue;
    bytes += form.item_bytes * (form.kind == slot_kind::span
                                    ? static_cast<std::size_t>(staged.loops.operands[k].span_length)
                                    : form.core_items());
  }
  return bytes <= usable_pinned_bytes ? bytes : 0;
}

void run_pipeline(device& gpu, CUstream stream, const staged_plan& staged, const box_launcher& launch) {
  pipeline(gpu, staged, launch).run(stream);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
