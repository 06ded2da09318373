// The tree of one call: functions at the branches, operands at the leaves. It is the state that a body gets.
// A node lists the `slots` of its leaves, and `evaluate` takes the locals of just those.
#pragma once

#include <ufunc/detail/typed/signature.hpp>

#include <new>
#include <utility>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

template <std::size_t... Sizes>
constexpr auto join_slots(const std::array<slot, Sizes>&... parts) {
  std::array<slot, (Sizes + ... + 0)> joined{};
  [[maybe_unused]] std::size_t next = 0;
  (
      [&] {
        for (const slot& form : parts) joined[next++] = form;
      }(),
      ...);
  return joined;
}

// By value where that is cheap: a kernel then needs no pointer to follow.
template <class T>
using held = std::conditional_t<std::is_trivially_copy_constructible_v<T> && sizeof(T) <= 256, T, const T&>;

// How a value of type Whole lies in an array of Item: as one element, or over the array's last axes.
template <class Whole, class Item>
struct core {
  using local = Item;
  using part = Whole;  // what one Item stands for
  static constexpr slot form(slot_use use) { return slot_for<Item>(use); }
  template <class To, class From>
  static To converted(const From& value) {
    return convert<To>(value);
  }
};

template <class Inner, std::size_t N, class Item>
  requires(!std::is_convertible_v<Item, std::array<Inner, N>> &&
           !std::is_convertible_v<std::array<Inner, N>, Item>)
struct core<std::array<Inner, N>, Item> {
  using inner = core<Inner, Item>;
  using local = std::array<typename inner::local, N>;
  using part = typename inner::part;
  static_assert(N > 0 && inner::form(slot_use::read).core_rank < max_core_axes,
                "ufunc: a std::array over an operand's last axes has 1 to 4 levels, none of them empty");

  static constexpr slot form(slot_use use) {
    slot whole = inner::form(use);
    for (std::size_t axis = whole.core_rank++; axis > 0; --axis)
      whole.core_shape[axis] = whole.core_shape[axis - 1];
    whole.core_shape[0] = N;
    return whole;
  }
  template <class To, class From>
  static To converted(const From& value) {
    if constexpr (std::is_same_v<To, From>) {
      return value;
    } else {
      To result{};
      for (std::size_t i = 0; i < N; ++i)
        result[i] = inner::template converted<typename To::value_type>(value[i]);
      return result;
    }
  }
};

// It gives a copy, so that the function sees its inputs unchanged whatever it writes.
template <class Value, class Item>
struct read_leaf {
  using shape_in_memory = core<Value, Item>;
  static constexpr std::array<slot, 1> slots{shape_in_memory::form(slot_use::read)};
  Value evaluate(void* const* locals) const {
    return shape_in_memory::template converted<Value>(
        *static_cast<const typename shape_in_memory::local*>(*locals));
  }
};

template <class Value, class Item>
struct updated_leaf {
  static constexpr std::array<slot, 1> slots{core<Value, Item>::form(slot_use::update)};
  Value& evaluate(void* const* locals) const { return *static_cast<Value*>(*locals); }
};

template <class Span>
struct span_leaf {
  using item = typename Span::element_type;
  static constexpr std::array<slot, 1> slots{slot{
      .kind = slot_kind::span,
      .use = std::is_const_v<item> ? slot_use::read : slot_use::update,
      .item_bytes = sizeof(item),
      .alignment = alignof(item),
      .core_shape = {Span::extent == std::dynamic_extent ? 0 : static_cast<std::uint32_t>(Span::extent)}}};
  Span evaluate(void* const* locals) const {
    const auto& items = *static_cast<const span_local*>(*locals);
    return Span(static_cast<item*>(items.data), items.size);
  }
};

template <class Value>
struct coordinate_leaf {
  static constexpr std::array<slot, 1> slots{
      slot{.kind = slot_kind::coordinate, .item_bytes = 8, .alignment = 8}};
  Value evaluate(void* const* locals) const {
    return convert<Value>(*static_cast<const std::int64_t*>(*locals));
  }
};

