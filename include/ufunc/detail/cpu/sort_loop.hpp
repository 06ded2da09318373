// A stable sort on the CPU. A large range of entries is split into buckets by the leading bits in which its
// keys differ. A range that fits in the cache gets a radix sort by its three or four leading bytes, which
// leaves few ties to settle, and a very small one is sorted by counting. So the work hardly depends on the
// width of the keys. Threads share out the lines, or if those are few, each large split and then its buckets.
#pragma once

#include <ufunc/detail/cpu/share_work.hpp>
#include <ufunc/detail/cpu/tiles.hpp>
#include <ufunc/detail/layouts/allocate.hpp>
#include <ufunc/detail/seams/sort_keys.hpp>

#include <cstring>
#include <vector>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

inline constexpr double cycles_to_sort_an_item = 40;

template <class Unsigned>
constexpr int significant_bits(Unsigned value) {
  if constexpr (sizeof value > 8) {
    if (value >> 64 != 0) return 64 + significant_bits(static_cast<std::uint64_t>(value >> 64));
  }
  return value == 0 ? 0 : 64 - __builtin_clzll(static_cast<std::uint64_t>(value));
}

// A number of any type, as its bits.
template <class Bits>
struct [[gnu::may_alias]] raw_number {
  Bits bits;
};

// What `sort` moves: the numbers themselves. The result is one of its two buffers.
template <class Bits>
struct number_entries {
  using entry = raw_number<Bits>;
  using key = std::conditional_t<sizeof(Bits) < 4, std::uint32_t, Bits>;

  key key_of(entry next) const { return order(next.bits); }
  void narrow_to(key& least, key& greatest) { order.narrow_to(least, greatest); }
  void finish(std::int64_t place, entry next) const { result[place] = next; }

  key_order<Bits> order;
  entry* result;
};

// What `argsort` moves.
template <class Key>
struct numbered_entries {
  using key = Key;
  struct entry {
    Key key;
    std::conditional_t<sizeof(Key) == 4, std::uint32_t, std::uint64_t> position;
  };

  static key key_of(const entry& next) { return next.key; }
  static void narrow_to(key& /*least*/, key& /*greatest*/) {}
  void finish(std::int64_t place, const entry& next) const {
    result[place] = static_cast<std::int64_t>(next.position);
  }

  std::int64_t* result;
};

// Entries that are in their final stretch of the line, but not yet in order within it.
template <class Entry>
struct unsorted_range {
  const Entry* line;  // the buffer that holds them
  std::int64_t begin;
  std::int64_t count;
};

// `range(part, begin, end)` for equal parts of `count`, each on a thread.
template <class Range>
void for_each_part(std::int64_t count, int parts, const Range& range) {
  if (parts == 1) return range(std::size_t{0}, std::int64_t{0}, count);
  parallel_for(parts, parts, [&](std::int64_t part, int /*thread*/) {
    range(static_cast<std::size_t>(part), count * part / parts, count * (part + 1) / parts);
  });
}

// `use(entry, second(first(entry)))` for each entry, in order, but step by step for a few at a time. Few
// loads then follow a store whose address is not yet known, which takes a quarter off a sort in the cache of
// an EPYC.
template <class Entry, class First, class Second, class Use>
void in_steps(std::span<const Entry> entries, const First first, const Second second, const Use use) {
  constexpr std::size_t group = 8;
  for (; entries.size() >= group; entries = entries.subspan(group)) {
    std::array<decltype(first(entries[0])), group> firsts;
    std::array<decltype(second(firsts[0])), group> seconds;
    UFUNC_DETAIL_UNROLL(8)
    for (std::size_t k = 0; k < group; ++k) firsts[k] = first(entries[k]);
    UFUNC_DETAIL_UNROLL(8)
    for (std::size_t k = 0; k < group; ++k) seconds[k] = second(firsts[k]);
    UFUNC_DETAIL_UNROLL(8)
    for (std::size_t k = 0; k < group; ++k) use(entries[k], seconds[k]);
  }
  for (const Entry& next : entries) use(next, second(first(next)));
}

// Moves each entry to the next place of its bucket.
template <class Entry, class BucketOf, class Place>
void deal_out(std::span<const Entry> entries, const BucketOf& bucket_of, Place* places, Entry* to) {
  in_steps(
      entries, bucket_of, [places](std::size_t bucket) { return places[bucket]++; },
      [to](const Entry& next, Place place) { to[place] = next; });
}

// `count(bucket)` for each entry.
template <class Entry, class BucketOf, class Count>
void count_buckets(std::span<const Entry> entries, const BucketOf& bucket_of, const Count& count) {
  in_steps(
      entries, bucket_of, [count](std::size_t bucket) { return count(bucket), 0; },
      [](const Entry& /*next*/, int /*nothing*/) {});
}

