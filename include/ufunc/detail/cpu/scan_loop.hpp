// A scan on the CPU. A line is cut into runs of a fixed length; each is scanned by itself, and then joined to
// the fold of the runs before it. So the bits are the same for any number of threads.
//
// For example, with runs of three, the running sum of 1 2 3 4 5 6 is first 1 3 6 and 4 9 15. The first run's
// total, 6, is then joined to each value of the second, which gives 10 15 21.
#pragma once

#include <ufunc/detail/cpu/fold_steps.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

class run_scanner {
 public:
  explicit run_scanner(const fold_geometry& fold)
      : fold_(fold), run_(smaller(fold.capacity, fold.length)), steps_(fold, 2 * run_ + 2) {}

  const fold_steps& steps() const { return steps_; }

  // Returns the run's total.
  std::byte* scan(std::int64_t line, std::int64_t run) {
    count_ = smaller(run_, fold_.length - run * run_);
    steps_.evaluate_along(line, run * run_, count_, steps_.spare());
    steps_.scan_in_place(steps_.spare(), count_);
    return steps_.spare(count_ - 1);
  }

  // `before` is not read for the first run.
  void write(std::int64_t line, std::int64_t run, std::byte* before) const {
    spread(run, before);
    write_piece(line, run, 0, count_);
  }

  void scan_line(std::int64_t line) {
    std::byte* const before = steps_.spare(2 * run_);
    std::byte* const through = steps_.at(before, 1);
    for (std::int64_t run = 0; run * run_ < fold_.length; ++run) {
      count_ = smaller(run_, fold_.length - run * run_);
      spread(run, before);
      // In small pieces, so that memory is busy with the next one while this one is scanned.
      for (std::int64_t first = 0; first < count_; first += piece) {
        const std::int64_t count = smaller(piece, count_ - first);
        const std::int64_t known = first > 0 ? 1 : 0;
        steps_.evaluate_along(line, run * run_ + first, count, steps_.spare(first));
        if (first > 0) steps_.copy(through, steps_.spare(first - 1));
        steps_.scan_in_place(steps_.spare(first - known), count + known);
        steps_.copy(steps_.spare(first + count - 1), through);
        write_piece(line, run, first, count);
      }
      if (run > 0) steps_.scan_in_place(before, 2);
      steps_.copy(through, before);
    }
  }

 private:
  static constexpr std::int64_t piece = 192;

  void spread(std::int64_t run, std::byte* before) const {
    const auto bytes = static_cast<std::int64_t>(fold_.value_bytes);
    if (run > 0) copy_patch({before, 0, 0}, {steps_.spare(run_), 0, bytes}, 1, count_, fold_.value_bytes);
  }

  void write_piece(std::int64_t line, std::int64_t run, std::int64_t first, std::int64_t count) const {
    if (run > 0) steps_.combine(steps_.spare(run_), steps_.spare(first), steps_.spare(first), count);
    steps_.finish(steps_.spare(first), line, run * run_ + first, fold_.last, count);
  }

  const fold_geometry& fold_;
  std::int64_t run_;
  std::int64_t count_ = 0;
  fold_steps steps_;
};

// For few lines: one pass for the runs' totals, and another to write.
inline void scan_in_two_passes(const fold_geometry& fold) {
  const std::int64_t runs = divide_up(fold.length, fold.capacity);
  const fold_steps totals(fold, fold.lines * runs);
  const workload work = fold.work_of(fold.lines * runs, 4 * fold.capacity);
  share_work(work, [&](std::int64_t first, std::int64_t stop) {
    run_scanner scanner(fold);
    for (std::int64_t portion = first; portion < stop; ++portion) {
      const std::int64_t line = portion % fold.lines;
      totals.copy(scanner.scan(line, portion / fold.lines), totals.spare(line * runs + portion / fold.lines));
    }
  });
  for (std::int64_t line = 0; line < fold.lines; ++line)
    totals.scan_in_place(totals.spare(line * runs), runs);
  share_work(work, [&](std::int64_t first, std::int64_t stop) {
    run_scanner scanner(fold);
    for (std::int64_t portion = first; portion < stop; ++portion) {
      const std::int64_t line = portion % fold.lines;
      const std::int64_t run = portion / fold.lines;
      scanner.scan(line, run);
      scanner.write(line, run, totals.spare(line * runs + (run > 0 ? run - 1 : 0)));
    }
  });
}

