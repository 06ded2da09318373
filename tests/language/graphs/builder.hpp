// Draws the contents of a random graph, and owns the objects that its raw pointers lead to.
#pragma once

#include "walk.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <new>
#include <random>
#include <string>
#include <vector>

namespace graphs {

// A builder must be a local variable, and only one may exist at a time. It frees nothing before its own end,
// so that a closure's old copy of a pointer stays valid after the graph has changed.
class builder {
 public:
  explicit builder(u64 seed) : bits_(seed) {}
  builder(const builder&) = delete;
  builder& operator=(const builder&) = delete;
  ~builder() {
    for (const made_objects& made : objects_) made.destroy(made.first, made.count);
    for (const auto& [start, bytes] : mappings_) munmap(start, bytes);
  }

  // Fills a graph, or changes one that is filled.
  template <class Root>
  void grow(Root& root) {
    long_counts_left_ = 3;
    root.grow(*this);
  }

  std::size_t below(std::size_t count) { return static_cast<std::size_t>(bits_() % count); }
  bool one_in(std::size_t count) { return below(count) == 0; }

  template <class Number = u64>
  Number number() {
    if constexpr (std::is_floating_point_v<Number>) {
      return static_cast<Number>(below(1 << 20)) / 64 - 8000;
    } else {
      return static_cast<Number>(bits_());
    }
  }

  // Returns a size for a container, which may be zero. Few are long, because sizes multiply in a nest.
  std::size_t count(std::size_t longest = 150) {
    if (long_counts_left_ > 0 && one_in(4)) {
      --long_counts_left_;
      return 1 + below(longest);
    }
    return one_in(10) ? 0 : 1 + below(4);
  }

  // Half of the strings are short enough to lie inside a std::string.
  std::string text() {
    std::string letters(below(one_in(2) ? 16 : 60), ' ');
    for (char& letter : letters) letter = static_cast<char>('a' + below(6));
    return letters;
  }

  // Makes neighbouring objects, in a kind of memory that is drawn at random.
  template <class T>
  T* make(std::size_t count = 1) {
    T* const first = static_cast<T*>(storage(count * sizeof(T), alignof(T)));
    std::uninitialized_value_construct_n(first, count);
    objects_.push_back(
        {first, count, [](void* start, std::size_t size) { std::destroy_n(static_cast<T*>(start), size); }});
    return first;
  }

  // Changes a node where it lies, or points to a new one. A stale copy on a GPU shows only in the first case.
  template <class Node>
  void renew(Node*& node) {
    if (node == nullptr || one_in(3)) node = make<Node>();
    node->grow(*this);
  }

 private:
  struct made_objects {
    void* first;
    std::size_t count;
    void (*destroy)(void*, std::size_t);
  };
  struct free_space {
    void* start;
    std::size_t bytes;

    void* take(std::size_t wanted_bytes, std::size_t alignment) {
      if (std::align(alignment, wanted_bytes, start, bytes) == nullptr) return nullptr;
      bytes -= wanted_bytes;
      return std::exchange(start, static_cast<std::byte*>(start) + wanted_bytes);
    }
  };

  static constexpr std::size_t most_mappings = 12;

  void* storage(std::size_t bytes, std::size_t alignment) {
    const std::size_t kind = below(8);
    void* found = nullptr;
    if (kind < 4) {
      found = (kind < 2 ? on_stack_ : in_global_).take(bytes, alignment);
    } else if (kind < 6 && mappings_.size() < most_mappings) {
      found = kind == 4 ? across_boundary(bytes, alignment) : before_unreadable_page(bytes);
    }
    return found != nullptr ? found : heap_.emplace_back(std::make_unique<std::byte[]>(bytes)).get();
  }

  // Memory is fetched in aligned chunks, and this boundary is one for every chunk size up to its own.
  void* across_boundary(std::size_t bytes, std::size_t alignment) {
    constexpr std::size_t boundary = 1 << 21;
    std::byte* const earliest = map(2 * bytes + boundary) + bytes;
    std::byte* const edge = earliest + -reinterpret_cast<std::uintptr_t>(earliest) % boundary;
    return edge - below(bytes + 1) / alignment * alignment;
  }

  // A fetch must cope with the page that follows, and a pointer past the end must not be followed into it.
  void* before_unreadable_page(std::size_t bytes) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::size_t readable = (bytes / page + 1) * page;
    std::byte* const edge = map(readable + page) + readable;
    if (mprotect(edge, page, PROT_NONE) != 0) throw std::bad_alloc();
    return edge - bytes;
  }

  std::byte* map(std::size_t bytes) {
    void* const start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    mappings_.emplace_back(start, bytes);
    return static_cast<std::byte*>(start);
  }

  static inline std::array<std::byte, 1 << 17> global_bytes_;
  std::array<std::byte, 1 << 15> stack_bytes_{};
  free_space in_global_{global_bytes_.data(), global_bytes_.size()};
  free_space on_stack_{stack_bytes_.data(), stack_bytes_.size()};
  std::vector<std::unique_ptr<std::byte[]>> heap_;
  std::vector<std::pair<void*, std::size_t>> mappings_;
  std::vector<made_objects> objects_;
  std::mt19937_64 bits_;
  int long_counts_left_ = 0;
};

}  // namespace graphs
