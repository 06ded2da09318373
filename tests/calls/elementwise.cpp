// Operands, parameters, results and options of an elementwise call.
#include <support/sides.hpp>

#include <algorithm>
#include <cfloat>
#include <complex>
#include <functional>
#include <numeric>

using namespace ufunc::test;
using std::vector;
using ufunc::out;
using ufunc::shape;
using ufunc::shape_error;
using ufunc::where;

namespace {

UFUNC float angle(float y, float x) { return std::atan2(y, x); }

template <class T>
UFUNC T square(T x) {
  return x * x;
}

struct scale_by {
  double factor;
  UFUNC double operator()(double x) const { return factor * x; }
};

struct particle {
  float x, y;
  std::int16_t charge;
  bool operator==(const particle&) const = default;
};

const auto axpy = ufunc::vectorize([] UFUNC(float x, float y) { return 2.5F * x + y; });

}  // namespace

TEST_EVERYWHERE("a function, a template, an object and a lambda all vectorize") {
  const auto x = random_values<float>(here.many(), -4, 4, 1);
  const auto y = random_values<float>(here.many(), -4, 4, 2);
  const ufunc::array<float> angles = ufunc::vectorize<angle>()(y, x);
  double worst = 0;
  for (std::size_t i = 0; i < x.size(); ++i)
    worst = std::max(worst, std::abs(angles[i] / std::atan2(double{y[i]}, double{x[i]}) - 1));
  CHECK(worst < 4 * FLT_EPSILON);
  CHECK(ufunc::vectorize<square<int>>()(vector{-3, 4}).to_vector() == vector{9, 16});
  CHECK(ufunc::vectorize(scale_by{3})(vector{1, 2}).to_vector() == vector{3.0, 6.0});
  const int shift = static_cast<int>(x.size() % 2);
  const auto generic = ufunc::vectorize([shift] UFUNC(auto a, auto b) { return a - b + shift; });
  CHECK(generic(vector<std::int8_t>{-128, 5}, 0.5).to_vector() == vector{-127.5, 5.5});
}

TEST_EVERYWHERE("any length and alignment gives the plain loop's bits and touches nothing else") {
  const auto x = random_values<float>(5000, -4, 4, 1);
  const auto y = random_values<float>(5000, -4, 4, 2);
  const auto placed_x = here.put(x);
  const auto placed_y = here.put(y);
  for (const std::size_t start : {0U, 1U, 3U}) {
    for (const std::size_t count : {0U, 1U, 3U, 4U, 15U, 16U, 17U, 67U, 1023U, 1024U, 1025U, 4099U}) {
      const auto first = static_cast<std::int64_t>(start);
      const auto stop = static_cast<std::int64_t>(start + count);
      auto result = ufunc::full({5000}, -1.0F, here.where);
      axpy(placed_x.slice(0, first, stop), placed_y.slice(0, 0, stop - first),
           out(result.slice(0, first, stop)));
      CHECK(result.to_vector() == tabulate(5000, [&](std::size_t i) {
              return i >= start && i < start + count ? 2.5F * x[i] + y[i - start] : -1;
            }));
    }
  }
}

TEST_EVERYWHERE("every kind of operand is taken") {
  const float c_array[] = {1, 2};
  const std::array<float, 2> fixed{10, 20};
  const vector<float> expected{12.5, 25};
  CHECK(axpy(c_array, fixed).to_vector() == expected);
  CHECK(axpy(std::span(c_array), ufunc::view(fixed)).to_vector() == expected);
  auto placed = here.put(fixed);
  CHECK(axpy(c_array, ufunc::device_span<float>(placed.data(), 2)).to_vector() == expected);
  CHECK(axpy(c_array, ufunc::view(placed.data(), {2})).place() == here.where);
  CHECK(axpy(c_array, fixed).place() == ufunc::cpu);
  CHECK(axpy(vector<bool>{true, false}, 1).to_vector() == vector<float>{3.5, 1});
  CHECK(axpy(ufunc::iota(2), ufunc::index(0)).to_vector() == vector<float>{0, 3.5});
  const auto scalar = axpy(2, 1);
  CHECK(scalar.shape() == shape{});
  CHECK(scalar.item() == 6);
}

