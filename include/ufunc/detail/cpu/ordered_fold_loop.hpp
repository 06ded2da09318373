// A fold in order on the CPU. Each line, or each segment of one, is a serial chain. Threads share out the
// chains, and vectors take neighbouring lines side by side.
#pragma once

#include <ufunc/detail/cpu/fold_steps.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// One thread's means to fold chains.
class chain_folder {
 public:
  explicit chain_folder(const fold_geometry& fold)
      : fold_(fold),
        piece_(smaller(smaller(fold.capacity, fold.length), 512)),
        is_scan_(fold.job.code->description->kind == family::scan),
        running_(chosen_cpu_block(*fold.job.in_order.helper, body_named::running_fold).run),
        steps_(fold, fold.width > 1 ? 2 * fold.width : piece_ + 1) {}

  // Folds the positions from `begin` to `end`. Unless it is a scan, the result is number `segment` of each
  // line.
  void run(fold_geometry::line_range lines, std::int64_t begin, std::int64_t end,
           std::int64_t segment) const {
    const std::int32_t start_at = fold_.job.in_order.start_at;
    const bool has_start = start_at >= 0;
    for (std::int64_t k = 0; has_start && k < lines.count; ++k)
      steps_.copy(static_cast<const std::byte*>(fold_.job.state) + start_at, steps_.spare(k));
    fold_.width > 1 ? fold_across(lines, begin, end, has_start)
                    : fold_along(lines.first, begin, end, has_start);
    if (is_scan_) return;
    const auto count = static_cast<std::size_t>(lines.count);
    const bool is_present = has_start || begin < end;
    if (!is_present) std::memset(steps_.spare(), 0, count * fold_.value_bytes);
    std::memset(steps_.present(), is_present ? 1 : 0, count);
    steps_.finish(steps_.spare(), lines.first, segment, line_axis(), lines.count);
  }

 private:
  std::size_t line_axis() const { return fold_.kept_rank == 0 ? 0 : fold_.kept_rank - 1; }

  // The fold so far is the first spare value, and the next piece follows it.
  void fold_along(std::int64_t line, std::int64_t position, std::int64_t end, bool has_value) const {
    for (; position < end; position += piece_, has_value = true) {
      const std::int64_t count = smaller(piece_, end - position);
      steps_.evaluate_along(line, position, count, steps_.spare(1));
      span_local items{steps_.spare(has_value ? 0 : 1),
                       static_cast<std::size_t>(has_value ? count + 1 : count)};
      running_(fold_.job.state, std::array<void*, 1>{&items}.data(), 1, nullptr);
      steps_.copy(steps_.spare(count), steps_.spare());
      if (is_scan_) steps_.finish(steps_.spare(1), line, position, fold_.last, count);
    }
  }

  void fold_across(fold_geometry::line_range lines, std::int64_t position, std::int64_t end,
                   bool has_value) const {
    std::byte* const so_far = steps_.spare();
    std::byte* const next = steps_.spare(fold_.width);
    for (; position < end; ++position, has_value = true) {
      steps_.evaluate_across(lines, position, has_value ? next : so_far);
      if (has_value) steps_.combine(so_far, next, so_far, lines.count);
      if (is_scan_) steps_.finish(so_far, lines.first, position, line_axis(), lines.count);
    }
  }

  const fold_geometry& fold_;
  std::int64_t piece_;
  bool is_scan_;
  cpu_block_function running_;
  fold_steps steps_;
};

inline void fold_in_order_on_cpu(const job& job) {
  fold_geometry fold(job);
  const segment_bounds& bounds = job.segments;
  const bool has_segments = bounds.offsets != nullptr;
  const std::int64_t segments = has_segments ? bounds.count : 1;
  // A chain cannot be cut, so threads need narrower groups of lines instead.
  if (fold.width > 1 && fold.groups * segments < thread_count()) {
    const std::int64_t row = fold.loops.shape[fold.kept_rank - 1];
    fold.width = smaller(fold.width, divide_up(divide_up(fold.lines, thread_count()), 32) * 32);
    fold.groups = fold.lines / row * divide_up(row, fold.width);
  }
  workload work = fold.work_of(fold.groups * segments, 4 * divide_up(fold.length, segments) * fold.width);
  work.estimate_is_firm &= !bounds.numpy_rules;
  share_work(work, [&](std::int64_t first, std::int64_t stop) {
    const chain_folder chains(fold);
    for (std::int64_t portion = first; portion < stop; ++portion) {
      const std::int64_t segment = portion % segments;
      chains.run(fold.group(portion / segments), has_segments ? bounds.offsets[segment] : 0,
                 has_segments ? bounds.stop(segment, fold.length) : fold.length, segment);
    }
  });
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
