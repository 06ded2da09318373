// See windows.hpp.
#include "windows.hpp"

#include "../stream_queue.hpp"
#include "transfer.hpp"

namespace ufunc::detail::cuda {
namespace {

constexpr std::size_t window_bytes = std::size_t{24} << 20;

class window_runner {
 public:
  window_runner(device& gpu, const job& work, const staged_plan& staged, const launch_inputs& inputs)
      : gpu_(gpu),
        work_(work),
        staged_(staged),
        inputs_(inputs),
        stream_(static_cast<CUstream>(work.stream)),
        queue_(gpu, stream_),
        kind_(work.code->description->kind),
        last_(static_cast<std::size_t>(staged.loops.rank - 1)) {
    const box output = output_box(staged.whole());
    const std::size_t bytes = pack_box(staged, staged.whole(), nullptr, &output).bytes;
    const double share =
        bytes <= window_bytes ? 1 : static_cast<double>(window_bytes) / static_cast<double>(bytes);
    window_elements_ =
        share == 1 ? staged.loops.size()
                   : std::max<std::int64_t>(
                         1, static_cast<std::int64_t>(share * static_cast<double>(staged.loops.size())));
  }

  void run() {
    if (kind_ == family::segments) return run_segments();
    const box_cutter boxes(staged_.loops, window_elements_, staged_.loops.rank - 1);
    const bool cuts_lines =
        (kind_ == family::reduce || kind_ == family::scan) && boxes.cut_axis() >= work_.kept_rank;
    if (!cuts_lines) {
      for (std::int64_t index = 0; index < boxes.count(); ++index) run_window(boxes[index], {});
      return;
    }
    const std::int64_t each = boxes.count() / line_count();
    const device_buffer accumulators(gpu_, static_cast<std::size_t>(each) * value_bytes(), stream_);
    const auto accumulator = [&](std::int64_t part) {
      return accumulators.data() + static_cast<std::size_t>(part) * value_bytes();
    };
    for (std::int64_t index = 0; index < boxes.count(); ++index) {
      const std::int64_t part = index % each;
      const fold_window window{
          .carry_in = kind_ == family::scan && part > 0 ? accumulator(part - 1) : nullptr,
          .carry_out = accumulator(part)};
      if (kind_ == family::scan) {
        run_window(boxes[index], window);
        continue;
      }
      const packed_box packed = launch_window(boxes[index], window);
      if (part + 1 < each) continue;
      launch_join(queue_, job_of(packed.loops), inputs_, accumulators.data(), each);
      fetch_box(gpu_, packed, buffer_.data(), stream_);
    }
  }

 private:
  std::size_t value_bytes() const { return work_.code->description->accumulator().item_bytes; }

  std::int64_t line_count() const {
    std::int64_t lines = 1;
    for (int axis = 0; axis < work_.kept_rank; ++axis)
      lines *= staged_.loops.shape[static_cast<std::size_t>(axis)];
    return lines;
  }

  job job_of(const plan& loops) const {
    job piece = work_;
    piece.loops = &loops;
    if (offsets_.data() != nullptr)
      piece.segments.offsets = reinterpret_cast<const std::int64_t*>(offsets_.data());
    return piece;
  }

  box output_box(box part, const fold_window& window = {}) const {
    if (kind_ != family::segments) return part;
    part.first[last_] = window.first_segment;
    part.extents[last_] = window.segment_count > 0 ? window.segment_count : work_.segments.count;
    return part;
  }

  void reserve(std::size_t bytes) {
    if (bytes <= buffer_bytes_) return;
    buffer_ = device_buffer(gpu_, bytes, stream_);
    buffer_bytes_ = bytes;
  }