// The same runs, for a group of lines that go side by side in vectors. Each value here is a row of them.
class group_scanner {
 public:
  explicit group_scanner(const fold_geometry& fold) : fold_(fold), steps_(fold, 4 * fold.width) {}

  // Returns the run's total.
  std::byte* total(fold_geometry::line_range lines, std::int64_t run) const {
    scan(lines, run, [](std::int64_t /*position*/) {});
    return in_run();
  }

  // `before` is not read for the first run. Returns the fold up to the run's end.
  std::byte* write(fold_geometry::line_range lines, std::int64_t run, std::byte* before) const {
    std::byte* const through = run > 0 ? steps_.spare(2 * fold_.width) : in_run();
    scan(lines, run, [&](std::int64_t position) {
      if (run > 0) steps_.combine(before, in_run(), through, lines.count);
      steps_.finish(through, lines.first, position, fold_.kept_rank - 1, lines.count);
    });
    return through;
  }

  void scan_group(fold_geometry::line_range lines) const {
    std::byte* const before = steps_.spare(3 * fold_.width);
    for (std::int64_t run = 0; run * fold_.capacity < fold_.length; ++run)
      steps_.copy(write(lines, run, before), before, lines.count);
  }

 private:
  std::byte* in_run() const { return steps_.spare(fold_.width); }

  template <class Use>
  void scan(fold_geometry::line_range lines, std::int64_t run, const Use& use) const {
    const std::int64_t first = run * fold_.capacity;
    for (std::int64_t position = first; position < smaller(first + fold_.capacity, fold_.length);
         ++position) {
      steps_.evaluate_across(lines, position, position == first ? in_run() : steps_.spare());
      if (position > first) steps_.combine(in_run(), steps_.spare(), in_run(), lines.count);
      use(position);
    }
  }

  const fold_geometry& fold_;
  fold_steps steps_;
};

// For few groups, as `scan_in_two_passes` is for few lines.
inline void scan_groups_in_two_passes(const fold_geometry& fold) {
  const std::int64_t runs = divide_up(fold.length, fold.capacity);
  const fold_steps totals(fold, fold.groups * runs * fold.width);
  const auto total_of = [&](std::int64_t portion) { return totals.spare(portion * fold.width); };
  const auto for_each_run = [&](std::int64_t count, const auto& visit) {
    share_work(fold.work_of(count * fold.groups, 4 * fold.capacity * fold.width),
               [&](std::int64_t portion, std::int64_t stop) {
                 const group_scanner scanner(fold);
                 for (; portion < stop; ++portion) visit(scanner, portion, fold.group(portion % fold.groups));
               });
  };
  for_each_run(runs - 1,
               [&](const group_scanner& scanner, std::int64_t portion, fold_geometry::line_range lines) {
                 totals.copy(scanner.total(lines, portion / fold.groups), total_of(portion), lines.count);
               });
  for (std::int64_t portion = fold.groups; portion < (runs - 1) * fold.groups; ++portion) {
    totals.combine(total_of(portion - fold.groups), total_of(portion), total_of(portion),
                   fold.group(portion % fold.groups).count);
  }
  for_each_run(runs,
               [&](const group_scanner& scanner, std::int64_t portion, fold_geometry::line_range lines) {
                 scanner.write(lines, portion / fold.groups,
                               portion < fold.groups ? nullptr : total_of(portion - fold.groups));
               });
}

inline void scan_on_cpu(const job& job) {
  const fold_geometry fold(job);
  // Two passes evaluate each element twice, so they pay only if most threads would be idle.
  const bool has_idle_threads = thread_count() > 2 * fold.groups;
  const std::int64_t least_runs = fold.width == 1 ? 32 : 4;
  if (has_idle_threads && fold.length >= least_runs * fold.capacity)
    return fold.width == 1 ? scan_in_two_passes(fold) : scan_groups_in_two_passes(fold);
  share_work(fold.work_of(fold.groups, 4 * fold.length * fold.width),
             [&](std::int64_t first, std::int64_t stop) {
               if (fold.width == 1) {
                 run_scanner scanner(fold);
                 for (std::int64_t line = first; line < stop; ++line) scanner.scan_line(line);
               } else {
                 const group_scanner scanner(fold);
                 for (std::int64_t group = first; group < stop; ++group)
                   scanner.scan_group(fold.group(group));
               }
             });
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
