// `take`, as an elementwise call whose function holds the source's arrays as tables.
//
// The call's operands are the indices and, for each of those arrays, a coordinate that counts bytes along its
// other axes. For a source of shape (2, 5, 3) and axis 1, that coordinate has the shape (2, 1, 3) and the
// source's own strides, and the function adds the index times the stride of axis 1. A lazy source is thereby
// computed only where it is taken.
#pragma once

#include <ufunc/detail/cpu/take_rows.hpp>
#include <ufunc/detail/process/run_record.hpp>
#include <ufunc/detail/typed/node_items.hpp>
#include <ufunc/makers.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

struct indexed_axis {
  shape extents;  // of the whole source
  std::size_t axis = 0;
  std::int64_t extent = 0;

  template <class Index>
  std::int64_t wrapped(Index index) const {
    const auto row = static_cast<std::int64_t>(index);
    return is_negative(index) ? row + extent : row;
  }

  template <class Index>
  void check(Index index) const {
    const bool fits_64_bits =
        sizeof(Index) <= 8 || static_cast<Index>(static_cast<std::int64_t>(index)) == index;
    if (fits_64_bits && static_cast<std::uint64_t>(wrapped(index)) < static_cast<std::uint64_t>(extent))
      return;
    using printed = std::conditional_t<std::is_signed_v<Index>, std::int64_t, std::uint64_t>;
    fail<shape_error>("take: index ", static_cast<printed>(index),
                      fits_64_bits ? "" : " (in its low 64 bits)", " is out of range on axis ", axis,
                      " of shape ", extents);
  }
};

struct take_function_check {
  template <class Index>
  void operator()(Index index) const {
    along.check(index);
  }
  indexed_axis along;
};

template <class Item>
struct taken_array {
  taken_array(const layout& whole, std::int64_t step_bytes)
      : items(access::adopt<view<const Item>>(whole)), stride_bytes(step_bytes) {}
  Item at(std::int64_t row, std::int64_t offset) const {
    return *reinterpret_cast<const Item*>(reinterpret_cast<const std::byte*>(items.data()) +
                                          (row * stride_bytes + offset));
  }
  view<const Item> items;
  std::int64_t stride_bytes;
};

template <>
struct taken_array<coordinate_item> {
  taken_array(const layout& whole, std::int64_t step)
      : first(reinterpret_cast<std::intptr_t>(whole.data)), stride(step) {}
  std::int64_t at(std::int64_t row, std::int64_t offset) const { return first + row * stride + offset; }
  std::int64_t first;
  std::int64_t stride;
};

template <bool Checks, class Node, class Items = items_of<Node>,
          class Slots = std::make_index_sequence<Node::slots.size()>>
class take_function;

template <bool Checks, class Node, class... Items, std::size_t... Slot>
class take_function<Checks, Node, item_list<Items...>, std::index_sequence<Slot...>> {
 public:
  take_function(const Node& node, [[maybe_unused]] const argument* leaves, const indexed_axis& along)
      : node_(node),
        along_(along),
        arrays_{{taken(leaves[Slot].array, along, std::type_identity<Items>{})}...} {}

  // A 1-D source has no offsets.
  template <class Index, class... Offsets>
  auto operator()(Index index, Offsets... offsets) const {
    if constexpr (Checks) along_.check(index);
    const std::array<std::int64_t, sizeof...(Slot)> each{offsets...};
    return evaluate(static_cast<const child<Slot, taken_array<Items>>&>(arrays_).node.at(
        along_.wrapped(index), each[Slot])...);
  }

 private:
  template <class Item>
  static taken_array<Item> taken(layout whole, const indexed_axis& along, std::type_identity<Item> /*item*/) {
    whole.portable = false;  // which spares a test for each element
    return {whole, broadcasted(whole, along.extents).stride_bytes[along.axis]};
  }

