// Values keep their meaning where types meet, and lazy operands keep what they are built on.
#include <support/sides.hpp>

#include <ufunc/function.hpp>

#include <algorithm>
#include <climits>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

using namespace ufunc::test;
using std::vector;
using ufunc::add;
using ufunc::initial;

namespace {

struct label {
  std::array<char, 8> text;
  operator std::string_view() const { return {text.data(), text.size()}; }
};

template <class Signed, class Unsigned>
void check_extremes(const side& here) {
  using signed_limits = std::numeric_limits<Signed>;
  const vector<Signed> left{signed_limits::min(), -1, 0, 1, signed_limits::max()};
  const vector<Unsigned> right{0, 1, std::numeric_limits<Unsigned>::max() / 2 + 1,
                               std::numeric_limits<Unsigned>::max()};
  const auto least = ufunc::minimum.outer(left, right, here.on()).to_vector();
  const auto greatest = ufunc::maximum.outer(right, left, here.on()).transpose().to_vector();
  for (std::size_t i = 0; i < least.size(); ++i) {
    // A long double holds every integer of 64 bits.
    const auto a = static_cast<long double>(left[i / right.size()]);
    const auto b = static_cast<long double>(right[i % right.size()]);
    CHECK(static_cast<long double>(least[i]) == std::min(a, b));
    CHECK(static_cast<long double>(greatest[i]) == std::max(a, b));
  }
}

[[gnu::noinline]] auto built_on_named_ones(const vector<int>& borrowed) {
  const auto next = add.lazy(borrowed, vector(borrowed.size(), 10));
  const auto scaled = ufunc::multiply.lazy(next, ufunc::full({borrowed.size()}, 2));
  return add.lazy(scaled, next);
}

}  // namespace

