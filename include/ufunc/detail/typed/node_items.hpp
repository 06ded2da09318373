// The type of the items behind each slot of a node that only reads.
#pragma once

#include <ufunc/detail/typed/expression.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Stands for the item of a coordinate, which is in no memory.
struct coordinate_item {};

template <class... Items>
struct item_list {
  template <class... More>
  item_list<Items..., More...> operator+(item_list<More...>) const;
};

template <class Node>
struct node_items;

template <class Node>
using items_of = typename node_items<Node>::type;

template <class Value, class Item>
struct node_items<read_leaf<Value, Item>> : std::type_identity<item_list<Item>> {};
template <class Value>
struct node_items<coordinate_leaf<Value>> : std::type_identity<item_list<coordinate_item>> {};
template <class Value, class Held>
struct node_items<scalar_leaf<Value, Held>> : std::type_identity<item_list<>> {};
template <class Value, class Node>
struct node_items<conversion<Value, Node>> : node_items<Node> {};
template <class Function, class Indices, class... Nodes>
struct node_items<applied<Function, children<Indices, Nodes...>>>
    : std::type_identity<decltype((item_list<>{} + ... + items_of<Nodes>{}))> {};

// Whether some slot gathers a std::array from its operand's last axes.
template <std::size_t Size>
constexpr bool has_cores(const std::array<slot, Size>& slots) {
  for (const slot& form : slots) {
    if (form.core_rank != 0) return true;
  }
  return false;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