TEST_EVERYWHERE("a tuple or a pair gives several arrays") {
  const auto split = ufunc::vectorize(
      [] UFUNC(int x) { return std::tuple{x / 10, static_cast<std::int8_t>(x % 10), x * 0.5}; });
  const auto [tens, ones, halves] = split(here.put({12, 345}));
  CHECK(tens.to_vector() == vector{1, 34});
  CHECK(ones.to_vector() == vector<std::int8_t>{2, 5});
  CHECK(halves.to_vector() == vector{6.0, 172.5});

  vector a{5, 1};
  vector b{2, 7};
  ufunc::vectorize([] UFUNC(const int& x, const int& y) { return std::minmax(x, y); })(a, b, out(a, b));
  CHECK(a == vector{2, 1});
  CHECK(b == vector{5, 7});
  const vector<std::pair<int, float>> pairs{{1, 2.0F}};
  CHECK(ufunc::copy(pairs).to_vector() == pairs);
}

TEST_EVERYWHERE("shapes that do not fit are named and nothing is written") {
  auto result = here.put({7.0F, 7.0F, 7.0F});
  const vector<float> three(3);
  const vector<float> four(4);
  CHECK_FAILS(shape_error, "operand 1, shape (3), with operand 2, shape (4)", axpy(three, four, out(result)));
  CHECK_FAILS(shape_error, "output 1, shape (3)", axpy(four, four, out(result)));
  CHECK_FAILS(shape_error, "must have the result's shape (4)", axpy(four, four, out(result.slice(0, 0, 1))));
  CHECK_FAILS(shape_error, "share memory", axpy(1, 1, out(result.slice(0, 0, 1).broadcast_to({1000}))));
  CHECK_FAILS(shape_error, "the where mask", axpy(three, three, out(result), where(vector{1, 0})));
  CHECK_FAILS(shape_error, "no axis 1", axpy(three, ufunc::index(1)));
  const auto both = ufunc::vectorize([] UFUNC(float x) { return std::pair{x, x}; });
  CHECK_FAILS(shape_error, "both written", both(1, out(result.slice(0, 0, 2), result.slice(0, 1))));
  CHECK(result.to_vector() == vector{7.0F, 7.0F, 7.0F});
  const std::int64_t huge = std::int64_t{1} << 32;
  CHECK_FAILS(shape_error, "overflows", ufunc::empty<float>({huge, huge}, here.where));
  CHECK_FAILS(shape_error, "overflows", axpy(ufunc::iota(huge), ufunc::iota(huge).reshape({huge, 1})));
  CHECK_FAILS(shape_error, "at most 16 axes", shape(vector(17, 1)));
  CHECK(axpy(ufunc::empty<float>({0, 3}, here.where), three).shape() == shape{0, 3});
  CHECK(axpy(vector<float>{}, 1).size() == 0);
}

TEST_EVERYWHERE("where selects by any value that is not zero, and calls the function on nothing else") {
  const auto divide = ufunc::vectorize([] UFUNC(int a, int b) { return a / b; });
  CHECK(divide(vector{9, 9, 9, 9}, 3, where(vector<std::uint8_t>{0, 1, 2, 255})).to_vector() ==
        vector{0, 3, 3, 3});
  const auto a = tabulate(here.many(), [](std::size_t i) { return static_cast<int>(i); });
  const auto b = tabulate(here.many(), [](std::size_t i) { return static_cast<int>(i % 5); });
  vector<int> result(a.size(), -1);
  divide(a, b, where(b), out(result));
  CHECK(result == tabulate(here.many(), [&](std::size_t i) { return b[i] != 0 ? a[i] / b[i] : -1; }));
  const auto guarded = ufunc::vectorize([] UFUNC(int x, int y) { return y != 0 ? x / y : 0; });
  CHECK(guarded(here.put(a), b).to_vector() ==
        tabulate(here.many(), [&](std::size_t i) { return b[i] != 0 ? a[i] / b[i] : 0; }));
  auto strided = ufunc::full({3, 2}, -1, here.where);
  divide(vector{8, 9, 7}, vector{2, 3, 0}, where(vector{2, 3, 0}), out(strided.select(1, 1)));
  CHECK(strided.to_vector() == vector{-1, 4, -1, 3, -1, -1});
}

TEST_EVERYWHERE("arithmetic is neither fused nor flushed") {
  const vector a(67, 1 + 0x1p-12F);
  CHECK(ufunc::vectorize([] UFUNC(float x, float c) { return x * x + c; })(a, -(1 + 0x1p-11F)).to_vector() ==
        vector(67, 0.0F));
  CHECK(ufunc::multiply(vector(67, FLT_MIN), 0.25F).to_vector() ==
        vector(67, std::bit_cast<float>(0x00200000)));
}

