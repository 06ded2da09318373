// The batch bodies of folds, as site.hpp lists them.
#pragma once

#include <ufunc/detail/seams/batches.hpp>
#include <ufunc/detail/typed/fold_bodies.hpp>

#include <bit>
#include <cstring>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// The tree over `Count` neighbouring values, which is a power of two.
template <std::size_t Count, class State, class Get>
typename State::accumulator fold_whole(const State& state, const Get& get, std::size_t first) {
  if constexpr (Count == 1) {
    return get(first);
  } else {
    const auto left = fold_whole<Count / 2>(state, get, first);
    return state.combine(left, fold_whole<Count / 2>(state, get, first + Count / 2));
  }
}

// It takes two arrays to make pairs, and their locals must fit in registers.
template <class State>
constexpr bool suits_strips() {
  int arrays = 0;
  std::size_t bytes = sizeof(typename State::accumulator);
  for (const slot& leaf : State::leaf_slots) {
    if (leaf.alignment > 8) return false;
    arrays += leaf.kind == slot_kind::memory ? 1 : 0;
    bytes += leaf.local_bytes();
  }
  return arrays >= 2 && bytes <= 160 && State::leaf_slots.size() + 2 <= max_operands;
}

template <class State, class Base = fold_body<State>>
struct strip_body : Base {
  static constexpr std::size_t leaf_count = State::leaf_slots.size();
  static constexpr auto slots =
      join_slots(State::leaf_slots, span_leaf<std::span<const std::byte>>::slots, std::array{Base::written});

  static constexpr std::size_t offset_of(std::size_t leaf) {
    return leaf == 0 ? 0 : offset_of(leaf - 1) + strip_bytes(State::leaf_slots[leaf - 1]);
  }

  template <std::size_t Leaf>
  struct merged {
    static constexpr std::size_t size = State::leaf_slots[Leaf].local_bytes();
    static constexpr std::size_t alignment = State::leaf_slots[Leaf].alignment;
    using word = std::tuple_element_t<std::bit_width(alignment) - 1,
                                      std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>>;

    merged(const void* of_line, const std::byte* strip, std::size_t position) {
      constexpr std::size_t first = offset_of(Leaf);
      UFUNC_DETAIL_UNROLL(64)
      for (std::size_t at = 0; at < size; at += sizeof(word)) {
        word own = 0;
        word theirs = 0;
        std::memcpy(&own, static_cast<const std::byte*>(of_line) + at, sizeof own);
        std::memcpy(&theirs, strip + first + position * size + at, sizeof theirs);
        own |= theirs;
        std::memcpy(bytes + at, &own, sizeof own);
      }
    }
    void* data() { return bytes; }

    alignas(alignment) std::byte bytes[size];
  };

  template <std::size_t... Leaf>
  static auto element(const State& state, void* const* locals, std::size_t position,
                      std::index_sequence<Leaf...> /*leaves*/) {
    const auto* strip =
        static_cast<const std::byte*>(static_cast<const span_local*>(locals[leaf_count])->data);
    return state.element(std::array{merged<Leaf>(locals[Leaf], strip, position).data()...}.data());
  }

  static bool run(const void* state, void* const* locals) {
    const auto get = [&](std::size_t position) {
      return element(Base::typed(state), locals, position, std::make_index_sequence<leaf_count>{});
    };
    return Base::store(locals[leaf_count + 1], fold_whole<strip_positions>(Base::typed(state), get, 0));
  }
};

template <class T>
concept has_vector_type = std::is_same_v<T, float> || std::is_same_v<T, double> ||
                          (std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8);

// Few numbers beat the best so far, so vectors only have to find the stretches in which one does.
template <class State, class Base = fold_body<State, true>>
struct extreme_body : Base {
  using number = decltype(Base::accumulator::value);
  static constexpr bool greatest =
      std::is_same_v<std::remove_cvref_t<decltype(State::function)>, located_extreme_function<true>>;
  using numbers = span_leaf<std::span<const number>>;
  static constexpr auto slots =
      join_slots(numbers::slots, std::array{slot_for<std::int64_t>(slot_use::read), Base::written});
  static constexpr std::size_t stretch = 128 / sizeof(number);