// One thread's means to sort lines, with or without the help of others.
template <class Entries>
class line_sorter {
 public:
  using entry = typename Entries::entry;
  using range = unsorted_range<entry>;

  // The line may be in one of the buffers, and is otherwise only read.
  void sort(const Entries& entries, const entry* line, std::int64_t length, std::array<entry*, 2> buffers,
            int threads) {
    if (threads == 1) return sort_alone(entries, {line, 0, length}, buffers);
    std::vector<range> small;
    for (pending_.push_back({line, 0, length}); !pending_.empty();) {
      const range next = pending_.back();
      pending_.pop_back();
      const auto parts = static_cast<int>(smaller(threads, next.count / least_part));
      // Threads that share a split wait for one another three times, so they share only a range that would be
      // more than one thread's part of the line.
      if (next.count <= length / threads || parts < 2) {
        small.push_back(next);
      } else {
        split(entries, next, buffers, parts);
      }
    }
    std::vector<line_sorter> helpers(static_cast<std::size_t>(threads));
    parallel_for(std::ssize(small), threads, [&](std::int64_t task, int thread) {
      helpers[static_cast<std::size_t>(thread)].sort_alone(entries, small[static_cast<std::size_t>(task)],
                                                           buffers);
    });
  }

 private:
  using key = typename Entries::key;
  static constexpr std::int64_t most_counted = sizeof(key) == 4 ? 64 : 32;
  static constexpr std::int64_t most_in_cache = (1 << 19) / sizeof(entry);
  static constexpr std::size_t lanes = 8;
  static constexpr std::int64_t least_part = 8192;
  static constexpr int most_bucket_bits = 11;

  struct key_bounds {
    key least = ~key{0};
    key greatest = 0;

    void add(key low, key high) {
      least = low < least ? low : least;
      greatest = high > greatest ? high : greatest;
    }
  };

  // How many of `all` are below each of the `lanes` keys at `own`.
  static std::array<std::int32_t, lanes> count_below(std::span<const key> all, const key* own) {
    std::array<std::int32_t, lanes> below{};
    if constexpr (sizeof(key) == 4) {
      // NOLINTNEXTLINE(modernize-use-using): g++ would drop the attribute
      typedef std::int32_t four __attribute__((vector_size(16)));
      four given[2];
      four counts[2] = {};
      std::memcpy(given, own, sizeof given);
      for (const key other : all) {
        counts[0] -= static_cast<std::int32_t>(other) < given[0];
        counts[1] -= static_cast<std::int32_t>(other) < given[1];
      }
      std::memcpy(below.data(), counts, sizeof counts);
    } else {
      for (const key other : all) {
        UFUNC_DETAIL_UNROLL(8)
        for (std::size_t lane = 0; lane < lanes; ++lane) below[lane] += other < own[lane] ? 1 : 0;
      }
    }
    return below;
  }

  // An entry's place is the number of smaller keys, plus that of the equal ones before it. Nothing branches
  // on a key.
  static void sort_by_counting(const Entries entries, range some) {
    // Every processor has vectors that compare signed words.
    constexpr key flipped = sizeof(key) == 4 ? 1U << 31 : 0;
    const auto count = static_cast<std::size_t>(some.count);
    if (count == 1) return entries.finish(some.begin, some.line[some.begin]);
    std::array<entry, std::size_t{most_counted}> held;
    std::array<key, std::size_t{most_counted} + lanes> keys;
    std::array<std::uint8_t, std::size_t{most_counted}> taken{};
    for (std::size_t k = 0; k < count; ++k)
      keys[k] = entries.key_of(held[k] = (some.line + some.begin)[k]) ^ flipped;
    for (std::size_t lane = 0; lane < lanes; ++lane) keys[count + lane] = 0;
    for (std::size_t first = 0; first < count; first += lanes) {
      const auto below = count_below({keys.data(), count}, &keys[first]);
      for (std::size_t lane = 0; lane < lanes && first + lane < count; ++lane)
        entries.finish(some.begin + below[lane] + taken[static_cast<std::size_t>(below[lane])]++,
                       held[first + lane]);
    }
  }

  void sort_alone(const Entries& entries, range whole, std::array<entry*, 2> buffers) {
    for (range next = whole;; next = pending_.back(), pending_.pop_back()) {
      if (next.count <= most_counted) {
        sort_by_counting(entries, next);
      } else if (next.count <= most_in_cache) {
        sort_in_cache(entries, next, buffers);
      } else {
        split(entries, next, buffers, 1);
      }
      if (pending_.empty()) return;
    }
  }