TEST_EVERYWHERE("minimum and maximum compare signed and unsigned operands by value") {
  check_extremes<int, unsigned>(here);
  check_extremes<std::int8_t, std::uint64_t>(here);
  check_extremes<std::int64_t, std::uint64_t>(here);
  CHECK(ufunc::multiply(ufunc::minimum(vector{300U}, 255), 16'000'000, here.on()).item() == 4'080'000'000);
}

TEST_EVERYWHERE("an initial integer must fit the fold's type") {
  const vector values{5, 7};
  CHECK_FAILS(ufunc::error, "signed integers of 32 bits", ufunc::minimum.reduce(values, initial(INT64_MAX)));
  CHECK_FAILS(ufunc::error, "does not fit", ufunc::minimum.reduce(values, initial(UINT_MAX)));
  CHECK_FAILS(ufunc::error, "unsigned integers", ufunc::maximum.reduce(vector{5U}, initial(-1)));
  const auto common_bits = ufunc::vectorize([] UFUNC(unsigned a, unsigned b) { return a & b; });
  CHECK(common_bits.reduce(vector{7U, 13U}, initial(~0), here.on()) == 5);
  CHECK(ufunc::minimum.reduce(values, initial(std::int64_t{INT_MAX}), here.on()) == 5);
  CHECK(ufunc::minimum.reduce(values, initial(std::int64_t{INT_MIN}), here.on()) == INT_MIN);
}

#ifdef UFUNC_DETAIL_HAS_HALF
TEST_EVERYWHERE("folds of halves work in float") {
  using half = _Float16;
  const auto large = static_cast<half>(32000);
  const vector<half> values{large, large, large, large, -large, -large, -large, -large};
  static_assert(std::is_same_v<decltype(add.reduce(values)), half>);
  CHECK(static_cast<float>(add.reduce(values, initial(1), here.on())) == 1);
  CHECK(static_cast<float>(add.accumulate(values, here.on()).item(6)) == 32000);
  const ufunc::function<half(half, half)> erased = add;
  CHECK(static_cast<float>(erased.reduce(values, here.on())) == 0);
  const vector factors{large, large, static_cast<half>(0x1p-12), static_cast<half>(0x1p-12)};
  CHECK(static_cast<float>(ufunc::multiply.reduceat(factors, {0}, here.on()).item(0)) == 61.03125F);
}
#endif

TEST_EVERYWHERE("a lazy operand outlives the named ones that it is built on") {
  const vector ones(1000, 1);
  CHECK(add.reduce(built_on_named_ones(ones), here.on()) == 33'000);
}

TEST_EVERYWHERE("a parameter may refer to the lazy result that it is converted from") {
  const vector<int> plain = random_values<int>(3000, 0, 100);
  const auto x = here.put(plain);
  const auto labelled = ufunc::vectorize([](int v) { return label{{'a', static_cast<char>(v)}}; });
  const auto total = ufunc::vectorize([](std::string_view text) { return text[0] + text[1] + text[7]; });
  CHECK(total(labelled.lazy(x)).to_vector() == tabulate(3000, [&](std::size_t i) { return 'a' + plain[i]; }));
  const auto next = ufunc::vectorize([](std::reference_wrapper<const int> item) { return item.get() + 1; });
  CHECK(next(add.lazy(x, x)).to_vector() == tabulate(3000, [&](std::size_t i) { return 2 * plain[i] + 1; }));
}

TEST_EVERYWHERE("the parameter of a ufunc::function may refer to the element that it is converted from") {
  const vector<int> plain = random_values<int>(3000, 0, 100);
  const auto x = here.put(plain);
  const auto labelled = ufunc::vectorize([](int v) { return label{{'a', static_cast<char>(v)}}; });
  const ufunc::function<int(std::string_view)> total =
      ufunc::vectorize([](std::string_view text) { return text[0] + text[1] + text[7]; });
  const auto expected = tabulate(3000, [&](std::size_t i) { return 'a' + plain[i]; });
  CHECK(total(labelled.lazy(x)).to_vector() == expected);
  const auto labels = labelled(x);
  CHECK(total(labels).place() == here.where);
  CHECK(total(labels.flip(0)).to_vector() == vector(expected.rbegin(), expected.rend()));
  const ufunc::function<int(std::reference_wrapper<const int>)> next =
      ufunc::vectorize([](std::reference_wrapper<const int> item) { return item.get() + 1; });
  CHECK(next(x).to_vector() == tabulate(3000, [&](std::size_t i) { return plain[i] + 1; }));
}

TEST_EVERYWHERE("the methods of a ufunc::function keep the elements that their values point into") {
  using reference = std::reference_wrapper<const int>;
  static constexpr int none = -1;
  static constexpr int found = -2;
  const ufunc::function<reference(reference, reference)> note_seven = ufunc::vectorize(
      [](reference before, reference item) { return item.get() == 7 ? reference(found) : before; });
  const auto values = here.put({1, 7, 2, 3});
  CHECK(note_seven.reduce(values, initial(reference(none)), ufunc::in_order).get() == found);
  auto notes = here.put(vector(2, reference(none)));
  note_seven.at(notes, {0, 1, 1, 0}, values);
  CHECK(notes.to_vector()[0].get() == none);
  CHECK(notes.to_vector()[1].get() == found);
}

TEST_EVERYWHERE("a ufunc::function keeps a union, and the elements of a view inside a template") {
  union word {
    char letters[8];
    operator std::string_view() const { return {letters, 8}; }
  };
  const ufunc::function<int(std::string_view)> first =
      ufunc::vectorize([](std::string_view text) { return int{text[0]}; });
  CHECK(first(here.put({word{{1}}, word{{2}}, word{{3}}})).to_vector() == vector{1, 2, 3});
  using maybe = std::optional<std::reference_wrapper<const int>>;
  const ufunc::function<int(maybe)> held =
      ufunc::vectorize([](maybe item) { return item ? item->get() : 0; });
  CHECK(held(here.put({4, 5, 6})).to_vector() == vector{4, 5, 6});
}

TEST_EVERYWHERE("a ufunc::function keeps the lazy values that no array can hold") {
  const vector<int> plain = random_values<int>(30'000, 1, 40);
  const auto spelled = ufunc::vectorize([](int k) { return std::string(k, static_cast<char>('A' + k)); });
  const ufunc::function<int(std::string_view)> last =
      ufunc::vectorize([](std::string_view text) { return int{text.back()}; });
  CHECK(last(spelled.lazy(here.put(plain))).to_vector() ==
        tabulate(plain.size(), [&](std::size_t i) { return 'A' + plain[i]; }));
  struct wiped : label {
    ~wiped() { text[7] = 0; }
  };
  const auto marked =
      ufunc::vectorize([] UFUNC(int k) { return wiped{{{0, 0, 0, 0, 0, 0, 0, static_cast<char>(k)}}}; });
  CHECK(last(marked.lazy(here.put(plain))).to_vector() == plain);
}

TEST_EVERYWHERE("a ufunc::function's `at` converts the caller's own scalar") {
  struct name {
    std::string text;
    operator std::string_view() const { return text; }
  };
  const name given{"short"};
  const ufunc::function<std::string_view(std::string_view, std::string_view)> second =
      ufunc::vectorize([](std::string_view, std::string_view value) { return value; });
  vector<std::string_view> names(2, "none");
  second.at(names, {1}, given);
  CHECK(names[0] == "none");
  CHECK(static_cast<const void*>(names[1].data()) == given.text.data());
}

TEST_EVERYWHERE("a ufunc::function makes other conversions where the operand lies") {
  struct point {
    float x, y;
  };
  struct handle {
    const point* target;
    operator point() const { return *target; }
  };
  const auto points = here.put({point{1, 2}, point{3, 4}});
  const auto handles = here.put({handle{points.data() + 1}, handle{points.data()}});
  const ufunc::function<float(point)> sum = ufunc::vectorize([](point at) { return at.x + at.y; });
  CHECK(sum(handles).to_vector() == vector{7.0F, 3.0F});
}

TEST_EVERYWHERE("a promise does not cover what a conversion reads through a result") {
  struct fetched {
    fetched(const int* from) : value(*from) {}
    int value;
  };
  const auto held = std::make_unique<int>(0);
  const vector<const int*> pointers{held.get()};
  const auto pick =
      ufunc::vectorize([&](int k) { return pointers[static_cast<std::size_t>(k)]; }, ufunc::frozen);
  const ufunc::function<fetched(int)> with_signature = pick;
  const auto zeros = here.put(vector<int>(100));
  auto results = here.put(vector<fetched>(100, held.get()));
  for (*held = 1; *held < 4; ++*held) {
    pick(zeros, ufunc::out(results));
    CHECK(results.to_vector()[7].value == *held);
    CHECK(with_signature(zeros).to_vector()[7].value == *held);
  }
}

TEST_EVERYWHERE("a promise does not cover what the conversion of an argument reads") {
  static vector<int> table;
  table = {0};
  struct looked_up {
    looked_up(int k) : value(table[static_cast<std::size_t>(k)]) {}
    int value;
  };
  const auto read = ufunc::vectorize([](looked_up item) { return item.value; }, ufunc::frozen);
  const ufunc::function<int(int)> with_signature = read;
  const auto zeros = here.put(vector<int>(100));
  for (table[0] = 1; table[0] < 4; ++table[0]) {
    CHECK(read(zeros).to_vector()[7] == table[0]);
    CHECK(with_signature(zeros).to_vector()[7] == table[0]);
  }
}
