// Threads share an `at` whose updates far outnumber the target's items. Each applies a slice of the updates
// to a private copy of the target, whose items start at a *neutral* value, as a sum's start at zero. The
// copies are then joined, first to last, and the result is joined into the target.
//
// Take a maximum of the target {5, 0, 3}, and the slices {0: 2} and {1: 7}. The copies end as {2, -inf, -inf}
// and {-inf, 7, -inf}, which join to {2, 7, -inf}. The target becomes {5, 7, 3}. Its last item is neither
// read nor written, since another of the user's threads may be at work on it.
#pragma once

#include <ufunc/detail/cpu/updater.hpp>
#include <ufunc/detail/layouts/allocate.hpp>

#include <algorithm>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// A dense target whose items have 1, 2, 4 or 8 bytes. The function is a sum, or else it is associative and
// has one array of values, of the target's type.
struct copiable_target {
  std::int64_t bytes = 0;  // 0 if the call does not suit private copies
  std::uint64_t neutral_bits = 0;
};

class private_scatter {
 public:
  // How many copies pay, which may be none. Beyond these sizes they crowd the caches, or making and joining
  // them takes longer than sorting the updates. The benchmark's scatter_max and deposit would tune them.
  static std::int64_t copies_worth(std::int64_t updates, std::int64_t target_bytes, int threads) {
    if (target_bytes == 0 || target_bytes > std::int64_t{8} << 20) return 0;
    const std::int64_t copies = smaller(threads, 4 * updates / target_bytes);
    if (copies < 2 || 2 * copies < threads) return 0;
    // Each byte of a copy, in pages that are new, takes about as long as an update that its thread is spared.
    return updates - updates / copies >= target_bytes ? copies : 0;
  }

  private_scatter(const job& job, const scatter_tiles& tiles, copiable_target target, std::int64_t copies)
      : job_(job),
        tiles_(tiles),
        target_(job.loops->operands[0].data),
        item_bytes_(job.code->description->bodies[body_named::update].slots[0].item_bytes),
        bytes_(static_cast<std::size_t>(target.bytes)),
        neutral_bits_(target.neutral_bits),
        copy_stride_(scratch::padded(bytes_) + 2 * cache_line_bytes),
        copies_(copies),
        room_(copy_stride_ * static_cast<std::size_t>(copies)) {}

  void run() const {
    share_each(copies_, cycles_worth_a_thread, [&](std::int64_t slice) { apply_slice(slice); });
    // A stretch of the first copy stays in the first-level cache while the others are joined into it.
    constexpr std::size_t stretch = 8192;
    const auto join_stretch = [&](std::int64_t index) {
      const std::size_t first = static_cast<std::size_t>(index) * stretch;
      const std::size_t count = std::min(stretch, bytes_ - first) / item_bytes_;
      for (std::int64_t slice = 1; slice < copies_; ++slice)
        join(copy_of(0) + first, copy_of(slice) + first, count);
      join_changed(target_ + first, copy_of(0) + first, count);
    };
    share_each(divide_up(static_cast<std::int64_t>(bytes_), stretch),
               static_cast<double>(copies_) * stretch / 4, join_stretch);
  }

 private:
  std::byte* copy_of(std::int64_t slice) const {
    return room_.data + static_cast<std::size_t>(slice) * copy_stride_;
  }

  // Calls `use` with the neutral value, as an unsigned integer of an item's size.
  template <class Use>
  void with_neutral(const Use& use) const {
    if (item_bytes_ == 1) return use(static_cast<std::uint8_t>(neutral_bits_));
    if (item_bytes_ == 2) return use(static_cast<std::uint16_t>(neutral_bits_));
    return item_bytes_ == 4 ? use(static_cast<std::uint32_t>(neutral_bits_)) : use(neutral_bits_);
  }

  void apply_slice(std::int64_t slice) const {
    std::byte* const copy = copy_of(slice);
    with_neutral([copy, bytes = bytes_](auto neutral) {
      for (std::size_t at = 0; at < bytes; at += sizeof neutral)
        std::memcpy(copy + at, &neutral, sizeof neutral);
    });
    const updater updates(job_);
    tiles_.visit(tiles_.count() * slice / copies_, tiles_.count() * (slice + 1) / copies_,
                 [&](update_tile tile) {
                   tile.target.data = copy + (tile.target.data - target_);
                   updates.apply(tile);
                 });
  }

  // A sum's values may have another type than its target, so its body cannot join copies.
  template <class T>
  static void add_items(std::byte* to, const std::byte* from, std::size_t count) {
    for (std::size_t at = 0; at < count * sizeof(T); at += sizeof(T)) {
      T sum;
      T next;
      std::memcpy(&sum, to + at, sizeof sum);
      std::memcpy(&next, from + at, sizeof next);
      sum += next;
      std::memcpy(to + at, &sum, sizeof sum);
    }
  }

  void join(std::byte* to, std::byte* from, std::size_t count) const {
    const algebra known = job_.code->description->known;
    const bool is_wide = item_bytes_ == 8;
    if (known == algebra::floating_sum)
      return (is_wide ? add_items<double> : add_items<float>)(to, from, count);
    if (known == algebra::integer_sum)
      return (is_wide ? add_items<std::uint64_t> : add_items<std::uint32_t>)(to, from, count);
    chosen_cpu_block(*job_.code)
        .run(job_.state, std::array<void*, 2>{to, from}.data(), static_cast<std::int64_t>(count), nullptr);
  }

  void join_changed(std::byte* to, std::byte* from, std::size_t count) const {
    with_neutral([&](auto neutral) {
      constexpr std::size_t size = sizeof neutral;
      for (std::size_t first = 0, end = 0; first < count; first = ++end) {
        while (end < count && std::memcmp(from + end * size, &neutral, size) != 0) ++end;
        if (end > first) join(to + first * size, from + first * size, end - first);
      }
    });
  }

  const job& job_;
  const scatter_tiles& tiles_;
  std::byte* target_;
  std::size_t item_bytes_;
  std::size_t bytes_;
  std::uint64_t neutral_bits_;
  std::size_t copy_stride_;  // in bytes, and such that no two copies share a pair of cache lines
  std::int64_t copies_;
  host_storage room_;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
