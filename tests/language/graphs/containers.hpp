// The nodes of a random graph that keep other nodes in the standard library's containers. A container is
// replaced rather than resized, so that a node never has to move.
#pragma once

#include "builder.hpp"

#include <algorithm>
#include <deque>
#include <forward_list>
#include <iterator>
#include <list>
#include <map>
#include <optional>
#include <tuple>
#include <unordered_map>
#include <variant>

namespace graphs {

template <class Container>
void grow_sequence(Container& items, builder& from) {
  if constexpr (requires { items.clear(); }) {
    if (items.empty() || from.one_in(3)) items = Container(from.count());
  }
  // This makes a deque start at the end of one of its blocks.
  if constexpr (requires { items.emplace_front(); }) {
    if (from.one_in(3)) items.emplace_front();
  }
  for (auto& item : items) item.grow(from);
}

// The container is an array, a vector, a deque, a list or a forward_list.
template <class Container, int Style>
struct sequence {
  Container items;

  void grow(builder& from) { grow_sequence(items, from); }
  void visit(walk& way) const {
    if constexpr (Style == 0) {
      for (const auto& item : items) {
        item.visit(way);
        if (way.coin()) break;
      }
    } else if constexpr (Style == 1) {
      if (items.empty()) return;
      const auto size = static_cast<std::size_t>(std::distance(items.begin(), items.end()));
      const auto& item = *std::next(items.begin(), static_cast<i64>(way.pick(size)));
      way.mix(&item == &items.front());
      way.note(&item);
      item.visit(way);
    } else if constexpr (Style == 2) {
      const auto found = std::find_if(items.rbegin(), items.rend(), [&](const auto&) { return way.coin(); });
      way.mix(std::distance(items.begin(), found.base()));
      if (found != items.rend()) found->visit(way);
    } else {
      if (!items.empty()) items.at(way.pick(items.size())).visit(way);
    }
  }
};

// It keeps an iterator, which may be the end, beside its container.
template <class Container>
struct bookmark {
  Container items;
  typename Container::const_iterator mark{};

  void grow(builder& from) {
    grow_sequence(items, from);
    mark = std::next(items.cbegin(), static_cast<i64>(from.below(items.size() + 1)));
  }
  void visit(walk& way) const {
    way.mix(std::distance(mark, items.end()));
    const auto chosen = mark == items.end() || way.coin() ? items.begin() : mark;
    if (chosen != items.end()) chosen->visit(way);
  }
};

// The map is a map, a multimap or an unordered_map, with u32 keys. Only the ordered ones have style 2.
template <class Map, int Style>
struct keyed {
  Map items;
  std::size_t key_limit = 1;

  void grow(builder& from) {
    std::erase_if(items, [&](const auto&) { return from.one_in(3); });
    const std::size_t added = from.count();
    key_limit = std::max(key_limit, added + 1);
    for (std::size_t k = 0; k < added; ++k)
      items.emplace(std::piecewise_construct, std::tuple(static_cast<u32>(from.below(key_limit))),
                    std::tuple());
    for (auto& [key, item] : items) item.grow(from);
  }
  void visit(walk& way) const {
    const auto found = search(way, static_cast<u32>(way.pick(key_limit)));
    if (found == items.end()) return;
    way.mix(found->first);
    way.note(&*found);
    found->second.visit(way);
  }

  auto search(walk& way, u32 key) const {
    if constexpr (Style == 0) {
      return items.find(key);
    } else if constexpr (Style == 1) {
      const auto [first, last] = items.equal_range(key);
      way.mix(std::distance(first, last));
      return first == last ? items.begin() : first;
    } else {
      const auto above = items.lower_bound(key);
      return above != items.begin() && way.coin() ? std::prev(above) : above;
    }
  }
};

// The map has strings for keys. It lacks some of the names that are looked up.
template <class Map>
struct named {
  Map items;
  std::vector<std::string> names;

  void grow(builder& from) {
    for (std::size_t left = 1 + from.count(); left > 0; --left) {
      names.push_back(from.text());
      if (!from.one_in(4)) items.try_emplace(names.back());
    }
    for (auto& [name, item] : items) item.grow(from);
  }
  void visit(walk& way) const {
    const auto found = items.find(names[way.pick(names.size())]);
    if (found != items.end()) found->second.visit(way);
  }
};

template <class Child>
struct maybe {
  std::optional<Child> given;

  void grow(builder& from) {
    if (from.one_in(4)) return given.reset();
    (given ? *given : given.emplace()).grow(from);
  }
  void visit(walk& way) const {
    way.mix(given.has_value());
    if (given) given->visit(way);
  }
};

template <class First, class Second, int Style>
struct either {
  std::variant<std::monostate, First, Second> held;

  void grow(builder& from) {
    const std::size_t choice = from.below(7);
    if (choice == 0) {
      held.template emplace<0>();
    } else if (choice % 2 == 0) {
      held.template emplace<1>().grow(from);
    } else {
      held.template emplace<2>().grow(from);
    }
  }
  void visit(walk& way) const {
    way.mix(held.index());
    if constexpr (Style == 0) {
      std::visit(
          [&](const auto& item) {
            if constexpr (requires { item.visit(way); }) item.visit(way);
          },
          held);
    } else {
      if (const First* first = std::get_if<1>(&held)) first->visit(way);
      if (held.index() == 2) std::get<2>(held).visit(way);
    }
  }
};

template <class First, class Second>
struct both {
  std::tuple<First, u8, Second> parts;

  void grow(builder& from) {
    auto& [first, between, second] = parts;
    first.grow(from);
    between = from.number<u8>();
    second.grow(from);
  }
  void visit(walk& way) const {
    const auto& [first, between, second] = parts;
    first.visit(way);
    way.mix(between);
    second.visit(way);
  }
};

}  // namespace graphs
