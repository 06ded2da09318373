// sort and argsort, against std::stable_sort.

// Clang warns of what the std::stable_sort of libstdc++ 12 calls.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#include <support/printed_backend.hpp>
#include <support/sides.hpp>

#include <algorithm>
#include <numeric>

using namespace ufunc::test;
using std::int64_t;
using std::vector;
using ufunc::axis;
using ufunc::shape_error;

namespace {

// Any bits, a few values many times over, a narrow range, or one value. The first two have NaNs of both signs
// and both zeros.
enum class spread : std::uint8_t { any_bits, few, narrow, constant };

template <class T>
vector<T> draw(int64_t count, spread kind) {
  std::mt19937_64 random(static_cast<std::uint64_t>(count));
  constexpr bool is_floating = ufunc::detail::is_floating<T>;
  return tabulate(count, [&](std::size_t) -> T {
    const std::array<std::uint64_t, 2> bits{random(), random()};
    if (kind == spread::constant) return T(3);
    if (kind == spread::narrow) return static_cast<T>(bits[0] % 70'000 % (sizeof(T) > 2 ? 70'000 : 100));
    if constexpr (is_floating) {
      const std::array<double, 8> special{0.0, -0.0, NAN, -std::nan("5"), INFINITY, -INFINITY, 1.5, -1.5};
      if (kind == spread::few || bits[0] % 16 == 0) return static_cast<T>(special[bits[1] % special.size()]);
      if (sizeof(T) > 8) return static_cast<T>(std::bit_cast<double>(bits[0])) / 3;
    }
    if (kind == spread::few) return static_cast<T>(static_cast<int>(bits[0] % 5) - 2);
    T value;
    std::memcpy(&value, bits.data(), sizeof value);
    return value;
  });
}

template <class T>
vector<int64_t> stable_order(const vector<T>& values, int64_t length) {
  vector<int64_t> order(values.size());
  for (int64_t first = 0; first < std::ssize(values); first += length) {
    const T* const line = values.data() + first;
    std::iota(order.data() + first, order.data() + first + length, 0);
    std::stable_sort(order.data() + first, order.data() + first + length, [line](int64_t a, int64_t b) {
      return line[a] < line[b] ||
             (line[a] == line[a] && line[b] != line[b]);  // NOLINT(misc-redundant-expression)
    });
  }
  return order;
}

template <class T>
bool have_same_bits(const vector<T>& sorted, const vector<T>& values, const vector<int64_t>& order,
                    int64_t length) {
  const std::size_t bytes = std::numeric_limits<T>::digits == 64 && sizeof(T) > 8 ? 10 : sizeof(T);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (std::memcmp(&sorted[i], &values[i - i % length + order[i]], bytes) != 0) return false;
  }
  return sorted.size() == values.size();
}

enum class call : std::uint8_t { sort, argsort };

template <class T, call Which>
void check_lines(const side& here, int64_t lines, int64_t length, spread kind) {
  INFO(lines, " lines of ", length, " items of ", sizeof(T), " bytes, spread ", static_cast<int>(kind));
  const vector<T> values = draw<T>(lines * length, kind);
  const vector<int64_t> order = stable_order(values, length);
  const auto table = here.put(ufunc::view(values).reshape({lines, length}));
  if constexpr (Which == call::sort) {
    CHECK(have_same_bits(ufunc::sort(table).to_vector(), values, order, length));
  } else {
    CHECK(ufunc::argsort(table).to_vector() == order);
  }
}

