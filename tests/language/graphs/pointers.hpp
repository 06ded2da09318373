// The nodes of a random graph that reach other nodes through pointers and references.
#pragma once

#include "builder.hpp"

#include <optional>
#include <span>

namespace graphs {

// The second pointer is null, the same as the first, or another node's.
template <class Child>
struct raw_pointers {
  Child* first = nullptr;
  Child* second = nullptr;

  void grow(builder& from) {
    from.renew(first);
    second = from.one_in(3) ? first : nullptr;
    if (from.one_in(2)) from.renew(second);
  }
  void visit(walk& way) const {
    way.mix(first == second);
    way.note_order(first, second);
    const Child* const chosen = way.coin() ? first : second;
    way.note(chosen);
    if (chosen != nullptr) way.follow(*chosen);
  }
};

// The compiler may load through a reference earlier than through a pointer.
template <class Child>
struct reference {
  struct holder {
    const Child& child;
  };
  Child* target = nullptr;
  std::optional<holder> held;

  void grow(builder& from) {
    from.renew(target);
    held.emplace(holder{*target});
  }
  void visit(walk& way) const { way.follow(held->child); }
};

// Style 0 reads the nodes as a span, style 1 from the pointer past their end, and style 2 around a pointer
// into their middle.
template <class Child, int Style>
struct range {
  std::span<Child> items;
  const Child* middle = nullptr;
  const Child* end = nullptr;

  void grow(builder& from) {
    if (items.empty() || from.one_in(3)) {
      const std::size_t size = 1 + from.count();
      items = {from.make<Child>(size), size};
    }
    for (Child& item : items) item.grow(from);
    middle = items.data() + from.below(items.size() + 1);
    end = items.data() + items.size();
  }
  void visit(walk& way) const {
    const std::size_t index = way.pick(items.size());
    if constexpr (Style == 0) {
      way.follow(items.subspan(index).front());
    } else if constexpr (Style == 1) {
      way.note(end);
      way.follow(*(end - index - 1));
    } else {
      const Child* const chosen = middle + (static_cast<i64>(index) - (middle - items.data()));
      way.mix(chosen < middle);
      way.mix(end - middle);
      way.follow(middle == end || way.coin() ? *chosen : *middle);
    }
  }
};

// Its pointer leads into the node itself, or just past its array.
template <class Child>
struct self_pointer {
  Child items[2];
  const Child* cursor = nullptr;

  void grow(builder& from) {
    for (Child& item : items) item.grow(from);
    cursor = items + from.below(3);
  }
  void visit(walk& way) const {
    way.mix(cursor - items);
    way.note(cursor);
    (cursor == std::end(items) ? cursor[-1] : *cursor).visit(way);
  }
};

// An integer holds the pointer: with a tag in its low bits, with one in its high bits, or scrambled.
template <class Child, int Style>
struct tagged {
  struct alignas(8) aligned {
    Child child;
  };
  std::uintptr_t word = 0;
  std::uintptr_t tag = 0;

  void grow(builder& from) {
    aligned* const target = word == 0 || from.one_in(3) ? from.make<aligned>() : pointer();
    target->child.grow(from);
    tag = Style == 0 ? from.below(8) : Style == 1 ? from.below(128) << 57 : from.number();
    word = reinterpret_cast<std::uintptr_t>(target) ^ tag;
  }
  void visit(walk& way) const {
    if constexpr (Style < 2) way.mix(word & tag_bits);
    way.note(pointer());
    way.follow(pointer()->child);
  }

  static constexpr std::uintptr_t tag_bits = Style == 0 ? 7 : std::uintptr_t{127} << 57;
  aligned* pointer() const { return reinterpret_cast<aligned*>(Style < 2 ? word & ~tag_bits : word ^ tag); }
};

// The links lead anywhere among the nodes, so they form cycles. The walk gets back from a link to the node
// that holds it by subtraction, as the intrusive lists of C do.
template <class Child>
struct cycles {
  struct link {
    std::array<const link*, 2> next;
  };
  struct vertex {
    Child* child;
    link links;
  };
  std::vector<vertex*> vertices;

