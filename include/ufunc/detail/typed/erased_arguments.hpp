// Turns the operands of a ufunc::function into the one kind of argument that its sites take.
#pragma once

#include <ufunc/detail/typed/erased_function.hpp>

#include <atomic>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

template <class Operand, class Item>
constexpr bool holds_items() {
  if constexpr (in_memory<Operand>) {
    using given = std::remove_const_t<element_of<Operand>>;
    return std::is_same_v<given, Item> || std::is_same_v<typename innermost<given>::type, Item>;
  } else {
    return false;
  }
}

// Whether To is a reference, or else a pointer or a view such as std::string_view that is made of a struct.
template <class To, class From>
inline constexpr bool may_be_view_of = std::is_reference_v<std::unwrap_reference_t<To>> ||
                                       ((std::is_class_v<From> || std::is_union_v<From>) &&
                                        (std::is_pointer_v<To> || std::ranges::enable_borrowed_range<To>));

// A template such as std::optional or std::pair counts if one of its arguments does. The type of any other
// class does not say whether it points into what it is made of.
template <class To, class From>
inline constexpr bool may_point_into = !std::is_same_v<To, From> && may_be_view_of<To, From>;
template <template <class...> class Template, class... Parts, class From>
inline constexpr bool may_point_into<Template<Parts...>, From> =
    !std::is_same_v<Template<Parts...>, From> &&
    (may_be_view_of<Template<Parts...>, From> || ... || may_point_into<std::remove_cv_t<Parts>, From>);

// Owns values that no array can hold, such as std::strings. Threads may add to it at the same time.
template <class T>
class kept_copies {
 public:
  kept_copies() = default;
  kept_copies(const kept_copies&) = delete;
  kept_copies& operator=(const kept_copies&) = delete;
  ~kept_copies() {
    for (const node* next = last_; next != nullptr;) delete std::exchange(next, next->before);
  }

  const T& add(const T& value) {
    node* const made = new node{T(value), nullptr};
    made->before = last_.exchange(made);
    return made->value;
  }

 private:
  struct node {
    T value;
    const node* before;
  };
  std::atomic<const node*> last_ = nullptr;
};

template <class To, class From>
struct convert_kept_copy {
  UFUNC_DETAIL_CPU_ONLY To operator()(const From& value) const { return convert<To>(copies->add(value)); }
  kept_copies<From>* copies;
};

inline namespace UFUNC_DETAIL_MODE {

// Collects an erased call's arguments. Whatever is not already of the one kind goes through a temporary.
template <std::size_t Capacity>
class erased_arguments {
 public:
  explicit erased_arguments(const call_settings& settings) : settings_(settings), list_(room_, "function") {}

  argument_list& list() { return list_; }
  std::span<argument> all() { return list_.from(0); }

  // `extents` is the call's shape, for an index.
  template <class Parameter, class Operand>
  void add(Operand& operand, const shape& extents = {}) {
    using item = erased_item<Parameter>;
    if constexpr (std::is_same_v<std::remove_const_t<Operand>, index_operand>) {
      const std::size_t axis = checked_axis("index", operand.axis, extents);
      const counting along(
          with_new_axes(row_major(nullptr, {extents[axis]}, 1), 1, extents.size() - axis - 1));
      add<Parameter>(along);
    } else if constexpr (is_updated<Parameter> && std::is_same_v<Operand, std::remove_cvref_t<Parameter>>) {
      list_.add_variable(&operand, erased_leaf<Parameter>::slots[0]);
    } else if constexpr (uniform<Operand&, Parameter>) {
      using value = std::remove_cvref_t<Parameter>;
      add_items<Parameter, value>(stored(convert<value>(operand)));
    } else if constexpr (holds_items<Operand, item>()) {
      add_items<Parameter, std::remove_const_t<element_of<Operand>>>(layout_of(operand));
    } else {
      const auto converted = converted_to<item>(operand);
      add<Parameter>(converted);
    }
  }

  template <class... Options>
  bool add_mask(const shape& extents, Options&... options) {
    if constexpr (has_option<option::where, Options...>) {
      list_.begin(role::mask, 1);
      add<bool>(find_option<option::where>(options...).mask, extents);
    }
    return has_option<option::where, Options...>;
  }

  template <class Convert, class Operand>
  auto temporary(const Convert& convert_one, Operand& operand) const {
    return map_with({.stream = settings_.stream, .is_internal = true}, convert_one, std::tie(operand));
  }

  // A body converts a copy of each element, which ends at once. So a value that may point into its element is
  // made in another way, of something that lasts for the whole call.
  template <class To, class Operand>
  auto converted_to(Operand& operand) {
    using from = item_of<Operand>;
    if constexpr (!may_point_into<To, from> || (varying<Operand> && !std::is_copy_constructible_v<from>)) {
      return temporary(convert_function<To>{}, operand);
    } else if constexpr (!varying<Operand>) {
      return access::adopt<array<To>>(stored(convert<To>(operand)));
    } else if constexpr (in_memory<Operand>) {
      return converted_on_host<To, from>(layout_of(operand));
    } else if constexpr (element<from>) {
      const auto computed = temporary(copy_function{}, operand);
      return converted_on_host<To, from>(layout_of(computed));
    } else {
      const auto kept = std::make_shared<kept_copies<from>>();
      sources_.push_back(kept);
      return map_with({.where = cpu, .stream = settings_.stream, .is_internal = true},
                      convert_kept_copy<To, from>{kept.get()}, std::tie(operand));
    }
  }

 private:
  template <class T>
  static layout stored(const T& value) {
    return copied_to(row_major(&value, {}, sizeof value), sizeof value, on_host, nullptr);
  }

  template <class To, class From>
  array<To> converted_on_host(const layout& given) {
    const layout sources = copied_to(given, sizeof(From), on_host, settings_.stream);
    sources_.push_back(sources.owner);
    layout made = allocate("function", given.extents, sizeof(To), on_host, settings_.stream);
    const std::int64_t count = element_count(given.extents);
    for (std::int64_t i = 0; i < count; ++i)
      ::new (reinterpret_cast<To*>(made.data) + i)
          To(convert<To>(reinterpret_cast<const From*>(sources.data)[i]));
    if (given.device != on_host) made = copied_to(made, sizeof(To), given.device, settings_.stream);
    made.portable = given.portable;
    return access::adopt<array<To>>(std::move(made));
  }

  // Elements that are std::arrays become last axes, unless a span is over such elements.
  template <class Parameter, class Element>
  void add_items(layout array) {
    if constexpr (is_std_array<Element> && !std::is_same_v<Element, erased_item<Parameter>>) {
      array.extents.push_back(std::tuple_size_v<Element>);
      array.stride_bytes[array.rank() - 1] = sizeof(typename Element::value_type);
      add_items<Parameter, typename Element::value_type>(std::move(array));
    } else {
      auto items = access::adopt<view<Element>>(std::move(array));
      list_.add(items, erased_leaf<Parameter>::slots[0]);
    }
  }

  call_settings settings_;
  std::array<argument, Capacity> room_;
  argument_list list_;
  std::vector<std::shared_ptr<const void>> sources_;  // what converted values may point into
};

}  // namespace UFUNC_DETAIL_MODE
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
