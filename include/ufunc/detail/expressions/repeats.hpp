// Lets the mentions of one array in a formula share a slot.
//
// A kernel's slots are fixed when it is compiled, but only the running program can tell that the four floats
// of `x * x + y * y` are two arrays. So a formula is also compiled in *narrow forms*, which have one, two or
// four slots for each type of element. Their state says which slot each mention reads, and a call takes the
// narrowest form that holds its arrays. Each form costs the time to build a kernel, so there is one only
// where it saves about a third of the slots. Otherwise the formula runs as it is written, and a repeated load
// is served by the cache. The CPU prefers that for dense arrays, since such a load costs less than a choice.
#pragma once

#include <ufunc/detail/arrays/copy_layout.hpp>
#include <ufunc/detail/expressions/terms.hpp>
#include <ufunc/detail/process/settings.hpp>
#include <ufunc/detail/typed/node_items.hpp>

#include <bit>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// This leaves a call room for its output, a mask and two more arrays.
inline constexpr std::size_t most_formula_slots = max_operands - 4;

// Up to this many slots are chosen among in registers. More are indexed in memory.
inline constexpr std::size_t most_selected_slots = 8;

template <class Item>
using local_for = std::conditional_t<std::is_same_v<Item, coordinate_item>, std::int64_t, Item>;

// Mentions whose items are of one type form a group, which goes by the position of its first mention.
template <std::size_t Count>
struct mention_groups {
  std::array<std::size_t, Count> group{};
  std::array<std::size_t, Count> rank{};   // of a mention in its group
  std::array<std::size_t, Count> sizes{};  // by group; 0 at the other positions

  constexpr explicit mention_groups(const std::array<std::size_t, Count>& groups) : group(groups) {
    for (std::size_t mention = 0; mention < Count; ++mention) rank[mention] = sizes[group[mention]]++;
  }

  constexpr std::size_t slots_of(std::size_t which, std::size_t capacity) const {
    return sizes[which] < capacity ? sizes[which] : capacity;
  }
  // With `Count` for a group, this is the number of all slots.
  constexpr std::size_t first_slot(std::size_t which, std::size_t capacity) const {
    std::size_t slots = 0;
    for (std::size_t earlier = 0; earlier < which; ++earlier) slots += slots_of(earlier, capacity);
    return slots;
  }
  constexpr std::size_t group_of_slot(std::size_t slot_number, std::size_t capacity) const {
    std::size_t which = 0;
    for (; slot_number >= slots_of(which, capacity); ++which) slot_number -= slots_of(which, capacity);
    return which;
  }
  // The most slots for each group that a call has room for.
  constexpr std::size_t largest_capacity() const {
    std::size_t capacity = most_formula_slots;
    while (capacity > 1 && first_slot(Count, capacity) > most_formula_slots) --capacity;
    return capacity;
  }
};

template <class Item, class... Items>
constexpr std::size_t first_position_of() {
  std::size_t position = 0;
  static_cast<void>(((!std::is_same_v<Item, Items> && ++position != 0) && ...));
  return position;
}

// What is known of a tree's mentions when it is compiled.
template <class Node, class Items = items_of<Node>>
struct mentions_in;

template <class Node, class... Items>
struct mentions_in<Node, item_list<Items...>> {
  static constexpr std::size_t count = sizeof...(Items);
  static constexpr mention_groups<count> groups{{first_position_of<Items, Items...>()...}};
  template <std::size_t Mention>
  using item = std::tuple_element_t<Mention, std::tuple<Items...>>;

  static constexpr bool may_merge = !has_cores(Node::slots);
  static constexpr bool must_merge = may_merge && count > most_formula_slots;

  // The capacity of the next narrow form after `capacity`, or 0.
  static constexpr std::size_t form_after(std::size_t capacity) {
    const std::size_t next = capacity == 0 ? 1 : 2 * capacity;
    if (!may_merge || next > (must_merge ? most_selected_slots : 4)) return 0;
    if (must_merge) return next < groups.largest_capacity() ? next : 0;
    const std::size_t slots = groups.first_slot(count, next);
    return 3 * slots <= 2 * count + 1 && slots != count ? next : 0;
  }
};

// `b` if the mask has all bits set, and `a` if it has none. A condition would have to be made into such a
// mask again for each vector, which tripled the time of a polynomial on an EPYC.
template <class T>
T blended(T a, T b, std::uint64_t mask) {
  if constexpr (std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8)) {
    using word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    const auto first = std::bit_cast<word>(a);
    return std::bit_cast<T>(first ^ ((first ^ std::bit_cast<word>(b)) & static_cast<word>(mask)));
  } else {
    return mask != 0 ? b : a;
  }
}

