// See windows.hpp.
#include "windows.hpp"

#include "stream_queue.hpp"
#include "transfer.hpp"

#include <ufunc/detail/process/summary.hpp>

#include <algorithm>
#include <numeric>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

constexpr std::size_t window_bytes = std::size_t{24} << 20;

class window_runner {
 public:
  window_runner(device& gpu, const job& job, const staged_plan& staged, const launch_inputs& inputs)
      : gpu_(gpu),
        job_(job),
        staged_(staged),
        inputs_(inputs),
        stream_(as_stream(job.stream)),
        queue_(gpu, stream_),
        kind_(job.code->description->kind),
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
    const bool may_cut_lines = kind_ == family::reduce || kind_ == family::scan;
    if (may_cut_lines && length() > window_elements_ / lines_abreast()) return run_cut_lines();
    const box_cutter boxes(staged_.loops, window_elements_, staged_.loops.rank - 1);
    for (std::int64_t index = 0; index < boxes.count(); ++index) run_window(boxes[index], {});
  }

 private:
  std::size_t value_bytes() const { return job_.code->description->accumulator().item_bytes; }

  std::int64_t lines_in(const box& part) const {
    return std::accumulate(part.extents.begin(), part.extents.begin() + job_.kept_rank, std::int64_t{1},
                           std::multiplies{});
  }
  std::int64_t length() const { return staged_.loops.size() / lines_in(staged_.whole()); }

  // Where lines are interleaved in the host's memory, as the columns of a table are, a window takes a part of
  // many. One that took few would read the same cache lines again and again.
  std::int64_t lines_abreast() const {
    if (job_.kept_rank == 0) return 1;
    // Cutting one of several folded axes can change a reduction's tree, so that is done only if it must be.
    if (static_cast<std::size_t>(job_.kept_rank) != last_ && length() <= window_elements_) return 1;
    bool is_interleaved = false;
    for (std::size_t k = 0; k < static_cast<std::size_t>(staged_.loops.operand_count); ++k) {
      const axis_values& strides = staged_.loops.operands[k].stride_bytes;
      const std::int64_t line_stride = magnitude(strides[static_cast<std::size_t>(job_.kept_rank - 1)]);
      is_interleaved |= staged_.is_staged(k) && line_stride != 0 && line_stride < magnitude(strides[last_]);
    }
    constexpr std::size_t most_carry_bytes = 16 << 10;
    const auto most = static_cast<std::int64_t>(std::max<std::size_t>(16, most_carry_bytes / value_bytes()));
    return is_interleaved ? std::min({lines_in(staged_.whole()), most, window_elements_}) : 1;
  }

  // Whole lines, with no more than `count` in a box.
  box_cutter line_groups(std::int64_t count) const {
    return {staged_.loops, count * length(), job_.kept_rank - 1};
  }

  void run_cut_lines() {
    const box_cutter groups = line_groups(lines_abreast());
    const std::int64_t most_lines = lines_in(groups[0]);
    axis_values one_line = staged_.loops.shape;
    std::fill_n(one_line.begin(), job_.kept_rank, 1);
    const box_cutter parts(one_line, staged_.loops.rank, window_elements_ / most_lines,
                           staged_.loops.rank - 1);
    const device_buffer carries(gpu_, static_cast<std::size_t>(parts.count() * most_lines) * value_bytes(),
                                stream_);
    for (std::int64_t group = 0; group < groups.count(); ++group) {
      const box lines = groups[group];
      const std::size_t carry_bytes = static_cast<std::size_t>(lines_in(lines)) * value_bytes();
      fold_window window{.carry_out = carries.data(), .whole_length = length()};
      for (std::int64_t index = 0; index < parts.count(); ++index, window.carry_out += carry_bytes) {
        box part = parts[index];
        std::copy_n(lines.first.begin(), job_.kept_rank, part.first.begin());
        std::copy_n(lines.extents.begin(), job_.kept_rank, part.extents.begin());
        part.first_element += lines.first_element;
        if (kind_ == family::scan) {
          run_window(part, window);
          window.carry_in = window.carry_out;
          continue;
        }
        if (job_.in_order && index + 1 == parts.count()) {
          run_window(part, {.carry_in = window.carry_in, .whole_length = length()});
          continue;
        }
        const packed_box packed = launch_window(part, window);
        if (job_.in_order) window.carry_in = window.carry_out;
        if (index + 1 < parts.count()) continue;
        launch_inputs inputs = inputs_;
        inputs.first_element = lines.first_element;
        inputs.window.whole_length = length();
        launch_join(queue_, job_of(packed.loops), inputs, carries.data(), parts.count());
        fetch_box(gpu_, packed, buffer_.data(), stream_);
      }
    }
  }

  job job_of(const plan& loops) const {
    job piece = job_;
    piece.loops = &loops;
    if (offsets_.data() != nullptr)
      piece.segments.offsets = reinterpret_cast<const std::int64_t*>(offsets_.data());
    return piece;
  }

  box output_box(box part, const fold_window& window = {}) const {
    if (kind_ != family::segments) return part;
    part.first[last_] = window.first_segment;
    part.extents[last_] = window.segment_count > 0 ? window.segment_count : job_.segments.count;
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
    segment_bounds bounds = job_.segments;
    const std::size_t offset_bytes = static_cast<std::size_t>(bounds.offset_count()) * sizeof(std::int64_t);
    if (bounds.device == on_host) offsets_ = uploaded(gpu_, bounds.offsets, offset_bytes, stream_);
    if (length() <= window_elements_ / lines_abreast()) {
      const box_cutter boxes(staged_.loops, window_elements_, job_.kept_rank - 1);
      for (std::int64_t index = 0; index < boxes.count(); ++index) run_window(boxes[index], {});
      return;
    }
    std::vector<std::int64_t> on_the_host;
    if (bounds.device != on_host) {
      on_the_host.resize(static_cast<std::size_t>(bounds.offset_count()));
      UFUNC_CUDA(MemcpyDtoHAsync, on_the_host.data(), device_address(bounds.offsets), offset_bytes, stream_);
      bus_meter().from_gpu(offset_bytes);
      UFUNC_CUDA(StreamSynchronize, stream_);
      bounds.offsets = on_the_host.data();
    }
    const box_cutter groups = line_groups(lines_abreast());
    const device_buffer carries(gpu_, 2 * static_cast<std::size_t>(lines_in(groups[0])) * value_bytes(),
                                stream_);
    for (std::int64_t index = 0; index < groups.count(); ++index)
      run_long_lines(groups[index], bounds, carries.data());
  }

  // A window takes as many whole segments as fit, or a part of one that does not.
  void run_long_lines(box line, const segment_bounds& bounds, std::byte* carries) {
    const std::int64_t length = staged_.loops.shape[last_];
    const auto lines = static_cast<std::size_t>(lines_in(line));
    const std::int64_t most_positions = window_elements_ / lines_in(line);
    const std::int64_t most_segments = std::max<std::int64_t>(
        1, static_cast<std::int64_t>(window_bytes / 4 / lines /
                                     job_.code->description->fold_output().local_bytes()));
    for (std::int64_t first = 0, count = 0; first < bounds.count; first += count) {
      std::int64_t begin = bounds.offsets[first];
      std::int64_t end = bounds.stop(first, length);
      for (count = 1; first + count < bounds.count && count < most_segments; ++count) {
        const std::int64_t wider_begin = std::min(begin, bounds.offsets[first + count]);
        const std::int64_t wider_end = std::max(end, bounds.stop(first + count, length));
        if (wider_end - wider_begin > most_positions) break;
        begin = wider_begin;
        end = wider_end;
      }
      fold_window window{.first_segment = first, .segment_count = count, .begin = begin, .end = begin};
      do {
        window.carry_in = window.carry_out;
        window.begin = window.end;
        window.end = std::min(end, window.begin + most_positions);
        window.carry_out =
            window.end == end ? nullptr : carries + (window.carry_in == carries ? lines * value_bytes() : 0);
        line.first[last_] = window.begin;
        line.extents[last_] = window.end - window.begin;
        const packed_box packed = launch_window(line, window);
        if (window.end == end) fetch_box(gpu_, packed, buffer_.data(), stream_);
      } while (window.end < end);
    }
  }

  device& gpu_;
  const job& job_;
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

void run_windows(device& gpu, const job& job, const staged_plan& staged, const launch_inputs& inputs) {
  window_runner(gpu, job, staged, inputs).run();
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
