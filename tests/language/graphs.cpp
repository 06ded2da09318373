// Random functions that read random graphs of objects, against plain loops. write_random_graphs.cpp composes
// the types and the functions from the nodes in graphs/, and the contents are drawn here, at run time.
#include "graphs/calls.hpp"
#include "graphs/containers.hpp"
#include "graphs/leaves.hpp"
#include "graphs/pointers.hpp"

#include <support/sides.hpp>

#include <algorithm>
#include <numeric>

#ifndef UFUNC_GRAPHS_PER_FUNCTION
#define UFUNC_GRAPHS_PER_FUNCTION 4
#endif

namespace graphs {
namespace {

using ufunc::test::side;
using ufunc::test::tabulate;

// The kind of call that a function is put to.
enum class use : u8 {
  map,
  map_to_struct,
  map_to_pair,
  in_place,
  update,
  reduce,
  accumulate,
  segments,
  at_values,
  at_function
};
enum class promise : u8 { none, frozen };

struct hash_and_address {
  u64 hash;
  const void* address;
  bool operator==(const hash_and_address&) const = default;
};

// The operands of a call. They lie on the host for some graphs, and on the side that is tested for the rest.
struct operands {
  static constexpr std::size_t bins = 13;

  operands(const side& here, builder& from)
      : keys(190 + from.below(80)), where(from.one_in(3) ? ufunc::cpu : here.where) {
    for (u64& key : keys) key = from.number();
    for (std::size_t i = 0; i < keys.size(); ++i) indices.push_back(static_cast<i64>(from.below(bins)));
    const i64 count = std::ssize(keys);
    while (offsets.back() < count) {
      const std::size_t length = from.below(from.one_in(4) ? 90 : 6);
      offsets.push_back(std::min(count, offsets.back() + static_cast<i64>(length)));
    }
  }

  std::vector<u64> keys;
  std::vector<i64> indices;
  std::vector<i64> offsets{0};
  ufunc::place where;
};

// The CPU would get these results right too, so the test must know that a kernel made all of them.
void check_last_run(const side& here) {
  const auto run = ufunc::last_run();
  CAPTURE(run.reason);
  CHECK(run.place == here.where);
  if (here.where.is_gpu()) CHECK(run.finished_on_cpu == 0);
}

template <class T>
void check_results(const std::vector<T>& results, const std::vector<T>& expected) {
  REQUIRE(results.size() == expected.size());
  const auto first_wrong = std::ranges::mismatch(results, expected).in1 - results.begin();
  CHECK(first_wrong == std::ssize(results));
}

// Makes one call of `vectorized`, and compares it with a plain loop over `function`.
template <use Use, class Function, class Vectorized>
void check_call(const side& here, const operands& given, const Function& function,
                const Vectorized& vectorized) {
  const i64 count = std::ssize(given.keys);
  auto expected = tabulate(count, [&](std::size_t i) { return function(given.keys[i]); });
  auto keys = ufunc::to(given.where, given.keys);
  const auto check = [&](const auto& results, const auto& wanted) {
    check_last_run(here);
    check_results(results.to_vector(), wanted);
  };
  if constexpr (Use == use::map || Use == use::map_to_struct) {
    check(vectorized(keys), expected);
  } else if constexpr (Use == use::map_to_pair) {
    const auto [hashes, addresses] = vectorized(keys);
    check(hashes, tabulate(count, [&](std::size_t i) { return expected[i].first; }));
    check_results(addresses.to_vector(), tabulate(count, [&](std::size_t i) { return expected[i].second; }));
  } else if constexpr (Use == use::in_place) {
    vectorized(keys, ufunc::out(keys));
    check(keys, expected);
  } else if constexpr (Use == use::update) {
    vectorized(keys);
    check(keys, expected);
  } else if constexpr (Use == use::reduce) {
    const u64 total = ufunc::add.reduce(vectorized.lazy(keys));
    check_last_run(here);
    CHECK(total == std::accumulate(expected.begin(), expected.end(), u64{0}));
  } else if constexpr (Use == use::accumulate) {
    std::partial_sum(expected.begin(), expected.end(), expected.begin());
    check(ufunc::add.accumulate(vectorized.lazy(keys)), expected);
  } else if constexpr (Use == use::segments) {
    const auto totals = tabulate(std::ssize(given.offsets) - 1, [&](std::size_t i) {
      return std::accumulate(expected.begin() + given.offsets[i], expected.begin() + given.offsets[i + 1],
                             u64{0});
    });
    check(ufunc::add.reduce_segments(vectorized.lazy(keys), given.offsets), totals);
  } else {
    std::vector<u64> totals(operands::bins, 1);
    auto target = ufunc::to(given.where, totals);
    for (std::size_t i = 0; i < expected.size(); ++i)
      totals[static_cast<std::size_t>(given.indices[i])] += expected[i];
    if constexpr (Use == use::at_values) {
      ufunc::add.at(target, given.indices, vectorized.lazy(keys));
    } else {
      vectorized.at(target, given.indices, keys);
    }
    check(target, totals);
  }
}

// Two uses need other parameters than the random function has.
template <use Use, class Function>
auto adapted(const Function& function) {
  if constexpr (Use == use::update) {
    // An element that is run again after a miss must not find its first write already done.
    return [function] UFUNC(u64 & key) {
      key = ~key;
      key = function(~key);
    };
  } else if constexpr (Use == use::at_function) {
    return [function] UFUNC(u64 total, u64 key) { return total + function(key); };
  } else {
    return function;
  }
}

// Fills `root` with one graph after another. Each graph is read, changed and read again.
template <use Use, promise Promise, class Root, class MakeFunction>
void check_graphs(const side& here, u64 seed, Root& root, const MakeFunction& make_function) {
  for (u64 graph = 0; graph < UFUNC_GRAPHS_PER_FUNCTION; ++graph) {
    CAPTURE(graph);
    builder from(seed << 16 | graph);
    std::destroy_at(&root);
    std::construct_at(&root);
    from.grow(root);
    const auto check_at = [&](const char* moment, const auto& function, const auto& vectorized) {
      INFO(doctest::String(moment));
      check_call<Use>(here, operands(here, from), function, vectorized);
    };
    if constexpr (Promise == promise::frozen) {
      // The promise ends with the ufunc, so the next one must see the change.
      for (const char* moment : {"before the change", "after the change"}) {
        {
          const auto function = make_function(root);
          const auto vectorized = ufunc::vectorize(adapted<Use>(function), ufunc::frozen);
          // The second call has other keys, so it may need memory that the first did not.
          for (int call = 0; call < 2; ++call) check_at(moment, function, vectorized);
        }
        from.grow(root);
      }
    } else {
      const auto function = make_function(root);
      const auto vectorized = ufunc::vectorize(adapted<Use>(function));
      check_at("before the change", function, vectorized);
      from.grow(root);
      check_at("after the change", function, vectorized);
    }
  }
}

#include "random_graphs.inc"

}  // namespace
}  // namespace graphs