// The locals of `Count` mentions, from `First` on. They get their values only when a leaf asks for them,
// because the values of all mentions would not fit in the registers.
template <class Form, std::size_t First, std::size_t Count>
struct unselected_locals {
  operator void* const*() const {
    form.template select_into<First>(std::make_index_sequence<Count>{}, slots, locals);
    return locals + First;
  }
  const Form& form;
  const void* const* slots;
  void* const* locals;
};

template <std::size_t First, std::size_t Count, class Form, std::size_t Start, std::size_t All>
unselected_locals<Form, Start + First, Count> locals_of_child(unselected_locals<Form, Start, All> whole) {
  return {whole.form, whole.slots, whole.locals};
}

// Takes the values of a narrow form's slots, and evaluates the tree.
template <class Node, std::size_t Capacity, class Mentions = std::make_index_sequence<Node::slots.size()>>
struct narrow_function;

template <class Node, std::size_t Capacity, std::size_t... Mention>
struct narrow_function<Node, Capacity, std::index_sequence<Mention...>> {
  using mentions = mentions_in<Node>;
  static constexpr const auto& groups = mentions::groups;
  template <std::size_t Which>
  using local = local_for<typename mentions::template item<Which>>;
  static constexpr bool is_indexed = Capacity > most_selected_slots;
  static constexpr auto choice_bits = static_cast<std::size_t>(std::bit_width(Capacity - 1));

  template <class... Locals>
  auto operator()(const Locals&... values) const {
    const void* const slots[] = {std::addressof(values)...};
    if constexpr (!is_indexed) {
      return evaluate_selected(slots, room_for<local<Mention>>{}...);
    } else {
      return evaluate_indexed(std::index_sequence_for<Locals...>{}, values...);
    }
  }

  // Chooses among the slots from `First` on by the low `Bits` bits of the mention's choice. Arrays get their
  // slots in the order of their first mentions, so no mention reads a slot beyond its rank.
  template <std::size_t Which, std::size_t First = 0, std::size_t Bits = choice_bits>
  local<Which> selected_for(const void* const* slots) const {
    constexpr std::size_t upper_half = First + (std::size_t{1} << Bits) / 2;
    if constexpr (Bits == 0) {
      constexpr std::size_t own = groups.first_slot(groups.group[Which], Capacity) + First;
      return *static_cast<const local<Which>*>(slots[own]);
    } else if constexpr (upper_half > groups.rank[Which] || upper_half >= Capacity) {
      return selected_for<Which, First, Bits - 1>(slots);
    } else {
      return blended(selected_for<Which, First, Bits - 1>(slots),
                     selected_for<Which, upper_half, Bits - 1>(slots), choices[Which][Bits - 1]);
    }
  }

  void choose(std::size_t mention, std::size_t number) {
    if constexpr (is_indexed) {
      choices[mention][0] = number;
    } else {
      for (std::size_t bit = 0; bit < choice_bits; ++bit) choices[mention][bit] = 0 - (number >> bit & 1);
    }
  }

  // The selected values last as long as the whole tree's evaluation, since a parameter may refer to one.
  auto evaluate_selected(const void* const* slots, room_for<local<Mention>>&&... selected) const {
    void* const locals[] = {selected.bytes...};
    return node.evaluate(unselected_locals<narrow_function, 0, mentions::count>{*this, slots, locals});
  }

  template <std::size_t First, std::size_t... Own>
  void select_into(std::index_sequence<Own...> /*mentions*/, [[maybe_unused]] const void* const* slots,
                   [[maybe_unused]] void* const* locals) const {
    (::new (locals[First + Own]) local<First + Own>(selected_for<First + Own>(slots)), ...);
  }

  template <std::size_t... Slot, class... Locals>
  auto evaluate_indexed(std::index_sequence<Slot...> /*slots*/, const Locals&... values) const {
    constexpr auto offsets = offsets_of<Locals...>();
    alignas(Locals...) std::byte bytes[offsets.back()];
    (::new (bytes + std::integral_constant<std::size_t, offsets[Slot]>::value) Locals(values), ...);
    void* const addresses[] = {
        bytes +
        std::integral_constant<std::size_t,
                               offsets[groups.first_slot(groups.group[Mention], Capacity)]>::value +
        choices[Mention][0] * sizeof(local<Mention>)...};
    return node.evaluate(addresses);
  }