TEST_EVERYWHERE("a result depends on neither position, length nor stride") {
  const auto sine = ufunc::vectorize([] UFUNC(float x) { return std::sin(x); });
  for (const float value : random_values<float>(4, 0, 100)) {
    const auto repeated = ufunc::full({134}, value, here.where);
    const float first = sine(value).item();
    for (std::int64_t count = 1; count <= 67; count += here.is_emulated ? 11 : 1) {
      CHECK(sine(repeated.slice(0, 0, count)).to_vector() == vector(static_cast<std::size_t>(count), first));
      CHECK(sine(repeated.slice(0, 0, 2 * count, 2)).to_vector() ==
            vector(static_cast<std::size_t>(count), first));
    }
  }
}

TEST_EVERYWHERE("a function of 14 inputs") {
  const auto v = here.put({1, 2});
  const auto weigh = ufunc::vectorize([] UFUNC(auto... x) {
    int total = 0;
    ((total = 2 * total + x), ...);
    return total;
  });
  CHECK(weigh(v, v, v, v, v, v, v, v, v, v, v, v, v, v).to_vector() == vector{16383, 32766});
}

TEST_EVERYWHERE("a reference parameter is updated in place, and out converts") {
  auto total = here.put({1.0, 2.0});
  ufunc::vectorize([] UFUNC(double& sum, float x) { sum += x; })(total, vector{10, 20});
  CHECK(total.to_vector() == vector{11.0, 22.0});
  const auto before = ufunc::vectorize([] UFUNC(double& x, const double& same) {
    x = 0;
    return same;
  })(total, total);
  CHECK(before.to_vector() == vector{11.0, 22.0});
  CHECK(total.to_vector() == vector{0.0, 0.0});
  axpy(vector{1.0F, 2.0F}, 0, out(total));
  CHECK(ufunc::cast<int>(total).to_vector() == vector{2, 5});
}

TEST_EVERYWHERE("structs are elements, and their fields are arrays") {
  const auto before = tabulate(1001, [](std::size_t i) {
    return particle{static_cast<float>(i), 1, static_cast<std::int16_t>(i % 3)};
  });
  auto particles = here.put(before);
  ufunc::vectorize([] UFUNC(float x, float y) { return std::pair{y, x}; })(
      particles.field(&particle::x), particles.field(&particle::y),
      out(particles.field(&particle::x), particles.field(&particle::y)));
  const auto pushed = ufunc::vectorize([] UFUNC(particle p, particle by) {
    return particle{p.x + by.x * p.charge, p.y, p.charge};
  })(particles, particle{2, 0, 0});
  CHECK(pushed.to_vector() == tabulate(1001, [&](std::size_t i) {
          return particle{1 + 2.0F * before[i].charge, before[i].x, before[i].charge};
        }));
  using complex = std::complex<float>;
  CHECK(ufunc::multiply(vector(40, complex{1, 2}), complex{3, 4}).to_vector() == vector(40, complex{-5, 10}));
}

TEST_EVERYWHERE("a std::array is one element, or the last axes with any strides") {
  using vec = std::array<float, 2>;
  using matrix = std::array<std::array<float, 2>, 3>;
  const auto apply = ufunc::vectorize([] UFUNC(const matrix& m, vec v) {
    std::array<float, 3> product{};
    for (std::size_t i = 0; i < 3; ++i) product[i] = m[i][0] * v[0] + m[i][1] * v[1];
    return product;
  });
  constexpr std::size_t count = 70;
  const auto planes = ufunc::arange<float>(6 * count, here.where).reshape({3, 2, count});
  const auto at = [](std::size_t i, std::size_t row) {
    return static_cast<float>((2 * row * count + i) + 10 * ((2 * row + 1) * count + i));
  };
  auto result = ufunc::zeros<double>({3, count}, here.where);
  apply(planes.transpose({2, 0, 1}), vec{1, 10}, out(result.transpose()));
  CHECK(result.to_vector() ==
        tabulate(3 * count, [&](std::size_t k) { return double{at(k % count, k / count)}; }));
  CHECK(apply(planes.transpose({2, 0, 1}), vector(count, vec{1, 10})).item(5) ==
        std::array{at(5, 0), at(5, 1), at(5, 2)});
  CHECK_FAILS(shape_error, "must end in the axes (3, 2)", apply(planes, vec{}));

  auto pairs = ufunc::arange<float>(6, here.where);
  ufunc::vectorize([] UFUNC(vec & v) { std::swap(v[0], v[1]); })(pairs.reshape({2, 3}).transpose());
  CHECK(pairs.to_vector() == vector<float>{3, 4, 5, 0, 1, 2});
}