  void grow(builder& from) {
    for (std::size_t left = 1 + from.count(20); left > 0; --left) vertices.push_back(from.make<vertex>());
    for (vertex* const next : vertices) {
      from.renew(next->child);
      for (const link*& target : next->links.next) target = &vertices[from.below(vertices.size())]->links;
    }
  }
  void visit(walk& way) const {
    const link* const start = &vertices[way.pick(vertices.size())]->links;
    const link* at = start;
    for (std::size_t steps = way.pick(8); steps > 0; --steps) {
      at = at->next[way.pick(2)];
      if (at == start) break;
    }
    const auto* const owner =
        reinterpret_cast<const vertex*>(reinterpret_cast<const char*>(at) - offsetof(vertex, links));
    way.note(owner);
    way.follow(*owner->child);
  }
};

// The same bytes are a number in one graph and a pointer in another.
template <class Child>
struct in_union {
  enum class holds : u8 { whole, real, pointer };
  holds kind = holds::whole;
  union {
    u64 whole = 0;
    double real;
    Child* pointer;
  };

  void grow(builder& from) {
    Child* target = kind == holds::pointer ? pointer : nullptr;
    kind = from.one_in(2) ? holds::pointer : static_cast<holds>(from.below(2));
    switch (kind) {
      case holds::whole: whole = from.number(); break;
      case holds::real: real = from.number<double>(); break;
      case holds::pointer: from.renew(target), pointer = target; break;
    }
  }
  void visit(walk& way) const {
    switch (kind) {
      case holds::whole: return way.mix(whole);
      case holds::real: return way.mix(real);
      case holds::pointer: return way.follow(*pointer);
    }
  }
};

// A binary tree, which is read by a loop in style 0 and by recursion in style 1.
template <class Child, int Style>
struct unique_tree {
  struct branch {
    std::array<std::unique_ptr<branch>, 2> sides;
    u32 weight = 0;
    Child child;
  };
  std::unique_ptr<branch> top;

  void grow(builder& from) { grow(from, top, 3); }
  void visit(walk& way) const {
    const branch* at = top.get();
    if (at == nullptr) return;
    if constexpr (Style == 1) way.mix(total_weight(at));
    while (const auto& next = at->sides[way.pick(2)]) at = next.get();
    way.note(at);
    at->child.visit(way);
  }

  static void grow(builder& from, std::unique_ptr<branch>& at, int levels) {
    if (levels == 0 || from.one_in(5)) return at.reset();
    if (!at) at = std::make_unique<branch>();
    at->weight = from.number<u32>();
    at->child.grow(from);
    for (auto& side : at->sides) grow(from, side, levels - 1);
  }
  static u32 total_weight(const branch* at) {
    return at == nullptr
               ? 0
               : at->weight + 3 * total_weight(at->sides[0].get()) * (total_weight(at->sides[1].get()) | 1);
  }
};

// The walk copies no shared_ptr, because that would write to its count.
template <class Child>
struct shared {
  std::shared_ptr<std::pair<u64, Child>> owner;
  std::shared_ptr<Child> part;

  void grow(builder& from) {
    if (!owner || from.one_in(3)) owner = std::make_shared<std::pair<u64, Child>>();
    owner->first = from.number();
    owner->second.grow(from);
    part = from.one_in(2) ? std::shared_ptr<Child>(owner, &owner->second) : nullptr;
    if (part || from.one_in(3)) return;
    part = std::make_shared<Child>();
    part->grow(from);
  }
  void visit(walk& way) const {
    way.mix(owner->first);
    way.mix(part.get() == &owner->second);
    way.note_order(owner.get(), part.get());
    way.follow(part && way.coin() ? *part : owner->second);
  }
};

}  // namespace graphs