  // The last is the size of all.
  template <class... Locals>
  static constexpr auto offsets_of() {
    std::array<std::size_t, sizeof...(Locals) + 1> offsets{};
    std::size_t next = 0;
    ((offsets[next] = (offsets[next] + alignof(Locals) - 1) / alignof(Locals) * alignof(Locals),
      offsets[next + 1] = offsets[next] + sizeof(Locals), ++next),
     ...);
    return offsets;
  }

  Node node;
  // For each mention, the number of its array in its group: whole if it is indexed, and else a mask for each
  // bit.
  std::array<std::array<std::uint64_t, is_indexed ? 1 : choice_bits>, sizeof...(Mention)> choices;
};

inline bool are_same_elements(const layout& a, const layout& b) {
  // Only the bytes that were just made of a std::vector<bool> have no other owner. Each mention has its own.
  if (a.owner.use_count() == 1 && b.owner.use_count() == 1)
    return a.extents == b.extents && std::memcmp(a.data, b.data, a.owner->bytes) == 0;
  bool are_same =
      a.data == b.data && a.extents == b.extents && a.device == b.device && a.portable == b.portable;
  for (std::size_t axis = 0; are_same && axis < a.rank(); ++axis)
    are_same = a.stride_bytes[axis] == b.stride_bytes[axis];
  return are_same;
}

// Numbers the distinct arrays of each group from 0, and returns the most that any group has.
inline std::size_t number_arrays(std::span<const argument> arrays, const std::size_t* groups,
                                 std::size_t* numbers) {
  std::size_t most = 0;
  for (std::size_t mention = 0; mention < arrays.size(); ++mention) {
    std::size_t& own = numbers[mention] = 0;
    for (std::size_t earlier = 0; earlier < mention; ++earlier) {
      if (groups[earlier] != groups[mention] || numbers[earlier] != own) continue;
      if (are_same_elements(arrays[earlier].array, arrays[mention].array)) break;
      ++own;
    }
    if (own >= most) most = own + 1;
  }
  return most;
}

// A formula, with the array behind each of its mentions.
template <class Term>
class bound_formula {
  using node = node_for<any_parameter, const Term>;
  using mentions = mentions_in<node>;
  static constexpr const auto& groups = mentions::groups;

 public:
  explicit bound_formula(const formula<Term>& whole)
      : node_(bind_arrays(std::get<0>(whole.operands))),
        most_arrays_(number_arrays(arrays_, groups.group.data(), numbers_.data())) {}

  std::size_t most_arrays() const { return most_arrays_; }

  bool is_dense_on_host() const {
    for (const argument& next : arrays_) {
      if (next.array.device != on_host ||
          (next.has_memory() && !is_row_major(next.array, next.form.item_bytes)))
        return false;
    }
    return true;
  }

  // A lazy call, which borrows from the formula.
  template <std::size_t Capacity>
  auto narrow_form() const {
    if (most_arrays_ > Capacity) {
      fail<error>("ufunc: this expression names ", most_arrays_,
                  " different arrays of one type, but has room for ", Capacity,
                  "; compute a part of it first, with ufunc::copy");
    }
    narrow_function<node, Capacity> function{node_, {}};
    for (std::size_t mention = 0; mention < mentions::count; ++mention)
      function.choose(mention, numbers_[mention]);
    return [&]<std::size_t... Slot>(std::index_sequence<Slot...>) {
      return lazy_call<decltype(function), decltype(operand_for<Slot, Capacity>())...>{
          function, std::tuple<decltype(operand_for<Slot, Capacity>())...>(operand_for<Slot, Capacity>()...)};
    }(std::make_index_sequence<groups.first_slot(mentions::count, Capacity)>{});
  }

 private:
  node bind_arrays(const Term& term) {
    argument_list list(arrays_, "expression");
    const node tree = detail::bind<any_parameter>(term, list);
    list.settle(0);
    return tree;
  }

