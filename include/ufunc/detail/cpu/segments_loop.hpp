// Segmented folds on the CPU. Each segment is a reduction with the usual tree; threads share out the short
// ones, and then work together on each long one.
#pragma once

#include <ufunc/detail/cpu/reduce_loop.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

inline void finish_segment(const fold_geometry& fold, const range_reducer& reducer, std::byte* values,
                           fold_geometry::line_range lines, std::int64_t segment) {
  reducer.steps().finish(values, lines.first, segment, fold.kept_rank == 0 ? 0 : fold.kept_rank - 1,
                         lines.count);
}

inline void reduce_short_segment(const fold_geometry& fold, const range_reducer& reducer,
                                 fold_geometry::line_range lines, std::int64_t segment) {
  const std::int64_t start = fold.job.segments.offsets[segment];
  const std::int64_t stop = fold.job.segments.stop(segment, fold.length);
  if (start < stop) return finish_segment(fold, reducer, reducer.reduce(lines, start, stop), lines, segment);
  const auto count = static_cast<std::size_t>(lines.count);
  std::byte* const nothing = reducer.new_stack(lines.count).next();
  std::memset(nothing, 0, count * fold.value_bytes);
  std::memset(reducer.steps().present(), 0, count);
  finish_segment(fold, reducer, nothing, lines, segment);
  std::memset(reducer.steps().present(), 1, count);
}

// Folds as many of a line's next segments in one go as are short, at most `most`. Returns their number.
inline std::int64_t reduce_batch_of_segments(const fold_geometry& fold, const range_reducer& reducer,
                                             std::int64_t line, std::int64_t first, std::int64_t most) {
  const segment_bounds& bounds = fold.job.segments;
  const fold_steps& steps = reducer.steps();
  const std::int64_t* const offsets = bounds.offsets + first;
  const std::int64_t room = smaller(fold.capacity, fold.length);
  const std::int64_t least_length = bounds.numpy_rules ? 1 : 0;
  most = smaller(smaller(most, room), bounds.offset_count() - 1 - first);
  std::int64_t count = 0;
  bool has_empty = false;
  for (; count < most && offsets[count + 1] - offsets[0] <= room; ++count) {
    const std::int64_t length = offsets[count + 1] - offsets[count];
    if (length < least_length || length > longest_batched_segment) break;
    has_empty |= length == 0;
  }
  const std::int64_t positions = offsets[count] - offsets[0];
  if (positions == 0) return 0;
  std::byte* values = steps.values_in_place(line, offsets[0], positions);
  if (values == nullptr) steps.evaluate_along(line, offsets[0], positions, values = steps.spare());
  std::byte* const results = steps.spare(room);
  if (has_empty) std::memset(results, 0, static_cast<std::size_t>(count) * fold.value_bytes);
  for (std::int64_t k = 0; has_empty && k < count; ++k) steps.present()[k] = offsets[k + 1] > offsets[k];
  steps.fold_segments({values, offsets, count}, results);
  steps.finish(results, line, first, fold.last, count);
  if (has_empty) std::memset(steps.present(), 1, static_cast<std::size_t>(count));
  return count;
}

inline void reduce_long_segment(const fold_geometry& fold, std::int64_t segment) {
  const std::int64_t start = fold.job.segments.offsets[segment];
  const std::int64_t stop = fold.job.segments.stop(segment, fold.length);
  const std::int64_t part = part_length(fold, fold.groups, stop - start);
  const std::int64_t count = divide_up(stop - start, part);
  const range_reducer reducer(fold, fold.groups * count * fold.width);
  reduce_parts(fold, {0, fold.groups}, start, stop, part, reducer.extra());
  for (std::int64_t group = 0; group < fold.groups; ++group) {
    std::byte* const parts = reducer.steps().at(reducer.extra(), group * count * fold.width);
    finish_segment(fold, reducer, reducer.join_parts(parts, count, fold.group(group).count),
                   fold.group(group), segment);
  }
}

inline void segments_on_cpu(const job& job) {
  const fold_geometry fold(job);
  const segment_bounds& bounds = job.segments;
  const bool has_lines_enough = thread_count() == 1 || fold.groups >= std::int64_t{4} * thread_count();
  const auto is_long = [&](std::int64_t segment) {
    return !has_lines_enough &&
           (bounds.stop(segment, fold.length) - bounds.offsets[segment]) * fold.width > 1 << 18;
  };
  workload work = fold.work_of(fold.groups * bounds.count, fold.length / bounds.count * fold.width);
  work.estimate_is_firm &= !bounds.numpy_rules;
  const bool has_batches = fold.width == 1 && fold.batch().run != nullptr;
  if (has_batches) work.portion_cycles -= fold_geometry::portion_overhead_cycles * 0.9;
  std::atomic<bool> any_is_long{false};
  share_work(work, [&](std::int64_t first, std::int64_t stop) {
    const range_reducer reducer(fold);
    for (std::int64_t portion = first; portion < stop; ++portion) {
      const std::int64_t batched = has_batches
                                       ? reduce_batch_of_segments(fold, reducer, portion / bounds.count,
                                                                  portion % bounds.count, stop - portion)
                                       : 0;
      if (batched > 0) {
        portion += batched - 1;
      } else if (is_long(portion % bounds.count)) {
        any_is_long.store(true, std::memory_order_relaxed);
      } else {
        reduce_short_segment(fold, reducer, fold.group(portion / bounds.count), portion % bounds.count);
      }
    }
  });
  for (std::int64_t segment = 0; any_is_long.load(std::memory_order_relaxed) && segment < bounds.count;
       ++segment) {
    if (is_long(segment)) reduce_long_segment(fold, segment);
  }
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
