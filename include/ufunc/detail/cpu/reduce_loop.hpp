// A reduction on the CPU. Its tree joins neighbours, then neighbouring pairs, and so on, so the order is
// kept, a sum is pairwise, and any split at a power of two leaves the bits alone. The GPU uses the same tree.
#pragma once

#include <ufunc/detail/cpu/fold_steps.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Folds a stream of rows of values. It holds a subtree for each set bit of their count.
class pairwise_stack {
 public:
  // How many rows of room a stack needs to fold this many rows.
  static std::int64_t depth_for(std::int64_t rows) {
    return 65 - __builtin_clzll(static_cast<std::uint64_t>(rows));
  }

  pairwise_stack(const fold_steps& steps, std::byte* room, std::int64_t width)
      : steps_(steps), room_(room), width_(width) {}

  // Where to put the next row, before `push`.
  std::byte* next() const { return row(depth_); }

  void push() {
    ++depth_;
    for (std::int64_t count = ++count_; count % 2 == 0; count /= 2) join();
  }

  std::byte* total() {
    while (depth_ > 1) join();
    return room_;
  }

 private:
  std::byte* row(std::int64_t index) const { return steps_.at(room_, index * width_); }
  void join() {
    --depth_;
    steps_.combine(row(depth_ - 1), row(depth_), row(depth_ - 1), width_);
  }

  const fold_steps& steps_;
  std::byte* room_;
  std::int64_t width_;
  std::int64_t depth_ = 0;
  std::int64_t count_ = 0;
};

// One thread's means to reduce ranges of positions.
class range_reducer {
 public:
  // `extra_values` more are the caller's, at `extra()`.
  explicit range_reducer(const fold_geometry& fold, std::int64_t extra_values = 0)
      : fold_(fold),
        run_(fold.width > 1 ? fold.width : smaller(fold.capacity, fold.length)),
        extra_at_(2 * run_ + fold.width * pairwise_stack::depth_for(fold.length)),
        steps_(fold, extra_at_ + extra_values) {}

  const fold_steps& steps() const { return steps_; }
  std::byte* extra() const { return steps_.spare(extra_at_); }
  pairwise_stack new_stack(std::int64_t width) const { return {steps_, steps_.spare(2 * run_), width}; }

  // One value for each line, valid until the next call.
  std::byte* reduce(fold_geometry::line_range lines, std::int64_t begin, std::int64_t end) const {
    pairwise_stack stack = new_stack(lines.count);
    if (fold_.has_strips) return reduce_strips(lines, begin, end, stack);
    for (std::int64_t position = begin; position < end; stack.push()) {
      if (lines.count >= least_banded_width) {
        reduce_band(lines, position, smaller(position + band_rows, end), stack.next());
        position += band_rows;
      } else if (fold_.width > 1) {
        reduce_rows(lines, position, position + 1 < end, stack.next());
        position += 2;
      } else {
        const std::int64_t count = smaller(fold_.capacity, end - position);
        steps_.copy(reduce_run(lines.first, position, count), stack.next());
        position += count;
      }
    }
    return stack.total();
  }

  // Joins the results of consecutive ranges of one power-of-two length.
  std::byte* join_parts(std::byte* parts, std::int64_t count, std::int64_t width) const {
    pairwise_stack stack = new_stack(width);
    for (std::int64_t part = 0; part < count; ++part, stack.push()) {
      steps_.copy(steps_.at(parts, part * fold_.width), stack.next(), width);
    }
    return stack.total();
  }

 private:
  static constexpr std::int64_t band_rows = 8;
  static constexpr std::int64_t least_banded_width = 1024;

  std::byte* reduce_strips(fold_geometry::line_range lines, std::int64_t begin, std::int64_t end,
                           pairwise_stack& stack) const {
    std::int64_t position = steps_.fold_strips(lines, begin, end, stack);
    if (position == end) return stack.total();
    // The stack has room for every level of the tree. Whole strips leave the lowest levels unused, which is
    // enough for the positions that are left over.
    pairwise_stack rest(steps_, stack.next(), lines.count);
    for (; position < end; position += 2, rest.push())
      reduce_rows(lines, position, position + 1 < end, rest.next());
    rest.total();
    stack.push();
    return stack.total();
  }

