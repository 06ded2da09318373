// What a function reads through pointers, and what those pointers are worth.
#include "against_plain_loop.hpp"

#include <algorithm>
#include <any>
#include <cstring>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <set>
#include <unordered_map>
#include <variant>

using namespace ufunc::test;
using std::size_t;
using std::vector;

namespace {

template <class Derived>
struct polynomial {
  auto function() const {
    return [this] UFUNC(int x) { return static_cast<const Derived*>(this)->at(x) + bias[x % 2]; };
  }
  int bias[2] = {1, 2};
};

struct cubic : polynomial<cubic> {
  int at(int x) const { return terms[x % 4] * x + last; }
  int terms[4] = {3, 5, 7, 11};
  int last = 13;
};

struct metal {
  int number;
} iron{26}, tin{50};

struct body {
  virtual ~body() = default;
  virtual int mass(int x) const = 0;
};
struct named {
  virtual ~named() = default;
  virtual int letters() const { return 3; }
};
struct cube : virtual body {
  int mass(int x) const override { return side * x; }
  int side = 4;
};
struct sphere : virtual body, named {
  int mass(int x) const override { return x + radius; }
  int letters() const override { return 6; }
  int radius = 9;
};
struct rounded_cube final : cube, sphere {
  int mass(int x) const override { return cube::mass(x) - sphere::mass(x); }
};
struct secretly_named : body, private named {
  int mass(int /*x*/) const override { return 1; }
};
struct pair_of_bodies : body {
  int mass(int x) const override { return left->mass(x) + right->mass(x + 1); }
  std::shared_ptr<const body> left, right;
};

int twice(int x) { return 2 * x; }
int negated(int x) { return -x; }

int fibonacci_numbers[12] = {1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144};

}  // namespace

TEST_EVERYWHERE("a pointer compares, subtracts and is returned as on the host") {
  const vector<int> items{3, 1, 9, 4};
  const std::list<int> none;
  const int &first = items[0], &same = items[0];
  const metal* volatile chosen = &tin;
  check_against_plain_loop(here, [&, absent = std::ranges::find(items, 77), which = chosen] UFUNC(int x) {
    return x + (absent == items.end() ? 1 : 0) + (none.empty() ? 2 : 0) + (&first == &same ? 4 : 0) +
           (which == &tin ? 8 : 0) + (which == &iron ? 16 : 0) + 32 * static_cast<int>(&items[2] - &first);
  });
  check_against_plain_loop(here, [&items] UFUNC(int x) -> const void* {
    switch (x % 5) {
      case 0: return &items[static_cast<size_t>(x) % 4];
      case 1: return "text";
      case 2: return &iron;
      case 3: return &items;
      default: return reinterpret_cast<const void*>(&twice);
    }
  });
  check_against_plain_loop(here, [] UFUNC(int x) {
    switch (x % 6) {
      case 0: return "zero";
      case 1: return "one";
      case 2: return "two";
      case 3: return "three";
      default: return "many";
    }
  });
}

