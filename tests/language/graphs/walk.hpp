// One element's way through a random graph.
//
// A graph is a nest of nodes. Every node is default-constructible and has two methods. `grow(builder&)` gives
// it contents, or changes those that it has. `visit(walk&) const` reads some of them, and neither allocates
// nor writes anything but locals. A node's `Style` chooses among ways to read it, at compile time, so that a
// kernel holds only one of them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>

namespace graphs {

using u8 = std::uint8_t;
using i16 = std::int16_t;
using u32 = std::uint32_t;
using i64 = std::int64_t;
using u64 = std::uint64_t;

// A walk hashes all that it reads, and takes its turns by that hash, so one wrong load changes the result.
// Addresses have a hash of their own, because they differ between runs and a seed must repeat its turns.
class walk {
 public:
  explicit walk(u64 key) { mix(key); }

  template <class Number>
  void mix(Number value) {
    if constexpr (std::is_floating_point_v<Number>) {
      path_ = stirred(path_, std::bit_cast<u64>(static_cast<double>(value)));
    } else {
      path_ = stirred(path_, static_cast<u64>(value));
    }
  }

  // Returns a number below `count`, which must not be zero.
  std::size_t pick(std::size_t count) {
    mix(count);
    return static_cast<std::size_t>((path_ >> 32) * count >> 32);
  }
  bool coin() { return pick(2) == 0; }

  // Records the address of host data, which must never be that of a local.
  void note(const void* address) {
    if (is_in_copy_) return;
    last_address_ = address;
    addresses_ = stirred(addresses_, reinterpret_cast<std::uintptr_t>(address));
  }
  void note_order(const void* first, const void* second) {
    if (!is_in_copy_) addresses_ = stirred(addresses_, std::less<>{}(first, second) ? 1 : 2);
  }

  // Visits a node that was captured by value. Each copy of the closure has that node, and all that it owns,
  // at other addresses, so none of them is recorded.
  template <class Node>
  void enter_copy(const Node& node) {
    enter(node, true);
  }

  // Visits a node that all copies of the closure share.
  template <class Node>
  void follow(const Node& node) {
    enter(node, false);
  }

  u64 hash() const { return path_ ^ addresses_; }
  const void* last_address() const { return last_address_; }

 private:
  static u64 stirred(u64 state, u64 value) {
    state = (state + value + 1) * 0x9e3779b97f4a7c15;
    return state ^ state >> 29;
  }

  template <class Node>
  void enter(const Node& node, bool is_copy) {
    const bool was_in_copy = std::exchange(is_in_copy_, is_copy);
    node.visit(*this);
    is_in_copy_ = was_in_copy;
  }

  u64 path_ = 0;
  u64 addresses_ = 0;
  const void* last_address_ = nullptr;
  bool is_in_copy_ = false;
};

}  // namespace graphs
