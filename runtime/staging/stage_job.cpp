// Decides how each host operand reaches the GPU: once and whole, where it lies, or a box at a time.
#include "stage_job.hpp"

#include "../memory/stream_order.hpp"
#include "pipe_boxes.hpp"
#include "transfer.hpp"
#include "windows.hpp"

#include <ufunc/detail/layouts/overlap.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

// An operand that many boxes would share is sent once, if it is no larger than this.
constexpr std::size_t most_resident_bytes = std::size_t{16} << 20;

class job_stager {
 public:
  job_stager(device& gpu, const job& job, const launch_inputs& inputs)
      : gpu_(gpu), job_(job), inputs_(inputs), stream_(as_stream(job.stream)) {
    staged_.loops = *job.loops;
    for (int k = 0; k < job.loops->operand_count; ++k)
      staged_.forms[static_cast<std::size_t>(k)] = slot_of_operand(*job.code->description, k);
    for (std::size_t k = 0; k < count(); ++k) {
      if (needs_staging(job, k)) choose_route(k);
    }
    staged_.sent = sent_;
    staged_.fetched = fetched_;
  }

  void run() {
    const bool is_map = job_.code->description->kind == family::map;
    if (is_map && pipeline_element_bytes(staged_) != 0 &&
        pack_box(staged_, staged_.whole(), nullptr).bytes > small_transfer_bytes) {
      return pipe_boxes(gpu_, stream_, staged_,
                        [&](launch_queue& queue, const plan& part, std::int64_t first_element) {
                          job piece = job_;
                          piece.loops = &part;
                          launch_job(queue, piece,
                                     {.state = inputs_.state,
                                      .stops = inputs_.stops,
                                      .first_element = first_element,
                                      .searches = inputs_.searches});
                        });
    }
    run_windows(gpu_, job_, staged_, inputs_);
    if (uses_pinned_) UFUNC_CUDA(StreamSynchronize, stream_);
  }

 private:
  std::size_t count() const { return static_cast<std::size_t>(job_.loops->operand_count); }

  packed_box packed_alone(std::size_t k, std::byte* buffer) {
    staged_.sent = 1U << k;
    box whole = staged_.whole();
    if (job_.segments.offsets != nullptr && k + 1 == count())
      whole.extents[static_cast<std::size_t>(staged_.loops.rank - 1)] = job_.segments.count;
    return pack_box(staged_, whole, buffer);
  }

  // The inputs of an element that stops must survive, so that it can be run again.
  bool may_overwrite_input(std::size_t written, const packed_operand& own) {
    for (std::size_t k = 0; job_.code->gpu->stop_count > 0 && k < written; ++k) {
      if ((sent_ >> k & 1) == 0) continue;
      const packed_operand other = packed_alone(k, nullptr).operands[0];
      if (share_bytes(own.host, static_cast<std::int64_t>(own.item_bytes), other.host,
                      static_cast<std::int64_t>(other.item_bytes), 0))
        return true;
    }
    return false;
  }

  void choose_route(std::size_t k) {
    const slot& form = staged_.forms[k];
    operand& array = staged_.loops.operands[k];
    const packed_operand whole = packed_alone(k, nullptr).operands[0];
    const std::int64_t items =
        form.kind == slot_kind::span ? array.span_length : static_cast<std::int64_t>(form.core_items());
    const std::int64_t distinct = items == 0 ? 1 : element_count(whole.host.extents) / items;
    const bool is_shared =
        distinct == 1 || (distinct <= staged_.loops.size() / 4 && whole.bytes <= most_resident_bytes);
    if (!form.is_written() && is_shared) return make_resident(k, whole.bytes);

    const byte_range range = bytes_spanned(whole.host, form.item_bytes);
    const pointer_facts memory =
        whole.bytes > small_transfer_bytes ? classify_pointer(array.data + range.low) : pointer_facts{};
    if (memory.is_pinned(static_cast<std::size_t>(range.high - range.low))) {
      array.data = memory.address_on_gpu - range.low;
      uses_pinned_ = true;
      return;
    }
    const bool skips_elements =
        job_.code->description->bodies[body_named::first].masked || inputs_.stops.only != nullptr;
    if (form.is_read() || skips_elements || may_overwrite_input(k, whole)) sent_ |= 1U << k;
    if (form.is_written()) fetched_ |= 1U << k;
  }

  void make_resident(std::size_t k, std::size_t bytes) {
    std::byte* const buffer = residents_.emplace_back(gpu_, bytes, stream_).data();
    const packed_box packed = packed_alone(k, buffer);
    send_box(gpu_, packed, buffer, stream_);
    staged_.loops.operands[k] = packed.loops.operands[k];
  }

  device& gpu_;
  const job& job_;
  const launch_inputs& inputs_;
  CUstream stream_;
  staged_plan staged_;
  std::uint32_t sent_ = 0;
  std::uint32_t fetched_ = 0;
  std::vector<device_buffer> residents_;
  bool uses_pinned_ = false;
};

}  // namespace

void stage_job(device& gpu, const job& job, const launch_inputs& inputs) {
  if (is_capturing(as_stream(job.stream))) refuse_capture("an operand is in host memory");
  job_stager(gpu, job, inputs).run();
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