TEST_EVERYWHERE("a reference or a span may be to a part of something larger") {
  const cubic curve;
  check_against_plain_loop(here, curve.function());
  const vector<int> squares = tabulate(20'000, [](size_t i) { return static_cast<int>(i * i); });
  check_against_plain_loop(here, [&first = squares[0]] UFUNC(int x) { return (&first)[x * 300]; });
  const std::span<const int> interior = std::span(squares).subspan(10'000, 8);
  check_against_plain_loop(here, [interior] UFUNC(int x) { return interior.data()[(x - 32) * 300]; });
}

TEST_EVERYWHERE("an index may step over whole objects, and a union's pointer may be copied as bytes") {
  struct point {
    int coordinates[3];
  };
  const auto points = tabulate(64, [](size_t i) { return point{{static_cast<int>(i), 7, 9}}; });
  check_against_plain_loop(here,
                           [&first = points[0]] UFUNC(int i) { return (&first)[i].coordinates[i % 3]; });

  const vector<int> evens(64, 2);
  const vector<int> odds(64, 3);
  const std::optional<std::span<const int>> maybe = odds;
  check_against_plain_loop(here, [&] UFUNC(int i) {
    const std::array<std::span<const int>, 2> both{evens, *maybe};
    return both[static_cast<size_t>(i) % 2][static_cast<size_t>(i)];
  });
}

TEST_EVERYWHERE("raw pointers lead to the host's memory, to the GPU's, and from elements") {
  struct table {
    const int* values;
    const table* next;
  };
  const vector<int> on_host = tabulate(64, [](size_t i) { return static_cast<int>(7 * i); });
  table second{on_host.data() + 1, nullptr};
  const table first{on_host.data(), &second};
  second.next = &first;
  check_against_plain_loop(here, [start = &first] UFUNC(int x) {
    const table* at = start;
    for (int step = 0; step < x; ++step) at = at->next;
    return at->values[x % 60];
  });

  const auto placed = here.put({10, 20, 30});
  const table inner{placed.data(), nullptr};
  const auto deep = ufunc::vectorize([outer = table{on_host.data(), &inner}]
                                     UFUNC(int i) { return outer.values[i] + outer.next->values[i]; });
  ufunc::detail::settings().target = ufunc::automatic;
  CHECK(deep(vector{2, 1}).to_vector() == vector{44, 27});
  CHECK(ufunc::last_run().place == here.where);
  if (here.where.is_gpu()) CHECK_FAILS(ufunc::error, "must run there", deep(1, ufunc::on(ufunc::cpu)));

  const vector<const int*> pointers{&on_host[3], placed.data() + 1, &fibonacci_numbers[11]};
  const auto follow = ufunc::vectorize([] UFUNC(const int* to) { return *to; });
  CHECK(follow(pointers, here.on()).to_vector() == vector{21, 20, 144});
}

TEST_EVERYWHERE("the standard containers can be searched and walked") {
  std::map<int, int> ordered;
  std::unordered_map<std::string, int> by_name;
  std::deque<int> queue;
  vector<vector<int>> rows(64);
  vector<std::string> names;
  std::array<vector<int>, 300> many;
  for (int k = 0; k < 3000; ++k) {
    ordered[k * 7919 % 3001] = k;
    queue.push_front(k);
    rows[static_cast<size_t>(k) * 31 % 61].push_back(k);
    many[static_cast<size_t>(k) % 300].push_back(k);
    names.push_back(std::string(static_cast<size_t>(k) % 40, 'n') + std::to_string(k));
    if (k % 3 != 0) by_name[names.back()] = k;
  }
  check_against_plain_loop(here, [&] UFUNC(int x) {
    const auto found = ordered.lower_bound(x * 47);
    int sum = found == ordered.end() ? -1 : found->second;
    for (auto next = ordered.rbegin(); x % 16 == 0 && next != ordered.rend(); ++next)
      sum = (sum * 3 + next->second) % 1009;
    for (auto next = found; x % 16 == 1 && next != ordered.end(); ++next)
      sum = (sum * 5 + next->first) % 1009;
    return sum;
  });
  check_against_plain_loop(here, [&] UFUNC(int x) {
    const auto i = static_cast<size_t>(x);
    const auto found = by_name.find(names[i]);
    return std::accumulate(rows[i].begin(), rows[i].end(), queue[40 * i]) + many[299 - i][3] +
           (found == by_name.end() ? 0 : found->second);
  });
}

TEST_EVERYWHERE("an optional, a variant or a union may hold a container") {
  const std::optional<vector<int>> given = vector<int>(64, 7);
  const std::optional<vector<int>> absent;
  const std::variant<int, std::set<int>> either = std::set{4, 9};
  const std::any anything = vector<int>(64, 5);
  check_against_plain_loop(here, [&] UFUNC(int x) {
    const auto i = static_cast<size_t>(x);
    return (absent ? *absent : *given)[i] + static_cast<int>(std::get<1>(either).count(x)) +
           (*std::any_cast<vector<int>>(&anything))[i];
  });
}

TEST_EVERYWHERE("virtual calls, virtual bases and casts work on the host's objects") {
  const auto both = std::make_shared<pair_of_bodies>();
  both->left = std::make_shared<cube>();
  both->right = std::make_shared<rounded_cube>();
  const vector<std::shared_ptr<const body>> scene{both->left, std::make_shared<sphere>(), both->right, both,
                                                  std::make_shared<secretly_named>()};
  const std::weak_ptr<const body> watched = both;
  check_against_plain_loop(here, [&] UFUNC(int x) {
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): a copy counts its owners on the host.
    const std::shared_ptr<const body> held = scene[static_cast<size_t>(x) % 5];
    const body& object = *held;
    const auto* with_name = dynamic_cast<const named*>(held.get());
    const auto* as_cube = dynamic_cast<const cube*>(held.get());
    return held->mass(x) + (with_name != nullptr ? 100 * with_name->letters() : 0) +
           (as_cube != nullptr ? 1000 * as_cube->side : 0) + (typeid(object) == typeid(sphere) ? 10'000 : 0) +
           watched.lock()->mass(1);
  });
  CHECK(both.use_count() == 2);
}

TEST_EVERYWHERE("function pointers, member pointers and std::function can be called") {
  const vector<int> offsets{5, 6, 7};
  const vector<std::function<int(int)>> steps{
      twice, [offsets](int x) { return offsets[static_cast<size_t>(x) % 3]; }};
  int (*volatile chosen)(int) = negated;
  double (*volatile from_library)(double) = ::floor;
  const sphere ball;
  check_against_plain_loop(here,
                           [&, plain = chosen, round = from_library, member = &sphere::mass] UFUNC(int x) {
                             return steps[static_cast<size_t>(x) % 2](x) + plain(x) +
                                    static_cast<int>(round(x / 3.0)) + (ball.*member)(x);
                           });
}

TEST_EVERYWHERE("a pointer may be to a local, a span's item or the host's memory") {
  const vector<int> table(64, 5);
  check_against_plain_loop(here, [values = table.data()] UFUNC(int x) {
    const int local[3] = {x, 2 * x, 3 * x};
    const int* const either[2] = {local, values};
    return either[x % 2][x % 3];
  });
  const auto rows = ufunc::arange<int>(12).reshape({4, 3});
  const auto first_or_table = ufunc::vectorize([values = table.data()] UFUNC(std::span<const int> row) {
    return (row[0] % 2 == 0 ? row.data() : values)[2];
  });
  CHECK(first_or_table(rows).to_vector() == vector{2, 5, 8, 5});
  const auto position = ufunc::vectorize([start = rows.data()] UFUNC(std::span<const int> row) {
    return static_cast<int>(row.data() - start) + 100 * row[1];
  });
  CHECK(position(rows).to_vector() == vector{100, 403, 706, 1009});
}

TEST_EVERYWHERE("copies of any length and alignment are made from the host's memory") {
  const vector<unsigned char> bytes = random_values<unsigned char>(100'000, 0, 256);
  check_against_plain_loop(here, [from = bytes.data()] UFUNC(int x) {
    unsigned char local[700] = {};
    std::memcpy(local, from + 1021 * x, 11 * static_cast<size_t>(x));
    int whole[12];
    std::memcpy(whole, fibonacci_numbers, sizeof whole);
    whole[x % 12] += local[5 * x];
    return whole[x * 5 % 12] + local[10 * x];
  });
  static const int low[] = {1, 2}, high[] = {3, 4, 5};
  check_against_plain_loop(here, [] UFUNC(int x) {
    static const int* settable[] = {low, high};
    static const int* const fixed[] = {high, low};
    return settable[x % 2][1] + 10 * fixed[x % 2][x % 2];
  });
}

TEST_EVERYWHERE("folds and `at` follow pointers too") {
  std::map<int, int> weights;
  for (int k = 0; k < 2000; ++k) weights[k] = k * k % 17;
  const auto weigh = ufunc::vectorize([&] UFUNC(int key) { return weights.find(key)->second; });
  const auto heavier =
      ufunc::vectorize([&] UFUNC(int a, int b) { return weights.at(b) > weights.at(a) ? b : a; });
  const vector<int> keys = random_values<int>(3000, 0, 2000);
  vector<int> running(keys.size());
  std::partial_sum(keys.begin(), keys.end(), running.begin(),
                   [&](int a, int b) { return weights[b] > weights[a] ? b : a; });
  const auto total = [&](size_t begin, size_t end) {
    std::int64_t sum = 0;
    for (size_t i = begin; i < end; ++i) sum += weights[keys[i]];
    return sum;
  };

  CHECK(ufunc::add.reduce(weigh.lazy(keys)) == total(0, 3000));
  auto in_place = here.put(keys);
  heavier.accumulate(in_place, ufunc::out(in_place));
  CHECK(in_place.to_vector() == running);
  CHECK(ufunc::add.reduce_segments(weigh.lazy(keys), {0, 10, 3000}).to_vector() ==
        vector{total(0, 10), total(10, 3000)});
  vector<int> counts(17);
  vector<int> expected(17);
  for (const int key : keys) expected[static_cast<size_t>(weights[key])] += weights[key];
  ufunc::add.at(counts, weigh.lazy(keys), weigh.lazy(keys));
  CHECK(counts == expected);
  CHECK(ufunc::last_run().finished_on_cpu == 0);
}