  template <class... Locals>
  auto evaluate(Locals... locals) const {
    void* const addresses[] = {std::addressof(locals)...};
    return node_.evaluate(addresses);
  }

  struct arrays : child<Slot, taken_array<Items>>... {};

  Node node_;
  indexed_axis along_;
  arrays arrays_;
};

// What the GPU moves in one instruction.
struct alignas(16) wide_word {
  std::byte bytes[16];
};

// `array` with the axes of the indices in the place of the indexed one, as a coordinate that counts bytes.
inline layout offsets_beside(const layout& array, const indexed_axis& along, std::size_t index_rank) {
  layout whole = broadcasted(array, along.extents);
  whole.extents[along.axis] = 1;
  const layout rest =
      with_new_axes(selected(whole, static_cast<std::int64_t>(along.axis), 0), along.axis, index_rank);
  return {.extents = rest.extents, .stride_bytes = rest.stride_bytes, .owner = {}};
}

inline shape shape_of_take(const indexed_axis& along, const shape& indices) {
  shape extents;
  for (std::size_t axis = 0; axis < along.axis; ++axis) extents.push_back(along.extents[axis]);
  for (const std::int64_t extent : indices) extents.push_back(extent);
  for (std::size_t axis = along.axis + 1; axis < along.extents.size(); ++axis)
    extents.push_back(along.extents[axis]);
  return extents;
}

inline indexed_axis axis_to_take(const shape& extents, const shape* axes) {
  if (axes != nullptr && axes->size() != 1)
    fail<shape_error>("take: the indices apply to one axis, but the axes ", *axes, " were given");
  const std::size_t axis = checked_axis("take", axes != nullptr ? (*axes)[0] : 0, extents);
  return {extents, axis, extents[axis]};
}

// The rows have no bytes unless they are dense, and longer than one element.
inline source_rows rows_of_source(const layout& source, std::size_t item_bytes, const indexed_axis& along) {
  source_rows rows{.planes = source, .count = along.extent, .stride_bytes = source.stride_bytes[along.axis]};
  rows.planes.extents = std::span(source.extents.data(), along.axis);
  auto bytes = static_cast<std::int64_t>(item_bytes);
  for (std::size_t axis = source.rank(); --axis > along.axis; bytes *= source.extents[axis]) {
    if (source.extents[axis] != 1 && source.stride_bytes[axis] != bytes) return rows;
  }
  if (bytes > static_cast<std::int64_t>(item_bytes)) rows.bytes = bytes;
  return rows;
}

// The array with its rows, which follow its first `rank` axes, as one last axis of wide words. That has no
// data if the rows are not aligned for them.
inline layout in_wide_words(layout array, std::size_t rank, std::int64_t row_bytes) {
  auto bits = reinterpret_cast<std::intptr_t>(array.data) | row_bytes;
  for (std::size_t axis = 0; axis < rank; ++axis) bits |= array.stride_bytes[axis];
  if (bits % std::int64_t{sizeof(wide_word)} != 0) return {};
  array.extents = std::span(array.extents.data(), rank);
  array.extents.push_back(row_bytes / std::int64_t{sizeof(wide_word)});
  array.stride_bytes[rank] = sizeof(wide_word);
  return array;
}