  static bool may_displace(const number* first, number best) {
    // NOLINTNEXTLINE(modernize-use-using): g++ would drop the attribute
    typedef number some __attribute__((vector_size(16)));
    const auto is_no_better = [&](std::size_t at) {
      some next;
      std::memcpy(&next, first + at, sizeof next);
      return greatest ? next <= best : best <= next;
    };
    auto are_all = is_no_better(0);
    UFUNC_DETAIL_UNROLL(8)
    for (std::size_t at = stretch / 8; at < stretch; at += stretch / 8) are_all &= is_no_better(at);
    std::array<std::uint64_t, 2> halves{};
    std::memcpy(halves.data(), &are_all, sizeof halves);
    return ~(halves[0] & halves[1]) != 0;
  }

  static bool run(const void* /*state*/, void* const* locals) {
    const std::span<const number> all = numbers{}.evaluate(locals);
    number best = all[0];
    std::size_t place = 0;
    for (std::size_t first = 0; first < all.size(); first += stretch) {
      const bool is_whole = first + stretch <= all.size();
      for (const std::int64_t ahead : {2048, 2112})
        __builtin_prefetch(offset_by(reinterpret_cast<std::byte*>(const_cast<number*>(&all[first])), ahead));
      if (is_whole && !may_displace(&all[first], best)) continue;
      for (std::size_t at = first; at < (is_whole ? first + stretch : all.size()); ++at) {
        if (displaces<greatest>(all[at], best)) best = all[place = at];
      }
    }
    return Base::store(
        locals[2], {best, *static_cast<const std::int64_t*>(locals[1]) + static_cast<std::int64_t>(place)});
  }
};

template <class State, class Base = fold_body<State, true>>
struct segments_body : Base {
  using accumulator = typename Base::accumulator;
  using results = span_leaf<std::span<accumulator>>;
  static constexpr auto slots =
      join_slots(std::array{slot_for<segment_batch>(slot_use::read)}, results::slots);
  static constexpr std::size_t group = 8;

  // The last `count % group` values, whose tree is built from its right end.
  template <class Get>
  static accumulator fold_rest(const State& state, const Get& get, std::size_t count) {
    const auto with_four = [&](const accumulator& right) {
      return (count & 4) != 0 ? state.combine(fold_whole<4>(state, get, count / group * group), right)
                              : right;
    };
    if (count % 4 == 0) return fold_whole<4>(state, get, count - 4);
    if (count % 4 == 1) return with_four(get(count - 1));
    const accumulator two = fold_whole<2>(state, get, count / 4 * 4);
    return with_four(count % 4 == 3 ? state.combine(two, get(count - 1)) : two);
  }

  // Each round joins three levels of the tree.
  static accumulator fold(const State& state, const void* values, std::size_t count) {
    alignas(accumulator) std::byte joined[longest_batched_segment / group * sizeof(accumulator)];
    for (; count > 1; count = (count + group - 1) / group, values = joined) {
      const auto get = [values](std::size_t index) { return Base::load(values, index); };
      for (std::size_t index = 0; index < count / group; ++index)
        Base::store(joined + index * sizeof(accumulator), fold_whole<group>(state, get, index * group));
      if (count % group != 0)
        Base::store(joined + count / group * sizeof(accumulator), fold_rest(state, get, count));
      if (count > group && count <= 2 * group)
        return state.combine(Base::load(joined), Base::load(joined, 1));
    }
    return Base::load(values);
  }

  static bool run(const void* state, void* const* locals) {
    const auto [values, offsets, count] = *static_cast<const segment_batch*>(locals[0]);
    accumulator* const folds = results{}.evaluate(locals + 1).data();
    const std::int64_t first = offsets[0];
    for (std::int64_t k = 0; k < count; ++k) {
      const auto length = static_cast<std::size_t>(offsets[k + 1] - offsets[k]);
      const std::byte* const own =
          values + static_cast<std::size_t>(offsets[k] - first) * sizeof(accumulator);
      // The hardware's own prefetching stops at each page.
      __builtin_prefetch(offset_by(const_cast<std::byte*>(own), 2048));
      if (length > 0) Base::store(folds + k, fold(Base::typed(state), own, length));
    }
    return true;
  }
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