  // Sorts by the leading bytes of the keys' distances from the least, and makes a pending range of each tie.
  void sort_in_cache(Entries entries, range whole, std::array<entry*, 2> buffers) {
    const key_bounds bounds = narrow_to_bounds(entries, whole.line + whole.begin, whole.count, 1);
    const int key_bits = significant_bits(bounds.greatest - bounds.least);
    const auto digits = static_cast<int>(smaller((key_bits + 7) / 8, whole.count < 2048 ? 3 : 4));
    const int shift = key_bits > 8 * digits ? key_bits - 8 * digits : 0;
    const auto prefix_of = [entries, least = bounds.least, shift](const entry& next) {
      return static_cast<std::uint32_t>((entries.key_of(next) - least) >> shift);
    };
    const auto entries_of = [&](const entry* line) {
      return std::span(line + whole.begin, static_cast<std::size_t>(whole.count));
    };
    std::array<std::array<std::uint32_t, 256>, 4> places{};
    count_buckets(entries_of(whole.line), prefix_of, [&places, digits](std::size_t prefix) {
      UFUNC_DETAIL_UNROLL(4)
      for (int digit = 0; digit < 4; ++digit) {
        if (digit < digits) ++places[static_cast<std::size_t>(digit)][prefix >> 8 * digit & 0xff];
      }
    });
    for (int digit = 0; digit < digits; ++digit) {
      auto& of_digit = places[static_cast<std::size_t>(digit)];
      std::uint32_t place = 0;
      UFUNC_DETAIL_UNROLL(8)
      for (std::uint32_t& of_value : of_digit) place += std::exchange(of_value, place);
      entry* const target = buffers[whole.line == buffers[0] ? 1 : 0];
      const auto digit_of = [entries, least = bounds.least, bits = shift + 8 * digit](const entry& next) {
        return std::size_t{static_cast<std::uint8_t>((entries.key_of(next) - least) >> bits)};
      };
      deal_out(entries_of(whole.line), digit_of, of_digit.data(), target + whole.begin);
      whole.line = target;
    }
    finish(entries, whole, 1);
    if (shift == 0) return;
    const std::span<const entry> sorted = entries_of(whole.line);
    for (std::size_t first = 0, end = 1; first < sorted.size(); first = end++) {
      const std::uint32_t prefix = prefix_of(sorted[first]);
      while (end < sorted.size() && prefix_of(sorted[end]) == prefix) ++end;
      if (end - first > 1)
        pending_.push_back({whole.line, whole.begin + static_cast<std::int64_t>(first),
                            static_cast<std::int64_t>(end - first)});
    }
  }

  // Finds the least and the greatest key of a range, and narrows the order to that range.
  key_bounds narrow_to_bounds(Entries& entries, const entry* first, std::int64_t count, int parts) {
    bounds_.resize(static_cast<std::size_t>(parts));
    for_each_part(count, parts, [&](std::size_t part, std::int64_t begin, std::int64_t end) {
      const Entries own = entries;
      key_bounds found;
      for (const entry& next : std::span(first + begin, first + end))
        found.add(own.key_of(next), own.key_of(next));
      bounds_[part] = found;
    });
    key_bounds all;
    for (const key_bounds& of_part : bounds_) all.add(of_part.least, of_part.greatest);
    entries.narrow_to(all.least, all.greatest);
    return all;
  }

  static void finish(const Entries& entries, range sorted, int parts) {
    if (static_cast<const void*>(sorted.line) == entries.result) return;
    for_each_part(sorted.count, parts, [&](std::size_t /*part*/, std::int64_t begin, std::int64_t end) {
      const Entries own = entries;
      for (std::int64_t at = sorted.begin + begin; at < sorted.begin + end; ++at)
        own.finish(at, sorted.line[at]);
    });
  }