// The lengths are on either side of those at which a side changes its method.
template <class T, call Which>
void check_shapes(const side& here, bool is_thorough = false) {
  vector<std::array<int64_t, 2>> shapes{{150, 7}, {9, 100}, {2, 8200}};
  if (is_thorough || here.is_real_gpu()) {
    shapes.insert(shapes.end(),
                  {{3, 1}, {40, 32}, {40, 33}, {17, 64}, {17, 65}, {3, 1025}, {2, 2048}, {1, 8192}});
    shapes.push_back({1, here.where.is_cpu() ? 150'001 : here.many()});
  }
  if (here.is_real_gpu()) shapes.insert(shapes.end(), {{5000, 65}, {700, 1024}, {3, 49'152}, {20, 20'000}});
  for (const auto [lines, length] : shapes) check_lines<T, Which>(here, lines, length, spread::any_bits);
  for (const spread kind : {spread::few, spread::narrow, spread::constant}) {
    check_lines<T, Which>(here, 20, 40, kind);
    check_lines<T, Which>(here, 5, 130, kind);
    if (is_thorough || here.is_real_gpu())
      check_lines<T, Which>(here, 1, here.is_emulated ? 9000 : 40'000, kind);
  }
}

}  // namespace

TEST_EVERYWHERE("sort is stable, puts NaN last and keeps each value's bits") {
  check_shapes<float, call::sort>(here, true);
  check_shapes<std::int8_t, call::sort>(here);
  check_shapes<long double, call::sort>(here);
}

TEST_EVERYWHERE("argsort gives the positions that std::stable_sort does") {
  check_shapes<double, call::argsort>(here, true);
  check_shapes<std::uint16_t, call::argsort>(here);
  // As in a line of more than 2^32 items.
  const int bits = std::exchange(emulator.tuning.narrow_position_bits, 10);
  check_lines<double, call::argsort>(here, 1, 9000, spread::narrow);
  emulator.tuning.narrow_position_bits = bits;
}

TEST_EVERYWHERE("floats are sorted whichever stretch of their order they fill") {
  using limits = std::numeric_limits<float>;
  const std::array edges{-limits::infinity(),
                         -1.0F,
                         -limits::denorm_min(),
                         -0.0F,
                         0.0F,
                         limits::denorm_min(),
                         1.0F,
                         limits::infinity(),
                         -limits::quiet_NaN()};
  for (std::size_t first = 0; first < edges.size(); ++first) {
    for (std::size_t count = 1; first + count <= edges.size(); ++count) {
      INFO(count, " edges from number ", first);
      const int64_t length = here.where.is_cpu() && count == 3 ? 140'000 : 100;
      const vector<int> picks = random_values<int>(length, 0, 99);
      const vector<float> values = tabulate(
          length, [&](std::size_t i) { return edges[first + static_cast<std::size_t>(picks[i]) % count]; });
      CHECK(have_same_bits(ufunc::sort(here.put(values)).to_vector(), values, stable_order(values, length),
                           length));
    }
  }
}

TEST_CASE("threads share the splits of a line whose keys crowd together") {
  // Half of the values fall in one bucket of the first split, and half of those in one of the second.
  std::mt19937_64 random(5);
  const vector<double> values = tabulate(300'000, [&](std::size_t i) {
    const double fraction = std::uniform_real_distribution(0.0, 1.0)(random);
    return i % 2 == 0 ? (fraction - 0.5) * 1e6 : -1.25 - fraction * (i % 4 == 1 ? 1e-9 : 0.5);
  });
  const vector<int64_t> order = stable_order(values, std::ssize(values));
  for (const int threads : {3, 16}) {
    const thread_count_scope shared(threads);
    CHECK(ufunc::argsort(values, ufunc::on(ufunc::cpu)).to_vector() == order);
    CHECK(have_same_bits(ufunc::sort(values, ufunc::on(ufunc::cpu)).to_vector(), values, order, 300'000));
  }
}

// Their kernels differ from those above only in their keys, which are the CPU's, and take long to build.
#if !HAS_KERNELS
TEST_EVERYWHERE("every arithmetic type is sorted by value") {
  check_shapes<std::int16_t, call::sort>(here);
  check_shapes<std::int64_t, call::sort>(here);
  check_shapes<std::uint64_t, call::sort>(here);
  check_shapes<double, call::sort>(here);
  check_shapes<char, call::argsort>(here);
  check_shapes<int, call::argsort>(here);
  check_shapes<float, call::argsort>(here);
  check_shapes<long double, call::argsort>(here);
#ifdef __FLT16_MAX__
  check_shapes<_Float16, call::sort>(here);
#endif
  CHECK(ufunc::sort(vector{true, false, true}).to_vector() == vector{false, true, true});
}
#endif

TEST_EVERYWHERE("a sort takes any axis of a view, a lazy operand or host data") {
  const vector<double> values = draw<double>(3 * 50 * 4, spread::narrow);
  const auto cube = here.put(ufunc::view(values).reshape({3, 50, 4})).flip(1).slice(2, 0, 4, 2);
  const auto order = ufunc::argsort(cube, axis(-2));
  CHECK(order.shape() == ufunc::shape{3, 50, 2});
  CHECK(order.place() == here.where);
  CHECK(order.transpose({0, 2, 1}).to_vector() == stable_order(cube.transpose({0, 2, 1}).to_vector(), 50));

  const vector on_host{2.0F, -1.0F, 5.0F, 0.0F};
  CHECK(ufunc::sort(on_host).place() == ufunc::cpu);
  CHECK(ufunc::sort(ufunc::view(on_host).reshape({2, 2}), axis(0)).to_vector() ==
        vector{2.0F, -1.0F, 5.0F, 0.0F});
  CHECK(ufunc::sort(here.put(on_host), ufunc::on(ufunc::cpu)).to_vector() == vector{-1.0F, 0.0F, 2.0F, 5.0F});
  CHECK(ufunc::sort(ufunc::multiply.lazy(here.put(on_host), -1.0F)).to_vector() ==
        vector{-5.0F, -2.0F, 0.0F, 1.0F});
  CHECK(ufunc::sort(ufunc::zeros<float>({3, 0})).shape() == ufunc::shape{3, 0});
  CHECK_FAILS(shape_error, "sort: there is no axis 1", ufunc::sort(on_host, axis(1)));
  CHECK_FAILS(shape_error, "argsort: it takes one axis", ufunc::argsort(cube, axis(0, 1)));
  CHECK_FAILS(shape_error, "there is no axis -1", ufunc::sort(ufunc::zeros<float>({})));
}

#if HAS_KERNELS
TEST_CASE("a GPU sorts a line of more than 2^32 items") {
  NEED_GPU();
  constexpr int64_t rows = (int64_t{1} << 24) + 3;
  if (ufunc::gpu_memory().free_bytes < std::size_t{12} << 30) SKIP("the GPU has too little memory");
  const auto row =
      ufunc::to(ufunc::gpu, tabulate(256, [](std::size_t i) { return static_cast<std::int8_t>(i * 7); }));
  const auto line = ufunc::to(ufunc::gpu, row.broadcast_to({rows, 256}));
  const auto runs = ufunc::sort(line.reshape({-1})).reshape({256, rows});
  const auto rising = tabulate(256, [](std::size_t i) { return static_cast<std::int8_t>(i - 128); });
  for (const int64_t column : {int64_t{0}, rows / 2, rows - 1})
    CHECK(runs.select(1, column).to_vector() == rising);
}
#endif