template <class Value, class Held = Value>
struct scalar_leaf {
  static constexpr std::array<slot, 0> slots{};
  const Value& evaluate(void* const* /*locals*/) const { return value; }
  Held value;
};

template <class Value, class Node>
struct conversion {
  static constexpr auto slots = Node::slots;
  // This serves only the root of a tree. A child is converted by `argument_steps`.
  Value evaluate(void* const* locals) const { return convert<Value>(node.evaluate(locals)); }
  Node node;
};

template <class Node>
using given_by = decltype(std::declval<const Node&>().evaluate(std::declval<void* const*>()));

template <class Node>
using value_of = std::remove_cvref_t<given_by<Node>>;

// A generic function may only read its arguments.
template <class Node>
using argument_from =
    std::conditional_t<std::is_reference_v<given_by<Node>>, given_by<Node>, const value_of<Node>&>;

// A child gives its argument in two steps, which must both stand in the expression that calls the function.
// A converted value may refer to the one that it was made from, as a std::string_view does, so that one has
// to last until the function returns.
template <class Node>
struct argument_steps {
  static const Node& source(const Node& node) { return node; }
  template <class Given>
  static argument_from<Node> finish(Given&& value) {
    return value;
  }
};

template <class Value, class Inner>
struct argument_steps<conversion<Value, Inner>> {
  static const Inner& source(const conversion<Value, Inner>& whole) { return whole.node; }
  static Value finish(const value_of<Inner>& value) { return convert<Value>(value); }
};

template <std::size_t Index, class Node>
struct child {
  Node node;
};

// A result may refer to the function's arguments, as those of std::minmax and std::tie do.
template <class Result>
struct owned {
  using type = Result;
};
template <class... Parts>
struct owned<std::tuple<Parts...>> {
  using type = std::tuple<std::remove_cvref_t<Parts>...>;
};
template <class First, class Second>
struct owned<std::pair<First, Second>> {
  using type = std::pair<std::remove_cvref_t<First>, std::remove_cvref_t<Second>>;
};

// A child's share of its parent's locals. Anything else that a branch is given for locals has an overload of
// this, and converts to the pointer that a leaf takes.
template <std::size_t First, std::size_t Count>
void* const* locals_of_child(void* const* locals) {
  return locals + First;
}

template <class Indices, class... Nodes>
struct children;

template <std::size_t... Index, class... Nodes>
struct children<std::index_sequence<Index...>, Nodes...> : child<Index, Nodes>... {
  static constexpr auto slots = join_slots(Nodes::slots...);
  template <std::size_t Wanted>
  static constexpr std::size_t first_slot = ((Index < Wanted ? Nodes::slots.size() : 0) + ... + 0);

  // Calls `function(leading..., the children's values...)`.
  template <class Function, class Locals, class... Leading>
  auto pass_to(const Function& function, [[maybe_unused]] Locals locals, Leading&... leading) const {
    using result =
        std::remove_cvref_t<decltype(function(leading..., std::declval<argument_from<Nodes>>()...))>;
    return static_cast<typename owned<result>::type>(function(
        leading..., static_cast<argument_from<Nodes>>(argument_steps<Nodes>::finish(
                        argument_steps<Nodes>::source(child<Index, Nodes>::node)
                            .evaluate(locals_of_child<first_slot<Index>, Nodes::slots.size()>(locals))))...));
  }
};

template <class... Nodes>
using children_of = children<std::index_sequence_for<Nodes...>, Nodes...>;

template <class Function, class Children>
struct applied {
  static constexpr auto slots = Children::slots;
  template <class Locals>
  auto evaluate(Locals locals) const {
    return operands.pass_to(function, locals);
  }
  held<Function> function;
  Children operands;
};

struct no_mask {
  static constexpr std::array<slot, 0> slots{};
  static constexpr bool evaluate(void* const* /*locals*/) { return true; }
};

// Puts a result into a written local.
template <class Value, class Item>
struct output {
  using shape_in_memory = core<Value, Item>;
  static constexpr std::array<slot, 1> slots{shape_in_memory::form(slot_use::write)};
  static void store(void* local, const Value& value) {
    using stored = typename shape_in_memory::local;
    ::new (local) stored(shape_in_memory::template converted<stored>(value));
  }
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
