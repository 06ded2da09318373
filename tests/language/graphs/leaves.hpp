// The nodes of a random graph that hold no other nodes.
#pragma once

#include "builder.hpp"

#include <algorithm>
#include <cstring>
#include <set>
#include <string_view>

namespace graphs {

template <class Number>
struct number {
  Number value{};

  void grow(builder& from) { value = from.number<Number>(); }
  void visit(walk& way) const { way.mix(value); }
};

// Its loads are misaligned, so one of them may straddle two chunks of memory.
struct [[gnu::packed]] packed_fields {
  u8 first = 0;
  u64 wide = 0;
  u32 low : 5 = 0;
  int high : 19 = 0;
  double real = 0;

  void grow(builder& from) {
    first = from.number<u8>();
    wide = from.number();
    low = from.number<u32>() % 32;
    high = from.number<i16>();
    real = from.number<double>();
  }
  void visit(walk& way) const {
    way.mix(wide + first + low);
    way.mix(high);
    way.mix(real);
  }
};

// A sorted vector of numbers, which is sometimes long enough to fill many chunks.
template <class Number, int Style>
struct table {
  std::vector<Number> values;

  void grow(builder& from) {
    if (values.empty() || from.one_in(2)) values.resize(from.count(30'000));
    const std::size_t start = from.below(50);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = at_rank(start + 200 * i / values.size());
  }
  void visit(walk& way) const {
    if (values.empty()) return way.note(values.data());
    if constexpr (Style == 0) {
      way.mix(values[way.pick(values.size())]);
    } else if constexpr (Style == 1) {
      const auto found = std::lower_bound(values.begin(), values.end(), at_rank(way.pick(256)));
      way.mix(values.end() - found);
      way.note(std::to_address(found));
    } else {
      const std::size_t bytes = values.size() * sizeof(Number);
      const std::size_t start = way.pick(bytes);
      u64 word = 0;
      std::memcpy(&word, reinterpret_cast<const char*>(values.data()) + start,
                  std::min(sizeof word, bytes - start));
      way.mix(word);
    }
  }

  static Number at_rank(std::size_t rank) { return static_cast<Number>(rank); }
};

struct flags {
  std::vector<bool> values;

  void grow(builder& from) {
    values.resize(from.count(3000));
    for (auto value : values) value = from.one_in(2);
  }
  void visit(walk& way) const {
    if (values.empty()) return;
    const auto start = values.begin() + static_cast<i64>(way.pick(values.size()));
    way.mix(std::find(start, values.end(), true) - start);
    way.mix(values[way.pick(values.size())]);
  }
};

struct number_set {
  std::set<u32> values;

  void grow(builder& from) {
    std::erase_if(values, [&](u32 /*value*/) { return from.one_in(3); });
    for (std::size_t left = from.count(2000); left > 0; --left) values.insert(from.number<u32>() % 4096);
  }
  void visit(walk& way) const {
    way.mix(values.contains(static_cast<u32>(way.pick(4096))));
    auto found = values.upper_bound(static_cast<u32>(way.pick(4096)));
    if (found == values.begin()) return;
    way.mix(*--found);
    way.note(&*found);
  }
};

template <int Style>
struct text {
  std::string letters;

  void grow(builder& from) { letters = from.text(); }
  void visit(walk& way) const {
    if constexpr (Style == 0) {
      for (const char letter : letters) way.mix(letter);
      way.note(letters.data());
    } else if constexpr (Style == 1) {
      way.mix(letters.find(static_cast<char>('a' + way.pick(7))));
      way.mix(std::strlen(letters.c_str() + way.pick(letters.size() + 1)));
    } else {
      const std::array<char, 2> local{static_cast<char>('a' + way.pick(6)), 'c'};
      way.mix(letters.find(std::string_view(local.data(), local.size())));
      way.mix(letters < "cab");
    }
  }
};

inline constexpr std::array<const char*, 4> literals{"", "fade", "a bad facade", "cab"};

// It views a literal or the builder's memory, and compares that with a literal that the kernel chooses.
struct text_view {
  std::string_view letters;

  void grow(builder& from) {
    if (from.one_in(3)) {
      letters = literals[from.below(literals.size())];
      return;
    }
    const std::string drawn = from.text();
    char* const kept = from.make<char>(drawn.size());
    letters = {kept, drawn.copy(kept, drawn.size())};
  }
  void visit(walk& way) const {
    const char* const literal = literals[way.pick(literals.size())];
    way.mix(letters.data() == literal);
    way.mix(letters.compare(literal) < 0);
    const std::string_view rest = letters.substr(way.pick(letters.size() + 1));
    way.mix(rest.rfind('a'));
    way.note(way.coin() ? rest.data() : literal);
  }
};

inline constexpr std::array<u32, 4> constant_row{2, 7, 1, 8};
inline std::array<u32, 4> variable_row{};

// The kernel names the same globals that this pointer may lead into.
struct global_pointer {
  const u32* row = nullptr;

  void grow(builder& from) {
    variable_row[from.below(4)] = from.number<u32>();
    u32* const other = from.make<u32>(4);
    std::generate_n(other, 4, [&] { return from.number<u32>(); });
    row = std::array<const u32*, 3>{constant_row.data(), variable_row.data(), other}[from.below(3)];
  }
  void visit(walk& way) const {
    const u32* const named = way.coin() ? constant_row.data() : variable_row.data();
    const u32* const cell = row + way.pick(4);
    if (row == named) way.mix(cell - named);
    way.mix(*cell + named[way.pick(4)]);
    way.note(way.coin() ? cell : named + 4);
  }
};

// Only the run decides whether these pointers lead to a local or to the host's data.
template <int Style>
struct local_or_host {
  struct link {
    const link* next;
    u64 value;
  };
  link* links = nullptr;

  void grow(builder& from) {
    if (links == nullptr || from.one_in(3)) links = from.make<link>(3);
    for (int k = 0; k < 3; ++k) links[k] = {k < 2 ? links + k + 1 : nullptr, from.number()};
  }
  void visit(walk& way) const {
    std::array<link, 3> local{};
    for (link& next : local) next.value = way.pick(1000);
    if constexpr (Style == 0) {
      const link* const chosen = way.coin() ? local.data() : links;
      way.mix(chosen[way.pick(3)].value);
      way.mix(chosen == links);
    } else if constexpr (Style == 1) {
      const std::array<const link*, 4> choices{&local[0], links, &local[2], links + 2};
      const link copy = *choices[way.pick(4)];
      way.mix(copy.value);
      way.note(copy.next);
    } else {
      local[0].next = way.coin() ? &local[1] : links;
      local[1].next = way.coin() ? &local[2] : links + 1;
      for (const link* at = local.data(); at != nullptr; at = at->next) way.mix(at->value);
    }
  }
};

}  // namespace graphs
