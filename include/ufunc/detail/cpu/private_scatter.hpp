// Threads share an `at` whose updates far outnumber the target's items. Each applies a slice of the updates
// to a private copy of the target, and the copies are then joined into the target, first to last.
//
// A sum's copies start from zero. Those of `minimum` and `maximum` start from the target, since it does no
// harm to meet a value twice. So for the target {5, 0} and the slices {0: 2} and {1: 7}, the copies of a
// maximum end as {5, 0} and {5, 7}.
#pragma once

#include <ufunc/detail/cpu/updater.hpp>
#include <ufunc/detail/layouts/allocate.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

class private_scatter {
 public:
  // How many copies pay, which may be none. Beyond these sizes they crowd the caches, or making and joining
  // them takes longer than sorting the updates. The benchmark's scatter_max and deposit would tune them.
  static std::int64_t copies_worth(std::int64_t updates, std::int64_t target_bytes, int threads) {
    if (target_bytes > std::int64_t{8} << 20) return 0;
    const std::int64_t copies = smaller(threads, 4 * updates / target_bytes);
    return copies >= 2 && 2 * copies >= threads ? copies : 0;
  }

  // The target must be dense. The job's function must be a sum, or an extreme of values of the target's type.
  private_scatter(const job& job, const scatter_tiles& tiles, std::int64_t target_bytes, std::int64_t copies)
      : job_(job),
        tiles_(tiles),
        target_(job.loops->operands[0].data),
        item_bytes_(job.code->description->bodies[body_named::update].slots[0].item_bytes),
        bytes_(static_cast<std::size_t>(target_bytes)),
        copy_stride_(scratch::padded(bytes_) + 2 * cache_line_bytes),
        copies_(copies),
        room_(copy_stride_ * static_cast<std::size_t>(copies)) {}

  void run() const {
    share_each(copies_, cycles_worth_a_thread, [&](std::int64_t slice) { apply_slice(slice); });
    // A stretch of the target stays in the first-level cache while all the copies are joined into it.
    constexpr std::size_t stretch = 8192;
    share_each(divide_up(static_cast<std::int64_t>(bytes_), stretch),
               static_cast<double>(copies_) * stretch / 4, [&](std::int64_t index) {
                 const std::size_t first = static_cast<std::size_t>(index) * stretch;
                 const std::size_t count = std::min(stretch, bytes_ - first) / item_bytes_;
                 for (std::int64_t slice = 0; slice < copies_; ++slice)
                   join(target_ + first, copy_of(slice) + first, count);
               });
  }

 private:
  algebra known() const { return job_.code->description->known; }
  std::byte* copy_of(std::int64_t slice) const {
    return room_.data + static_cast<std::size_t>(slice) * copy_stride_;
  }

  // Calls `use` with the zero of a sum's type. That of a floating-point sum is negative, since -0 + 0 is 0.
  template <class Use>
  void with_zero(const Use& use) const {
    if (known() == algebra::floating_sum) return item_bytes_ == 4 ? use(-0.0F) : use(-0.0);
    return item_bytes_ == 4 ? use(std::uint32_t{0}) : use(std::uint64_t{0});
  }

  void apply_slice(std::int64_t slice) const {
    std::byte* const copy = copy_of(slice);
    if (allows_atomic_sum(known())) {
      with_zero([&]<class T>(T zero) { std::fill_n(reinterpret_cast<T*>(copy), bytes_ / sizeof(T), zero); });
    } else {
      std::memcpy(copy, target_, bytes_);
    }
    const updater updates(job_);
    tiles_.visit(tiles_.count() * slice / copies_, tiles_.count() * (slice + 1) / copies_,
                 [&](update_tile tile) {
                   tile.target.data = copy + (tile.target.data - target_);
                   updates.apply(tile);
                 });
  }

  void join(std::byte* target, std::byte* copy, std::size_t count) const {
    if (!allows_atomic_sum(known())) {
      return chosen_cpu_block(*job_.code)
          .run(job_.state, std::array<void*, 2>{target, copy}.data(), static_cast<std::int64_t>(count),
               nullptr);
    }
    with_zero([&]<class T>(T zero) {
      for (std::size_t at = 0; at < count * sizeof(T); at += sizeof(T)) {
        // An item with no updates keeps its bits, even a subnormal one while the processor flushes those.
        if (std::memcmp(copy + at, &zero, sizeof(T)) == 0) continue;
        std::array<T, 2> both;
        std::memcpy(&both[0], target + at, sizeof(T));
        std::memcpy(&both[1], copy + at, sizeof(T));
        both[0] += both[1];
        std::memcpy(target + at, &both[0], sizeof(T));
      }
    });
  }

  const job& job_;
  const scatter_tiles& tiles_;
  std::byte* target_;
  std::size_t item_bytes_;
  std::size_t bytes_;
  std::size_t copy_stride_;  // in bytes, and such that no two copies share a pair of cache lines
  std::int64_t copies_;
  host_storage room_;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