  // The subtrees of wide rows do not fit in the nearest cache, so the lowest levels go strip by strip.
  void reduce_band(fold_geometry::line_range lines, std::int64_t begin, std::int64_t end,
                   std::byte* result) const {
    // At most an eighth of the row, so that a strip's whole stack fits in one spare run.
    const std::int64_t strip = lines.count / 512 * 64;
    for (std::int64_t done = 0; done < lines.count; done += strip) {
      const fold_geometry::line_range some{lines.first + done, smaller(strip, lines.count - done)};
      pairwise_stack stack(steps_, steps_.spare(run_), some.count);
      for (std::int64_t position = begin; position < end; position += 2, stack.push())
        reduce_rows(some, position, position + 1 < end, stack.next());
      steps_.copy(stack.total(), steps_.at(result, done), some.count);
    }
  }

  // Two rows at a time, so that plain elements are combined straight from memory.
  void reduce_rows(fold_geometry::line_range lines, std::int64_t position, bool has_second,
                   std::byte* result) const {
    const auto row = [&](std::int64_t at, std::byte* room) {
      if (std::byte* in_place = has_second ? steps_.values_in_place(lines.first, at, lines.count) : nullptr)
        return in_place;
      steps_.evaluate_across(lines, at, room);
      return room;
    };
    std::byte* const first = row(position, result);
    if (has_second) steps_.combine(first, row(position + 1, steps_.spare()), result, lines.count);
  }

  std::byte* reduce_run(std::int64_t line, std::int64_t position, std::int64_t count) const {
    if (steps_.try_locate_extreme(line, position, count, steps_.spare())) return steps_.spare();
    std::byte* values = steps_.values_in_place(line, position, count);
    if (values == nullptr) steps_.evaluate_along(line, position, count, values = steps_.spare());
    for (; count > 1; count = (count + 1) / 2) {
      std::byte* const other = values == steps_.spare(run_) ? steps_.spare() : steps_.spare(run_);
      steps_.combine_pairs(values, other, count / 2);
      if (count % 2 == 1) steps_.copy(steps_.at(values, count - 1), steps_.at(other, count / 2));
      values = other;
    }
    return values;
  }

  const fold_geometry& fold_;
  std::int64_t run_;
  std::int64_t extra_at_;
  fold_steps steps_;
};

// The length of a part, if `groups` groups over `length` positions are too few tasks for the threads.
inline std::int64_t part_length(const fold_geometry& fold, std::int64_t groups, std::int64_t length) {
  std::int64_t part = fold.width > 1 ? 256 : fold.capacity;
  while (part < length &&
         (thread_count() == 1 || groups * divide_up(length, part) > std::int64_t{16} * thread_count())) {
    part *= 2;
  }
  return part;
}

// Fills `parts`, group by group, with `fold.width` values for each part of the range.
inline void reduce_parts(const fold_geometry& fold, fold_geometry::line_range groups, std::int64_t begin,
                         std::int64_t end, std::int64_t part, std::byte* parts) {
  const std::int64_t count = divide_up(end - begin, part);
  share_work(
      fold.work_of(groups.count * count, part * fold.width), [&](std::int64_t first, std::int64_t stop) {
        const range_reducer reducer(fold);
        for (std::int64_t task = first; task < stop; ++task) {
          // Neighbouring tasks take the same part of different lines, which may share cache lines.
          const std::int64_t group = task % groups.count;
          const std::int64_t start = begin + task / groups.count * part;
          const fold_geometry::line_range lines = fold.group(groups.first + group);
          reducer.steps().copy(reducer.reduce(lines, start, smaller(start + part, end)),
                               reducer.steps().at(parts, (group * count + task / groups.count) * fold.width),
                               lines.count);
        }
      });
}

inline void reduce_on_cpu(const job& job) {
  const fold_geometry fold(job);
  const std::size_t line_axis = fold.kept_rank == 0 ? 0 : fold.kept_rank - 1;
  const std::int64_t part = part_length(fold, fold.groups, fold.length);
  const std::int64_t count = divide_up(fold.length, part);
  if (count == 1) {
    return share_work(fold.work_of(fold.groups, fold.length * fold.width), [&](std::int64_t first,
                                                                               std::int64_t stop) {
      const range_reducer reducer(fold);
      for (std::int64_t group = first; group < stop; ++group) {
        const fold_geometry::line_range lines = fold.group(group);
        reducer.steps().finish(reducer.reduce(lines, 0, fold.length), lines.first, 0, line_axis, lines.count);
      }
    });
  }
  const range_reducer reducer(fold, fold.groups * count * fold.width);
  reduce_parts(fold, {0, fold.groups}, 0, fold.length, part, reducer.extra());
  for (std::int64_t group = 0; group < fold.groups; ++group) {
    const fold_geometry::line_range lines = fold.group(group);
    std::byte* const parts = reducer.steps().at(reducer.extra(), group * count * fold.width);
    reducer.steps().finish(reducer.join_parts(parts, count, lines.count), lines.first, 0, line_axis,
                           lines.count);
  }
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