  packed_box launch_window(const box& part, const fold_window& window) {
    const box output = output_box(part, window);
    reserve(pack_box(staged_, part, nullptr, &output).bytes);
    packed_box packed = pack_box(staged_, part, buffer_.data(), &output);
    send_box(gpu_, packed, buffer_.data(), stream_);
    launch_inputs inputs = inputs_;
    inputs.first_element = part.first_element;
    inputs.window = window;
    // Segments keep their numbers and their positions, so the addresses are moved back to match.
    for (int k = 0; window.segment_count > 0 && k < packed.loops.operand_count; ++k) {
      operand& array = packed.loops.operands[static_cast<std::size_t>(k)];
      array.data =
          offset_by(array.data, -array.stride_bytes[last_] *
                                    (k + 1 < packed.loops.operand_count ? part : output).first[last_]);
      packed.loops.shape[last_] = staged_.loops.shape[last_];
    }
    launch_job(queue_, job_of(packed.loops), inputs);
    return packed;
  }

  void run_window(const box& part, const fold_window& window) {
    const packed_box packed = launch_window(part, window);
    fetch_box(gpu_, packed, buffer_.data(), stream_);
  }

  void run_segments() {
    segment_bounds bounds = work_.segments;
    const std::size_t offset_bytes = static_cast<std::size_t>(bounds.offset_count()) * sizeof(std::int64_t);
    if (bounds.device == on_host) offsets_ = uploaded(gpu_, bounds.offsets, offset_bytes, stream_);
    const box_cutter boxes(staged_.loops, window_elements_, work_.kept_rank - 1);
    if (staged_.loops.shape[last_] <= window_elements_) {
      for (std::int64_t index = 0; index < boxes.count(); ++index) run_window(boxes[index], {});
      return;
    }
    std::vector<std::int64_t> on_the_host;
    if (bounds.device != on_host) {
      on_the_host.resize(static_cast<std::size_t>(bounds.offset_count()));
      UFUNC_CUDA(MemcpyDtoHAsync, on_the_host.data(), device_address(bounds.offsets), offset_bytes, stream_);
      UFUNC_CUDA(StreamSynchronize, stream_);
      bounds.offsets = on_the_host.data();
    }
    const device_buffer carries(gpu_, 2 * value_bytes(), stream_);
    for (std::int64_t index = 0; index < boxes.count(); ++index)
      run_long_line(boxes[index], bounds, carries.data());
  }

  // A window takes as many whole segments as fit, or a part of one that does not.
  void run_long_line(box line, const segment_bounds& bounds, std::byte* carries) {
    const std::int64_t length = staged_.loops.shape[last_];
    const std::int64_t most_segments = std::max<std::int64_t>(
        1,
        static_cast<std::int64_t>(window_bytes / 4 / work_.code->description->fold_output().local_bytes()));
    for (std::int64_t first = 0, count = 0; first < bounds.count; first += count) {
      std::int64_t begin = bounds.offsets[first];
      std::int64_t end = bounds.stop(first, length);
      for (count = 1; first + count < bounds.count && count < most_segments; ++count) {
        const std::int64_t wider_begin = std::min(begin, bounds.offsets[first + count]);
        const std::int64_t wider_end = std::max(end, bounds.stop(first + count, length));
        if (wider_end - wider_begin > window_elements_) break;
        begin = wider_begin;
        end = wider_end;
      }
      fold_window window{.first_segment = first, .segment_count = count, .begin = begin, .end = begin};
      do {
        window.carry_in = window.carry_out;
        window.begin = window.end;
        window.end = std::min(end, window.begin + window_elements_);
        window.carry_out =
            window.end == end ? nullptr : carries + (window.carry_in == carries ? value_bytes() : 0);
        line.first[last_] = window.begin;
        line.extents[last_] = window.end - window.begin;
        const packed_box packed = launch_window(line, window);
        if (window.end == end) fetch_box(gpu_, packed, buffer_.data(), stream_);
      } while (window.end < end);
    }
  }

  device& gpu_;
  const job& work_;
  const staged_plan& staged_;
  const launch_inputs& inputs_;
  CUstream stream_;
  stream_queue queue_;
  family kind_;
  std::size_t last_;
  std::int64_t window_elements_;
  device_buffer buffer_;
  std::size_t buffer_bytes_ = 0;
  device_buffer offsets_;
};

}  // namespace

void run_windows(device& gpu, const job& work, const staged_plan& staged, const launch_inputs& inputs) {
  window_runner(gpu, work, staged, inputs).run();
}

}  // namespace ufunc::detail::cuda