  // Moves the range into the other buffer, bucket by bucket, and adds the buckets that need more work to the
  // pending ones. The loops copy what they need, since for all that the compiler knows, their stores change
  // it.
  void split(Entries entries, range whole, std::array<entry*, 2> buffers, int parts) {
    const entry* const first = whole.line + whole.begin;
    const key_bounds bounds = narrow_to_bounds(entries, first, whole.count, parts);
    if (bounds.least == bounds.greatest) return finish(entries, whole, parts);
    const int wanted_bits = static_cast<int>(
        smaller(significant_bits(static_cast<std::uint64_t>(whole.count)) - 8, most_bucket_bits));
    const int key_bits = significant_bits(bounds.greatest - bounds.least);
    const int shift = key_bits <= most_bucket_bits ? 0 : key_bits - wanted_bits;
    const auto bucket_of = [entries, least = bounds.least, shift](const entry& next) {
      return static_cast<std::size_t>((entries.key_of(next) - least) >> shift);
    };
    const std::size_t buckets = static_cast<std::size_t>((bounds.greatest - bounds.least) >> shift) + 1;
    // Parts must not share a cache line.
    const std::size_t part_step = parts == 1 ? buckets : buckets + 16;
    places_.assign(part_step * static_cast<std::size_t>(parts), 0);
    for_each_part(whole.count, parts, [&](std::size_t part, std::int64_t begin, std::int64_t end) {
      count_buckets(std::span(first + begin, first + end), bucket_of,
                    [counts = &places_[part * part_step]](std::size_t bucket) { ++counts[bucket]; });
    });
    std::int64_t place = whole.begin;
    for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
      for (std::size_t at = bucket; at < places_.size(); at += part_step)
        place += std::exchange(places_[at], place);
    }
    entry* const target = buffers[whole.line == buffers[0] ? 1 : 0];
    for_each_part(whole.count, parts, [&](std::size_t part, std::int64_t begin, std::int64_t end) {
      deal_out(std::span(first + begin, first + end), bucket_of, &places_[part * part_step], target);
    });
    if (shift == 0) return finish(entries, {target, whole.begin, whole.count}, parts);
    std::int64_t begin = whole.begin;
    for (const std::int64_t end : std::span(places_).last(part_step).first(buckets)) {
      if (end > begin) pending_.push_back({target, begin, end - begin});
      begin = end;
    }
  }

  std::vector<range> pending_;
  std::vector<key_bounds> bounds_;    // by part
  std::vector<std::int64_t> places_;  // by part and bucket
};

struct dense_lines {
  const std::byte* source;
  std::byte* result;
  std::int64_t count;
  std::int64_t length;
};

// `sort_range(first line, end, threads)`, for ranges that cover the lines.
template <class SortRange>
void share_lines(const dense_lines& lines, const SortRange& sort_range) {
  const double cycles = cycles_to_sort_an_item * static_cast<double>(lines.length);
  const int helpers = threads_worth(cycles / 8);
  // Threads that share a line wait for one another, so they do that only if whole lines would leave many
  // idle.
  const bool are_enough = 4 * lines.count >= 3 * divide_up(lines.count, helpers) * helpers;
  if (!are_enough && lines.count < helpers * std::int64_t{2})
    return sort_range(std::int64_t{0}, lines.count, helpers);
  share_work({lines.count, cycles, true},
             [&](std::int64_t begin, std::int64_t end) { sort_range(begin, end, 1); });
}

template <class Bits>
void sort_on_cpu(const dense_lines& lines, key_order<Bits> order) {
  using entry = raw_number<Bits>;
  share_lines(lines, [&](std::int64_t line, std::int64_t end, int threads) {
    const host_storage spare(static_cast<std::size_t>(lines.length) * sizeof(entry));
    line_sorter<number_entries<Bits>> sorter;
    for (; line < end; ++line) {
      entry* const result = reinterpret_cast<entry*>(lines.result) + line * lines.length;
      sorter.sort({order, result}, reinterpret_cast<const entry*>(lines.source) + line * lines.length,
                  lines.length, {result, reinterpret_cast<entry*>(spare.data)}, threads);
    }
  });
}

// `Key` holds both a key and a position.
template <class Key, class Bits>
void argsort_on_cpu_as(const dense_lines& lines, key_order<Bits> order) {
  using entry = typename numbered_entries<Key>::entry;
  share_lines(lines, [&](std::int64_t line, std::int64_t end, int threads) {
    const host_storage room(2 * static_cast<std::size_t>(lines.length) * sizeof(entry));
    auto* const entries = reinterpret_cast<entry*>(room.data);
    line_sorter<numbered_entries<Key>> sorter;
    for (; line < end; ++line) {
      const auto* const numbers =
          reinterpret_cast<const raw_number<Bits>*>(lines.source) + line * lines.length;
      for_each_part(lines.length, threads, [=](std::size_t /*part*/, std::int64_t at, std::int64_t stop) {
        for (; at < stop; ++at)
          entries[at] = {order(numbers[at].bits), static_cast<decltype(entry::position)>(at)};
      });
      sorter.sort({reinterpret_cast<std::int64_t*>(lines.result) + line * lines.length}, entries,
                  lines.length, {entries, entries + lines.length}, threads);
    }
  });
}

template <class Bits>
void argsort_on_cpu(const dense_lines& lines, key_order<Bits> order) {
  if constexpr (sizeof(Bits) <= 4) {
    if (lines.length >> 32 == 0) return argsort_on_cpu_as<std::uint32_t>(lines, order);
  }
  argsort_on_cpu_as<std::conditional_t<sizeof(Bits) <= 8, std::uint64_t, Bits>>(lines, order);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
