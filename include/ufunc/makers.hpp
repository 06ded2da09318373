// Functions that make arrays. For all of them `automatic` means the GPU if it works, else the host.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/detail/mistakes/in_operands.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI {

namespace detail {

template <class T>
array<T> placed(layout owned, place where) {
  owned.portable = where.is_automatic();
  return access::adopt<array<T>>(std::move(owned));
}

struct outline {
  shape extents;
  place where = cpu;  // automatic for an array that was placed so
  int device = on_host;
};

template <shaped Operand>
outline outline_of(Operand& operand) {
  std::array<argument, node_for<any_parameter, Operand>::slots.size()> leaves;
  argument_list list(leaves, "ufunc");
  detail::bind<any_parameter>(operand, list);
  outline found{.extents = list.settle(0)};
  for (const argument& leaf : leaves) {
    if (leaf.array.device != on_host) found.device = leaf.array.device;
    if (leaf.array.portable) found.where = automatic;
  }
  return found;
}

// Unless it is given a place, a maker puts its array beside the model.
template <class T>
array<T> allocate_like(const outline& model, stream_option stream) {
  return placed<T>(allocate("empty_like", model.extents, sizeof(T), model.device, stream.handle()),
                   model.where);
}

template <class T>
array<T> zeroed(array<T> made, stream_option stream) {
  zero_layout(access::layout_of(made), sizeof(T), stream.handle());
  return made;
}

}  // namespace detail

template <class T>
array<T> empty(const shape& extents, place where = cpu, detail::stream_option stream = {}) {
  detail::checked_size("empty", extents, sizeof(T));
  const int device = detail::device_for_new_array(where);
  return detail::placed<T>(detail::allocate("empty", extents, sizeof(T), device, stream.handle()), where);
}

// Every byte is zero.
template <class T>
array<T> zeros(const shape& extents, place where = cpu, detail::stream_option stream = {}) {
  return detail::zeroed(empty<T>(extents, where, stream), stream);
}

template <class T>
array<T> full(const shape& extents, const T& value, place where = cpu, detail::stream_option stream = {}) {
  array<T> made = empty<T>(extents, where, stream);
  detail::fill_layout(detail::access::layout_of(made), &value, sizeof(T), stream.handle());
  return made;
}

template <detail::shaped Operand>
auto empty_like(Operand&& model, detail::stream_option stream = {}) {
  using mistake = detail::mistake_in_model<Operand>;
  if constexpr (std::is_void_v<mistake>) {
    return detail::allocate_like<detail::item_of<Operand>>(detail::outline_of(model), stream);
  } else {
    return mistake{};
  }
}

template <detail::shaped Operand>
auto empty_like(Operand&& model, place where, detail::stream_option stream = {}) {
  using mistake = detail::mistake_in_model<Operand>;
  if constexpr (std::is_void_v<mistake>) {
    return empty<detail::item_of<Operand>>(detail::outline_of(model).extents, where, stream);
  } else {
    return mistake{};
  }
}

template <detail::shaped Operand>
auto zeros_like(Operand&& model, detail::stream_option stream = {}) {
  using mistake = detail::mistake_in_model<Operand>;
  if constexpr (std::is_void_v<mistake>) {
    return detail::zeroed(empty_like(model, stream), stream);
  } else {
    return mistake{};
  }
}

template <detail::shaped Operand>
auto zeros_like(Operand&& model, place where, detail::stream_option stream = {}) {
  using mistake = detail::mistake_in_model<Operand>;
  if constexpr (std::is_void_v<mistake>) {
    return detail::zeroed(empty_like(model, where, stream), stream);
  } else {
    return mistake{};
  }
}

inline namespace UFUNC_DETAIL_MODE {

// A row-major copy of any operand.
template <class Operand>
auto to(place where, Operand&& operand, detail::stream_option stream = {}) {
  using mistake = detail::mistake_in_model<Operand>;
  if constexpr (std::is_void_v<mistake>) {
    using item = detail::item_of<Operand>;
    const int device = detail::device_for_new_array(where);
    if constexpr (detail::in_memory<Operand>) {
      return detail::placed<item>(
          detail::copied_to(detail::layout_of(operand), sizeof(item), device, stream.handle()), where);
    } else if constexpr (!detail::varying<Operand>) {
      return full<item>({}, operand, where, stream);
    } else {
      const detail::call_settings there{.where = device == detail::on_host ? cpu : gpu(device),
                                        .stream = stream.handle(),
                                        .is_internal = true};
      return detail::placed<item>(
          detail::access::layout_of(detail::map_with(there, detail::copy_function{}, std::tie(operand))),
          where);
    }
  } else {
    return mistake{};
  }
}

// 0 to count - 1.
template <class T = std::int64_t, std::integral Integer>
array<T> arange(Integer count, place where = cpu, detail::stream_option stream = {}) {
  detail::checked_size("arange", {count}, sizeof(T));
  return to(where, detail::lazy_call<detail::cast_function<T>, detail::counting>{{}, {iota(count)}}, stream);
}

}  // namespace UFUNC_DETAIL_MODE
}  // namespace ufunc::inline UFUNC_DETAIL_ABI
