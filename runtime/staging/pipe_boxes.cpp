// See pipe_boxes.hpp.
#include "pipe_boxes.hpp"

#include "../memory/stream_order.hpp"
#include "pipeline.hpp"
#include "stream_queue.hpp"

#include <ufunc/detail/arrays/copy_layout.hpp>
#include <ufunc/detail/process/summary.hpp>

#include <algorithm>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

constexpr std::size_t usable_pinned_bytes = pinned_buffers::buffer_bytes - packed_alignment * max_operands;
// Smaller boxes spend more time in the driver than on the bus.
constexpr std::size_t least_box_bytes = std::size_t{768} << 10;

// Enough boxes for each thread to overlap its own, if the data allows.
std::int64_t box_elements(const staged_plan& staged) {
  const std::size_t element_bytes = pipeline_element_bytes(staged);
  const double share = static_cast<double>(staged.loops.size()) * static_cast<double>(element_bytes) /
                       static_cast<double>(4 * pipeline::most_threads());
  const auto bytes =
      static_cast<std::size_t>(std::clamp<double>(share, least_box_bytes, usable_pinned_bytes));
  return static_cast<std::int64_t>(std::max<std::size_t>(1, bytes / element_bytes));
}

class box_piper {
 public:
  box_piper(device& gpu, const staged_plan& staged, const box_launcher& launch)
      : gpu_(gpu),
        staged_(staged),
        launch_(launch),
        boxes_(staged.loops, box_elements(staged), staged.loops.rank - 1),
        pinned_(gpu, 2 * std::min(pipeline::most_threads(),
                                  static_cast<std::size_t>(divide_up(boxes_.count(), 2)))),
        box_bytes_(launch ? pack_box(staged, boxes_[0], nullptr).bytes : 0) {}

  void run(CUstream stream) {
    make_room_on_gpu(stream);
    packed_.resize(pinned_.buffer_count());
    pinned_.run(stream, boxes_.count(), 2,
                {.start = [&](std::size_t index, std::int64_t part) { start(index, boxes_[part]); },
                 .finish = [&](std::size_t index) { finish(index); }});
  }

 private:
  // With little memory, fewer boxes are in flight.
  void make_room_on_gpu(CUstream stream) {
    for (;; pinned_.use_fewer_buffers(pinned_.buffer_count() / 2)) {
      try {
        buffer_ = device_buffer(gpu_, pinned_.buffer_count() * box_bytes_, stream);
        return;
      } catch (const out_of_device_memory&) {
        if (pinned_.buffer_count() == 1) throw;
      }
    }
  }

  void start(std::size_t index, const box& part) {
    const pinned_buffer& pinned = pinned_[index];
    std::byte* on_gpu = offset_by(buffer_.data(), static_cast<std::int64_t>(index * box_bytes_));
    const packed_box& packed = packed_[index] = pack_box(staged_, part, on_gpu);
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
    for (const packed_operand& next : packed_[index].operands) {
      if (next.is_fetched) copy_layout(in_pinned(next, pinned_[index]), next.host, next.item_bytes, nullptr);
    }
  }

  static layout in_pinned(const packed_operand& packed, const pinned_buffer& pinned) {
    return row_major(pinned.data + packed.offset, packed.host.extents, packed.item_bytes);
  }

  device& gpu_;
  const staged_plan& staged_;
  const box_launcher& launch_;
  box_cutter boxes_;
  pipeline pinned_;
  std::size_t box_bytes_;
  device_buffer buffer_;
  bus_meter meter_;
  std::vector<packed_box> packed_;  // by buffer; each belongs to one thread at a time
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

void pipe_boxes(device& gpu, CUstream stream, const staged_plan& staged, const box_launcher& launch) {
  box_piper(gpu, staged, launch).run(stream);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