  // A slot that no mention reads repeats its group's first array, which keeps a dense call dense. Of an array
  // on the host it has only one element, so that the rest does not cross the bus again.
  template <std::size_t Slot, std::size_t Capacity>
  auto operand_for() const {
    constexpr std::size_t group = groups.group_of_slot(Slot, Capacity);
    constexpr std::size_t wanted = Slot - groups.first_slot(group, Capacity);
    std::size_t first = group;
    while (first < mentions::count && (groups.group[first] != group || numbers_[first] != wanted)) ++first;
    const bool is_read = first < mentions::count;
    layout array = arrays_[is_read ? first : group].array;
    if (!is_read && array.device == on_host && element_count(array.extents) > 0) array.extents = {};
    using item = typename mentions::template item<group>;
    if constexpr (std::is_same_v<item, coordinate_item>) {
      return counting(std::move(array));
    } else {
      return access::adopt<view<const item>>(std::move(array));
    }
  }

  std::array<argument, mentions::count> arrays_;
  std::array<std::size_t, mentions::count> numbers_{};
  node node_;
  std::size_t most_arrays_;
};

template <class Term>
using mentions_of = mentions_in<node_for<any_parameter, const Term>>;

// A formula that has too many mentions for any call always takes its widest form. The node must hold its
// function, which `applied` would only refer to if it is large.
template <class Function, class Children>
struct applied_in_place {
  static constexpr auto slots = Children::slots;
  auto evaluate(void* const* locals) const { return operands.pass_to(function, locals); }
  Function function;
  Children operands;
};

template <class Function, class Children>
struct node_items<applied_in_place<Function, Children>> : node_items<applied<Function, Children>> {};

template <class Parameter, class Function, class... Operands, class List>
auto bind_narrow_form(const lazy_call<Function, Operands...>& form, List& list) {
  const auto leaves = std::apply(
      [&](const Operands&... operands) {
        return bind_each<Function, 0, false>(std::index_sequence_for<Operands...>{}, list, operands...);
      },
      form.operands);
  const applied_in_place<Function, std::remove_const_t<decltype(leaves)>> tree{form.function, leaves};
  using node = std::remove_const_t<decltype(tree)>;
  if constexpr (std::is_same_v<taken_as<Parameter, value_of<node>>, value_of<node>>) {
    return tree;
  } else {
    return conversion<taken_as<Parameter, value_of<node>>, node>{tree};
  }
}

template <class Parameter, class Node, std::size_t Capacity, class... Operands, class List>
auto bind_lazy(const lazy_call<narrow_function<Node, Capacity>, Operands...>& form, List& list) {
  return bind_narrow_form<Parameter>(form, list);
}

template <class Parameter, class Term, class List>
  requires mentions_of<Term>::must_merge
auto bind_lazy(const formula<Term>& whole, List& list) {
  constexpr std::size_t capacity = mentions_of<Term>::groups.largest_capacity();
  auto tree = bind_narrow_form<Parameter>(bound_formula<Term>(whole).template narrow_form<capacity>(), list);
  // A dense list would not keep alive the bytes that were made of a std::vector<bool>.
  if constexpr (!std::is_same_v<List, argument_list>) list.count = -1;
  return tree;
}

// The formula as it is written, in a type that has no narrow forms.
template <class Term>
using widest_form = lazy_call<copy_function, const formula<Term>&>;

template <std::size_t Capacity, class Term, class Use>
auto use_form_from(const bound_formula<Term>& bound, const widest_form<Term>& widest, const Use& use) {
  if constexpr (Capacity == 0) {
    return use(widest);
  } else {
    if (bound.most_arrays() <= Capacity) return use(bound.template narrow_form<Capacity>());
    return use_form_from<mentions_of<Term>::form_after(Capacity)>(bound, widest, use);
  }
}

template <class Term>
inline constexpr bool has_narrow_forms<formula<Term>> = mentions_of<Term>::form_after(0) != 0;

template <class Term, class Use>
auto use_narrowest_form(const formula<Term>& whole, place where, const Use& use) {
  const widest_form<Term> widest{{}, {whole}};
  const bool may_stay_as_written =
      !mentions_of<Term>::must_merge && !(where.is_automatic() ? settings().target : where).is_gpu();
  if constexpr (!mentions_of<Term>::must_merge) {
    // To look for repeats would take longer than they cost a small call.
    constexpr std::int64_t few_elements = 4096;
    dense_list<mentions_of<Term>::count> dense;
    detail::bind<any_parameter>(whole, dense);
    if (may_stay_as_written && dense.count >= 0 && dense.count <= few_elements) return use(widest);
  }
  const bound_formula<Term> bound(whole);
  if (may_stay_as_written && bound.most_arrays() > 1 && bound.is_dense_on_host()) return use(widest);
  return use_form_from<mentions_of<Term>::form_after(0)>(bound, widest, use);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