TEST_EVERYWHERE("a span is the last axis, so a 1-D operand is a shared table") {
  const auto look_up = ufunc::vectorize([] UFUNC(std::span<const int> table, int i) {
    return table[static_cast<std::size_t>(i) % table.size()];
  });
  CHECK(look_up(vector{5, 6, 7}, ufunc::iota(40)).to_vector() ==
        tabulate(40, [](std::size_t i) { return 5 + static_cast<int>(i % 3); }));
  auto rows = ufunc::arange<int>(6, here.where).reshape({2, 3});
  const auto running = ufunc::vectorize([] UFUNC(std::span<const int> from, std::span<int> to) {
    for (std::size_t i = 0; i < to.size(); ++i) to[i] = from[i] + from[0];
  });
  running(rows.transpose(), rows.transpose());
  CHECK(rows.to_vector() == vector{0, 2, 4, 3, 5, 7});
  running(rows, rows);
  CHECK(rows.to_vector() == vector{0, 2, 4, 6, 8, 10});
  running(rows.slice(1, 0, 0), rows.slice(1, 0, 0));
}

TEST_EVERYWHERE("outer, index and lazy operands broadcast") {
  const auto table = ufunc::multiply.outer(here.put({1, 2}).reshape({2, 1}), vector{10, 20, 30});
  CHECK(table.shape() == shape{2, 1, 3});
  CHECK(table.to_vector() == vector{10, 20, 30, 20, 40, 60});
  auto grid = ufunc::empty<float>({2, 3}, here.where);
  axpy(ufunc::index(0), ufunc::index(-1), out(grid));
  CHECK(grid.to_vector() == vector<float>{0, 1, 2, 2.5, 3.5, 4.5});
  // The inner index counts along the lazy operand's own axis 0, which is the call's axis 1.
  const auto nested = axpy.lazy(axpy.lazy(vector<float>{2, 2, 2}, ufunc::index(0)), 1);
  axpy(nested, grid.flip(0), out(grid));
  CHECK(grid.to_vector() == vector<float>{36.25, 43.5, 50.75, 33.75, 41, 48.25});
  CHECK(ufunc::to(here.where, nested).to_vector() == vector<float>{13.5, 16, 18.5});
  CHECK(ufunc::zeros_like(nested).shape() == shape{3});
}

TEST_EVERYWHERE("arrays copy deeply, and their views keep them alive") {
  auto first = ufunc::arange<int>(6, here.where);
  const auto second = first;
  const auto tail = first.slice(0, -2);
  ufunc::add(first, 10, out(first));
  first = {};
  CHECK(tail.to_vector() == vector{14, 15});
  CHECK(second.place() == here.where);
  CHECK(second.item(-1) == 5);
  CHECK(ufunc::zeros_like(second).place() == here.where);
  CHECK(ufunc::empty_like(second, ufunc::cpu).place() == ufunc::cpu);
  CHECK(second.slice(0, 4, ufunc::end, -2).to_vector() == vector{4, 2, 0});
  CHECK_FAILS(shape_error, "out of range", second.item(6));
  CHECK_FAILS(shape_error, "without a copy", second.reshape({2, 3}).transpose().reshape({6}));

  const auto portable = ufunc::add(ufunc::to(ufunc::automatic, vector{1}), 1);
  CHECK_FAILS(ufunc::error, "to_vector()", portable(0));
  CHECK_FAILS(ufunc::error, "to_vector()", portable.begin());
  const auto on_host = ufunc::to(ufunc::cpu, portable);
  CHECK(std::accumulate(on_host.begin(), on_host.end(), on_host(0)) == 4);
}

TEST_EVERYWHERE("an explicit place wins") {
  const auto x = here.put({1.0F, 2.0F});
  auto y = here.put({1.0F, 1.0F});
  CHECK(axpy(x, y, ufunc::on(ufunc::cpu)).place() == ufunc::cpu);
  axpy(x, y, out(y), ufunc::on(ufunc::cpu));
  CHECK(ufunc::last_run().place == ufunc::cpu);
  CHECK(ufunc::last_run().reason == "ufunc::on asked for it");
  CHECK(ufunc::vectorize(std::plus<>{})(x, y, here.on()).to_vector() == vector{4.5F, 8.0F});
}
