// What expressions decide without a kernel: their types, which operators apply, and what they own. The
// expected types and values are those of NumPy 2.4.
#include <support/sides.hpp>
#include <ufunc/format.hpp>
#include <ufunc/math.hpp>

#include <climits>
#include <sstream>
#include <valarray>

using namespace ufunc;
using std::vector;
using test::random_values;

namespace {

using i8 = std::int8_t;
using u8 = std::uint8_t;
using i64 = std::int64_t;
using u64 = std::uint64_t;
using complex = std::complex<float>;

template <class T>
const array<T> of;

template <class Expression>
using item = detail::item_of<Expression>;

#define GIVES(Type, ...) static_assert(std::is_same_v<item<decltype(__VA_ARGS__)>, Type>)

// clang-format off
GIVES(float, of<float> * 2.0);
GIVES(float, of<float> / of<float>.size());
GIVES(double, of<float> * of<int>);
GIVES(float, of<float> * of<short>);
GIVES(double, of<int> * 0.5F);
GIVES(float, of<u8> * 0.5F);
GIVES(double, of<int> / 2);
GIVES(u8, of<u8> + 1);
GIVES(std::int16_t, of<u8> + of<i8>);
GIVES(i64, of<unsigned> + of<int>);
GIVES(double, of<u64> + of<int>);
GIVES(i64, of<int> * u64{3});
GIVES(bool, of<bool> + of<bool>);
GIVES(i64, of<bool> + 1);
GIVES(i8, of<bool> << of<bool>);
GIVES(complex, of<float> * std::complex<double>{});
GIVES(std::complex<double>, of<complex> + of<double>);
GIVES(float, abs(of<complex>));
GIVES(double, sqrt(of<int>));
GIVES(int, floor(of<int>));
GIVES(float, select(of<double>, of<float>, 0.0));
// clang-format on

template <class A, class B>
concept adds = requires(A& a, B& b) { a + b; };
template <class A, class B>
concept shifts = requires(A& a, B& b) { a << b; };

struct point {
  int x;
  friend point operator+(point a, point b) { return {a.x + b.x}; }
  friend point operator*(point a, int b) { return {a.x * b}; }
};

struct logger {
  template <class T>
  int operator<<(const T& /*value*/) const;
};

static_assert(adds<vector<int>, array<int>> && adds<view<point>, point>);
static_assert(!adds<vector<int>, vector<int>> && !adds<vector<array<int>>, vector<array<int>>>);
static_assert(!adds<array<int>, int*> && !adds<array<int>, vector<int>::iterator> &&
              !adds<array<int>, shape>);
static_assert(!shifts<array<point>, int> && !std::equality_comparable<array<int>>);
static_assert(std::is_same_v<decltype(logger{} << array<int>{}), int>);
static_assert(std::is_same_v<decltype(of<int>.shape() == of<int>.shape()), bool>);
static_assert(std::is_same_v<decltype(abs(-1)), int> && std::is_same_v<decltype(sqrt(2.0)), double>);
static_assert(!detail::varying<decltype(sqrt(std::declval<std::valarray<double>&>()))>);

// The first element, without the time that it takes to build loops.
template <class Expression>
auto first(const Expression& expression) {
  std::array<detail::argument, detail::node_for<detail::any_parameter, const Expression>::slots.size()>
      arrays;
  detail::argument_list list(arrays, "test");
  const auto node = detail::bind<detail::any_parameter>(expression, list);
  return std::apply(
      [&](auto&... each) {
        return node.evaluate(std::array<void*, sizeof...(each)>{each.array.data...}.data());
      },
      arrays);
}

template <class T>
vector<T> one(T value) {
  return {value};
}

template <class T>
array<T> just(T value) {
  return full({}, value);
}

}  // namespace

namespace own_comparison {

template <class T>
bool operator==(const array<T>& a, const array<T>& b) {
  return a.to_vector() == b.to_vector();
}

static_assert(std::is_same_v<decltype(just(1) == std::declval<array<int>&>()), bool>);
static_assert(std::is_same_v<decltype(just(1) != just(1)), bool>);

}  // namespace own_comparison