inline namespace UFUNC_DETAIL_MODE {

// The steps of one call. With `out`, a first pass checks the indices. A new result is nobody's yet, so the
// pass that fills it checks them as it goes.
template <class Indices, bool HasOutput>
struct taking {
  Indices& indices;
  outline of_indices;
  call_settings given;

  void check_indices(const indexed_axis& along, const call_settings& settings) const {
    map_with(settings, take_function_check{along}, std::tie(indices));
  }

  // They are checked where they lie, so that they do not cross the bus twice.
  void check_indices(const indexed_axis& along) const {
    check_indices(
        along,
        {.where = given.where.is_cpu() ? cpu : automatic, .stream = given.stream, .is_internal = true});
  }

  template <class Node, class... Offsets, class... Options>
  auto gather_at(const take_function<!HasOutput, Node>& function, std::size_t later_axes,
                 std::tuple<Offsets...> offsets, Options&... options) const {
    const auto bind_root = [&](argument_list& list) {
      return std::apply([&](auto&... each) { return bind_call<true>(function, list, indices, each...); },
                        offsets);
    };
    const auto arrange = [&](argument_list& list) {
      append_loop_axes(list.from(0).first(list.size() - sizeof...(Offsets)), later_axes);
    };
    return map_call<true>(given, bind_root, arrange, options...);
  }

  template <class Node, class... Options>
  auto gather(const Node& node, const argument* leaves, const indexed_axis& along,
              Options&... options) const {
    return [&]<std::size_t... Slot>(std::index_sequence<Slot...>) {
      return gather_at<Node>(
          {node, leaves, along}, along.extents.size() - along.axis - 1,
          std::make_tuple(counting(offsets_beside(leaves[Slot].array, along, of_indices.extents.size()))...),
          options...);
    }(std::make_index_sequence<Node::slots.size()>{});
  }

  // Without offsets a call has only arrays for operands, and so gets the fastest loops and kernels.
  template <class Node, class... Options>
  auto gather_in_memory(const Node& node, const argument* leaves, const indexed_axis& along,
                        Options&... options) const {
    if (along.extents.size() == 1)
      return gather_at<Node>({node, leaves, along}, 0, std::tuple<>{}, options...);
    return gather(node, leaves, along, options...);
  }

  // Copying rows is bound by memory, so only a demand can make the GPU worth the way there.
  bool stays_on_cpu(const layout& source, const layout& target) const {
    const place wanted = given.where.is_automatic() ? settings().target : given.where;
    return source.device == on_host && target.device == on_host &&
           (wanted.is_cpu() || (!wanted.is_gpu() && of_indices.device == on_host));
  }

  void copy_rows(const source_rows& rows, const layout& target, std::size_t item_bytes) const {
    using index = item_of<Indices>;
    const stream_option stream{given.stream};
    layout dense;
    if constexpr (in_memory<Indices>) dense = layout_of(indices);
    if (dense.data == nullptr || dense.device != on_host || !is_row_major(dense, sizeof(index)) ||
        share_bytes(dense, sizeof(index), target, static_cast<std::int64_t>(item_bytes), quick_search))
      dense = access::layout_of(ufunc::to(cpu, indices, stream));
    const auto count = static_cast<std::size_t>(element_count(dense.extents));
    take_rows_on_cpu(rows, std::span(reinterpret_cast<const index*>(dense.data), count), target.data);
  }

  // Takes dense rows in larger pieces than elements, if it can. `target` is row-major, or else is made here.
  bool try_rows(const layout& source, std::size_t item_bytes, const indexed_axis& along, const shape& extents,
                layout& target) const {
    const source_rows rows = rows_of_source(source, item_bytes, along);
    if (rows.bytes == 0) return false;
    if (stays_on_cpu(source, target)) {
      // This is the call that waits for the stream and that last_run reports. Lazy indices may tie it to a
      // GPU.
      check_indices(along, given);
      if (last_run_record.device == on_host) {
        if constexpr (!HasOutput) target = allocate("take", extents, item_bytes, on_host, given.stream);
        copy_rows(rows, target, item_bytes);
        return true;
      }
    }
    const argument words{.array = in_wide_words(source, along.axis + 1, rows.bytes), .form = {}};
    if (words.array.data == nullptr) return false;
    const indexed_axis along_words{words.array.extents, along.axis, along.extent};
    constexpr read_leaf<wide_word, wide_word> node;
    if constexpr (HasOutput) {
      const layout target_words = in_wide_words(target, along.axis + of_indices.extents.size(), rows.bytes);
      if (target_words.data == nullptr) return false;
      check_indices(along);
      auto written = out(access::adopt<view<wide_word>>(target_words));
      gather(node, &words, along_words, written);
    } else {
      try {
        target = access::layout_of(gather(node, &words, along_words));
      } catch (const shape_error&) {
        check_indices(along);  // which names the source's own shape
        throw;
      }
      target.extents = extents;
      set_row_major_strides(target, item_bytes);
    }
    return true;
  }
};

// Gives `out`'s only target, as an array of the result's shape. It has no data if it is not one of `Item`s.
template <class Item, class Target>
layout checked_target(Target& target, const shape& extents, std::span<argument> leaves,
                      stream_handle stream) {
  std::array<argument, 1> written;
  argument_list list(written, "take");
  bind_output<Item>(target, list);
  const layout& array = written[0].array;
  if (array.rank() < written[0].inner_rank() ||
      shape(std::span(array.extents.data(), written[0].loop_rank())) != extents)
    fail<shape_error>("take: the output has shape ", array.extents, ", but the result has shape ", extents);
  for (argument& leaf : leaves) {
    if (leaf.has_memory() &&
        share_bytes(leaf.array, leaf.form.item_bytes, array, written[0].form.item_bytes, quick_search))
      leaf.array = copied_to(leaf.array, leaf.form.item_bytes, leaf.array.device, stream);
  }
  constexpr bool is_same_type = std::is_same_v<decltype(bind_output<Item>(target, list)), output<Item, Item>>;
  return is_same_type && is_row_major(array, sizeof(Item)) ? array : layout{};
}

template <class Source, class Indices, class... Options>
auto take_call(const call_settings& given, Source& source, Indices& indices, Options&... options) {
  using node = node_for<any_parameter, Source>;
  using item = value_of<node>;
  constexpr bool has_output = has_option<option::out, Options...>;
  if constexpr (has_cores(node::slots) ||
                node::slots.size() + node_for<any_parameter, Indices>::slots.size() >= max_operands) {
    const call_settings first{.where = given.where, .stream = given.stream, .is_internal = true};
    const auto computed = map_with(first, copy_function{}, std::tie(source));
    return take_call(given, computed, indices, options...);
  } else {
    std::array<argument, node::slots.size()> leaves;
    argument_list list(leaves, "take");
    const node tree = detail::bind<any_parameter>(source, list);
    const indexed_axis along = axis_to_take(list.settle(0), given.axes);
    taking<Indices, has_output> steps{indices, {}, {.where = given.where, .stream = given.stream}};
    if constexpr (shaped<Indices>) steps.of_indices = outline_of(indices);
    const shape extents = shape_of_take(along, steps.of_indices.extents);
    const bool is_empty = checked_size("take", extents, sizeof(item)) == 0;

    layout target;
    if constexpr (has_output) {
      target = checked_target<item>(std::get<0>(find_option<option::out>(options...).targets), extents,
                                    leaves, given.stream);
    }
    bool is_portable = steps.of_indices.where.is_automatic();
    for (const argument& leaf : leaves) {
      is_portable |= leaf.array.portable;
      if (leaf.has_memory()) check_alignment("take", leaf);
    }

    bool is_done = false;
    if constexpr (in_memory<Source>) {
      is_done = !is_empty && (!has_output || target.data != nullptr) &&
                steps.try_rows(leaves[0].array, sizeof(item), along, extents, target);
    }
    if (!is_done && (has_output || is_empty)) steps.check_indices(along);
    const auto gather = [&] {
      if constexpr (in_memory<Source>) {
        return steps.gather_in_memory(tree, leaves.data(), along, options...);
      } else {
        return steps.gather(tree, leaves.data(), along, options...);
      }
    };
    if constexpr (has_output) {
      if (!is_done) gather();
    } else {
      if (!is_done) target = access::layout_of(gather());
      target.portable = is_portable;
      return access::adopt<array<item>>(std::move(target));
    }
  }
}

}  // namespace UFUNC_DETAIL_MODE
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