TEST_CASE("small integers wrap in their own type, and a scalar must fit it") {
  CHECK(first(just<u8>(200) + 100) == 44);
  CHECK(first(just<std::uint16_t>(65535) * just<std::uint16_t>(65535)) == 1);
  CHECK(first(just<i8>(-128) >> 8) == -1);
  CHECK(first(just<u8>(200) / 400) == 0.5);
  CHECK(first(just<u8>(200) < 300));
  CHECK(first(just(~u64{0}) > just(i64{-1})));
  CHECK(first(just(100'000) * i64{100'000}) == 10'000'000'000);
  CHECK(!first(~just(true)));
  CHECK_FAILS(error, "the scalar 300 does not fit", just<u8>(1) + 300);
  CHECK_FAILS(error, "the scalar -1 does not fit", just<u8>(1) + -1);
}

TEST_CASE("quotients, remainders and powers are NumPy's") {
  CHECK(first(just(7) / 0) == INFINITY);
  CHECK(first(just(-7.5) % 2.0) == 0.5);
  CHECK(std::signbit(first(just(4.0) % -2.0)));
  CHECK(first(fmod(just(-7.5), 2.0)) == -1.5);
  CHECK(first(floor_divide(just(1.0), 0.1)) == 9);
  CHECK(first(floor_divide(just(-1.0), double{INFINITY})) == -1);
  CHECK(first(pow(just(-3), 5)) == -243);
  CHECK(first(pow(just(complex{}), 0)) == complex{1});
  CHECK_FAILS(error, "no negative integer power", first(pow(just(2), -1)));
  CHECK(first(just(0.1F) == 0.1));
}

TEST_CASE("the functions are those of <cmath>, in the promoted type") {
  CHECK(first(ufunc::exp(one(0.3F))) == std::exp(0.3F));
  CHECK(first(atan2(1, one(0.3F))) == std::atan2(1.0F, 0.3F));
  CHECK(first(hypot(one(2), 3, 6)) == doctest::Approx(7));
  CHECK(first(round(one(2.5))) == 3);
  CHECK(first(ldexp(one(3.0F), i64{1} << 40)) == INFINITY);
  CHECK(first(isnan(sqrt(one(-1)))));
  CHECK(first(legendre(2, one(0.5))) == -0.125);
  CHECK(first(conj(just(complex{1, 2})) * 2.0) == complex{2, -4});
  CHECK(first(sqrt(1 - just(complex{5}))) == complex{0, 2});
  CHECK(first(sqrt(-just(complex{5}) + 1)) == complex{0, 2});
  CHECK(first(sqrt(-2 * just(complex{2}))) == complex{0, 2});
  CHECK(first(just(point{2}) * 3 + point{1}).x == 7);
}

TEST_CASE("an expression owns its temporaries and borrows what has a name") {
  vector named{1, 2, 3};
  const auto make = [&] {
    const int scale = 2;
    const auto part = arange<int>(3) * vector{10, 20, 30};
    return select(arange<int>(3) == full({3}, 1), named, part * scale) + index(0);
  };
  const auto kept = make();
  named[1] = 5;
  CHECK(copy(kept).to_vector() == vector<i64>{0, 6, 122});
  using constant = const array<int>;
  static_assert(
      std::is_same_v<decltype(std::declval<constant>() < of<int>), decltype(arange<int>(3) < of<int>)>);
  CHECK_FAILS(shape_error, "cannot broadcast", first(just(1) + named + vector{1, 2}));
}

TEST_CASE("an assignment narrows its result, and takes containers and slices") {
  vector sums{1.0F, 2.0F};
  sums += full({2}, 0.5);
  CHECK(sums == vector{1.5F, 2.5F});
  auto bits = arange<int>(4);
  (bits.slice(0, 2) <<= 4) |= 1;
  std::ostringstream text;
  text << bits;
  CHECK(text.str() == "[ 0  1 33 49]");
}

TEST_CASE("repeated arrays share a slot") {
  const auto x = to(cpu, random_values<float>(5000, 0, 1));
  const auto y = to(cpu, x);
  const auto slots_of = [](const auto& expression) {
    return detail::use_narrowest_form(expression, gpu, []<class Form>(const Form& /*form*/) {
      return detail::node_for<detail::any_parameter, const Form>::slots.size();
    });
  };
  CHECK(slots_of(x * x + x * x) == 1);
  CHECK(slots_of(x * x + y * y) == 2);
  CHECK(slots_of(x * x + y * y + x.flip(0) * x.flip(0)) == 4);
  CHECK(slots_of(x * x.flip(0) + y * y.flip(0)) == 4);
  const vector mask(5000, true);
  CHECK(slots_of(x * mask + x * mask) == 2);
  CHECK(add.reduce(x * x - y * x) == 0);
}

TEST_CASE("take has scalar and listed indices, and converts to its output") {
  const auto table = arange<int>(6).reshape({3, 2});
  CHECK(take(table, -1).to_vector() == vector{4, 5});
  vector<double> row(2);
  take(table * table, {1}, out(view(row).reshape({1, 2})));
  CHECK(row == vector{4.0, 9.0});
}
