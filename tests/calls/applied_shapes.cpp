// The shapes of work that have kernels or loops of their own: pairs, stencils, folds over several axes, scans
// of misaligned rows, wide elements, short segments, and updates that crowd on a few targets.
#include <support/printed_backend.hpp>
#include <support/sides.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

using namespace ufunc::test;
using std::vector;
using ufunc::axis;
using ufunc::vectorize;
using kernel = ufunc::detail::cuda::kernel_kind;

namespace {

// The tree that every reduction promises.
template <class T>
T pairwise_sum(vector<T> values) {
  for (; values.size() > 1; values.resize((values.size() + 1) / 2)) {
    for (std::size_t i = 0; i < values.size(); i += 2)
      values[i / 2] = i + 1 < values.size() ? values[i] + values[i + 1] : values[i];
  }
  return values[0];
}

void check_launched(const side& here, kernel kind) {
  if (here.is_emulated) CHECK(emulator.kernels.contains(kind));
  emulator.kernels.clear();
}

struct moments {
  double sum;
  std::int64_t count;
  std::int64_t squares;
  bool operator==(const moments&) const = default;
};

// Rows from -bins on, of which the first is by far the most common if `is_skewed`.
template <class T, class Value, class Function>
void check_updates(const side& here, const Function& function, std::int64_t count, std::int64_t bins,
                   bool is_skewed) {
  CAPTURE(bins);
  auto rows = random_values<int>(count, static_cast<double>(-bins), static_cast<double>(bins));
  for (std::size_t i = 0; is_skewed && i < rows.size(); i += 2) rows[i] = 0;
  const auto values = random_values<Value>(count, 0, 4, 2);
  vector<T> expected(static_cast<std::size_t>(bins));
  auto target = here.put(expected);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    T& element = expected[static_cast<std::size_t>((rows[i] + bins) % bins)];
    element = function(element, values[i]);
  }
  vectorize(function).at(target, here.put(rows), here.put(values));
  CHECK((target.to_vector() == expected));
}

}  // namespace

TEST_EVERYWHERE("folds of all pairs keep the tree") {
  using point = std::array<float, 3>;
  const auto gap = [] UFUNC(point a, point b) {
    return (a[0] - b[0]) * (a[0] - b[0]) + std::abs(a[1] - b[1]) / (1 + a[2] * b[2]);
  };
  for (const auto& [pages, lines, length] : {std::array<std::int64_t, 3>{1, 300, 8},
                                             {1, 300, 7},
                                             {1, 300, 14},
                                             {2, 50, 277},
                                             {1, 67, 1043},
                                             {1, here.is_emulated ? 48 : 3000, 512}}) {
    CAPTURE(length);
    const auto left = random_values<float>(pages * lines * 3, 0, 1);
    auto right = random_values<float>(pages * length * 3, 0, 1, 2);
    std::copy_n(right.begin(), 9, right.end() - 9);
    vector<float> sums;
    vector<std::int64_t> nearest;
    for (std::int64_t line = 0; line < pages * lines; ++line) {
      const vector<float> gaps = tabulate(length, [&, lines = lines, length = length](std::size_t k) {
        const float* a = left.data() + 3 * line;
        const float* b = right.data() + 3 * (line / lines * length) + 3 * k;
        return gap({a[0], a[1], a[2]}, {b[0], b[1], b[2]});
      });
      sums.push_back(pairwise_sum(gaps));
      nearest.push_back(std::ranges::min_element(gaps) - gaps.begin());
    }
    const auto a = here.put(left).reshape({pages, lines, 1, 3});
    const auto b = here.put(right).reshape({pages, 1, length, 3});
    CHECK(ufunc::add.reduce(vectorize(gap).lazy(a, b), axis(2)).to_vector() == sums);
    check_launched(here, kernel::pairs);
    CHECK(ufunc::argmin(vectorize(gap).lazy(b, a), axis(2)).to_vector() == nearest);
  }
}

TEST_EVERYWHERE("folds over middle and outer axes keep the tree") {
  for (const ufunc::shape& extents :
       {ufunc::shape{3, 130, 64}, {5, 9, 1028}, {7, 33, 21}, {3, 70, 135}, {1, 5, 2500}, {2, 3, 4096}}) {
    CAPTURE(extents);
    const auto values = random_values<float>(extents[0] * extents[1] * extents[2], -1, 1);
    const ufunc::view cube(values.data(), extents);
    vector<float> middle;
    vector<float> outer;
    vector<std::int64_t> peaks;
    for (std::int64_t i = 0; i < extents[0]; ++i) {
      for (std::int64_t k = 0; k < extents[2]; ++k)
        middle.push_back(pairwise_sum(cube.select(0, i).select(1, k).to_vector()));
    }
    for (std::int64_t j = 0; j < extents[1]; ++j) {
      const vector<float> plane = cube.select(1, j).to_vector();
      outer.push_back(pairwise_sum(plane));
      peaks.push_back(std::ranges::max_element(plane) - plane.begin());
    }
    const auto placed = here.put(cube);
    CHECK(ufunc::add.reduce(placed, axis(1)).to_vector() == middle);
    CHECK(ufunc::add.reduce(placed, axis(0, 2)).to_vector() == outer);
    CHECK(ufunc::argmax(placed, axis(0, 2)).to_vector() == peaks);
    check_launched(here, kernel::linear_reduce);
  }
}

TEST_EVERYWHERE("argmin and argmax of long rows find the first extreme, or the first NaN") {
  const auto check_rows = [&]<class T>(vector<T> values) {
    constexpr std::int64_t width = 4999;
    std::sort(values.begin(), values.begin() + width);
    if constexpr (std::is_floating_point_v<T>)
      values[width + 70] = values[width + 3000] = values[3 * width - 1] = NAN;
    const auto first_extremes = [&](auto is_better) {
      return tabulate(4, [&](std::size_t row) -> std::int64_t {
        const std::span all(values.data() + row * width, width);
        const auto nan = std::ranges::find_if(all, [](T value) { return std::isnan(value); });
        return (nan != all.end() ? nan : std::ranges::min_element(all, is_better)) - all.begin();
      });
    };
    const auto rows = here.put(values).reshape({4, width});
    CHECK(ufunc::argmin(rows, axis(1)).to_vector() == first_extremes(std::less{}));
    CHECK(ufunc::argmax(rows, axis(1)).to_vector() == first_extremes(std::greater{}));
    check_launched(here, kernel::dense_reduce);
  };
  check_rows(random_values<float>(4 * 4999, -1, 1));
  check_rows(random_values<std::uint8_t>(4 * 4999, 0, 250));
}

TEST_EVERYWHERE("scans of misaligned rows and of few columns") {
  const auto sum = vectorize([] UFUNC(int a, int b) { return a + b; });
  for (const ufunc::shape& extents : {ufunc::shape{5, 1031}, {3, 4096}, {2, 17'001}, {9001, 3}, {2050, 20}}) {
    CAPTURE(extents);
    const auto values = random_values<int>(extents[0] * extents[1], -99, 99);
    const bool is_along = extents[1] > extents[0];
    vector<int> expected = values;
    for (std::int64_t at = 0; at < std::ssize(values); ++at) {
      if (is_along ? at % extents[1] > 0 : at >= extents[1])
        expected.data()[at] += expected.data()[at - (is_along ? 1 : extents[1])];
    }
    CHECK(sum.accumulate(here.put(values).reshape(extents), axis(is_along ? 1 : 0)).to_vector() == expected);
    check_launched(here, is_along ? kernel::dense_scan : kernel::across_scan);
  }
}

TEST_CASE("threads share a scan down few columns, and change no bit") {
  const ufunc::shape extents{2, 3 * 4096 + 4100, 17};
  const auto values = random_values<float>(extents[0] * extents[1] * extents[2], -1, 3);
  const ufunc::view table(values.data(), extents);
  const auto first_large = vectorize([] UFUNC(float a, float b) { return a > 2.9997F ? a : b; });
  vector<float> expected = values;
  for (std::int64_t at = 0; at < std::ssize(values); ++at) {
    if (at / 17 % extents[1] > 0 && expected.data()[at - 17] > 2.9997F)
      expected.data()[at] = expected.data()[at - 17];
  }
  const thread_count_scope alone(1);
  const vector<float> sums = ufunc::add.accumulate(table, axis(1), ufunc::on(ufunc::cpu)).to_vector();
  const thread_count_scope shared(6);
  CHECK(ufunc::add.accumulate(table, axis(1), ufunc::on(ufunc::cpu)).to_vector() == sums);
  CHECK(first_large.accumulate(table, axis(1), ufunc::on(ufunc::cpu)).to_vector() == expected);
}

TEST_EVERYWHERE("transposed operands and results are right at the edges of their squares") {
  const auto check = [&]<class T>(T /*type*/, std::int64_t height, std::int64_t width) {
    const auto source = ufunc::arange<T>(height * width, here.where).reshape({width, height});
    const auto expected = tabulate(height * width, [&](std::size_t k) {
      const auto at = static_cast<std::int64_t>(k);
      const std::int64_t in_source = at % width * height + at / width;
      return static_cast<T>(in_source);
    });
    CHECK(source.transpose().to_vector() == expected);
    auto target = ufunc::zeros<T>({height, width}, here.where);
    ufunc::copy(source, ufunc::out(target.transpose()));
    CHECK(target.to_vector() == expected);
  };
  for (const auto& [height, width] : {std::pair{4, 4}, {5, 7}, {67, 130}, {129, 66}}) {
    check(0, height, width);
    check(0.0, height, width);
  }
}

TEST_EVERYWHERE("a stencil of shifted views") {
  const auto blend = [] UFUNC(float a, float b, float c, float d) { return a + 2 * b - c / 3 + d * a; };
  for (const std::int64_t width : {37, 66, 2100}) {
    const auto values = random_values<float>(9 * 12 * width, 0, 1);
    const ufunc::view cube(values.data(), {9, 12, width});
    vector<float> expected;
    for (std::int64_t at = 0; at < 8 * 11 * (width - 2); ++at) {
      const auto [i, j, k] = std::array{at / (width - 2) / 11, at / (width - 2) % 11, at % (width - 2)};
      expected.push_back(blend(cube(i, j, k), cube(i + 1, j, k), cube(i, j + 1, k + 1), cube(i, j, k + 2)));
    }
    const auto placed = here.put(cube);
    const auto moved = [&](int i, int j, int k) {
      return placed.slice(0, i, 8 + i).slice(1, j, 11 + j).slice(2, k, width - 2 + k);
    };
    CHECK(vectorize(blend)(moved(0, 0, 0), moved(1, 0, 0), moved(0, 1, 1), moved(0, 0, 2)).to_vector() ==
          expected);
    check_launched(here, kernel::shifted);
  }
  // The output is the inside of a grid whose rows are aligned, and its border must be left alone.
  constexpr std::size_t width = 160;
  const auto before = random_values<float>(23 * width, 0, 1);
  vector<float> expected = before;
  for (std::size_t at = width; at < 22 * width; ++at) {
    if (at % width > 0 && at % width < width - 1)
      expected[at] = blend(before[at - 1], before[at + 1], before[at - width], before[at + width]);
  }
  const auto inside = [](const auto& grid, int i, int j) {
    return grid.reshape({23, -1}).slice(0, 1 + i, 22 + i).slice(1, 1 + j, 159 + j);
  };
  const auto grid = here.put(before);
  auto after = here.put(before);
  vectorize(blend)(inside(grid, 0, -1), inside(grid, 0, 1), inside(grid, -1, 0), inside(grid, 1, 0),
                   ufunc::out(after.reshape({23, -1}).slice(0, 1, 22).slice(1, 1, 159)));
  CHECK(after.to_vector() == expected);
}

TEST_EVERYWHERE("the reciprocal of a root is rounded twice, as it is written") {
  const auto inverse = [] UFUNC(std::uint32_t bits) {
    const float result = 1 / std::sqrt(std::bit_cast<float>(bits));
    return std::isnan(result) ? 1 : std::bit_cast<std::uint32_t>(result);
  };
  // Every significand with either parity of the exponent, and then a sample of all the floats.
  const std::int64_t count = here.where == ufunc::cpu || here.is_emulated ? 1 << 14 : 1 << 24;
  for (const auto& [first, step] :
       {std::pair{0x3f800000U, (1 << 24) / count}, {0, (std::int64_t{1} << 32) / count}}) {
    const auto bits = tabulate(count, [first = first, step = step](std::size_t i) {
      return static_cast<std::uint32_t>(first + i * static_cast<std::size_t>(step));
    });
    CHECK((vectorize(inverse)(here.put(bits)).to_vector() ==
           tabulate(count, [&](std::size_t i) { return inverse(bits[i]); })));
  }
}

TEST_EVERYWHERE("wide elements reach their own threads") {
  using matrix = std::array<float, 9>;
  const auto weigh = [] UFUNC(const matrix& m) { return m[0] + 2 * m[4] - m[8] * m[5]; };
  const auto values = tabulate(2500, [](std::size_t i) {
    matrix m{};
    std::iota(m.begin(), m.end(), static_cast<float>(i));
    return m;
  });
  CHECK(vectorize(weigh)(here.put(values)).to_vector() ==
        tabulate(2500, [&](std::size_t i) { return weigh(values[i]); }));
}

TEST_EVERYWHERE("short segments keep the tree") {
  vector<std::int64_t> offsets{2};
  for (std::int64_t k = 0; k < 700; ++k)
    offsets.push_back(offsets.back() + (k % 97 == 50 ? 5000 : k * 7 % 41));
  auto values = random_values<float>(offsets.back() + 3, -99, 99);
  // The GPU groups a long segment in its own way, so it gets sums that are exact.
  for (float& value : values) value = here.where == ufunc::cpu ? value : std::trunc(value);
  const auto sums_of = [&](float factor) {
    return tabulate(700, [&](std::size_t k) {
      const auto part = tabulate(offsets[k + 1] - offsets[k], [&](std::size_t i) {
        return factor * values.data()[offsets[k] + static_cast<std::int64_t>(i)];
      });
      return part.empty() ? 0 : pairwise_sum(part);
    });
  };
  CHECK(ufunc::add.reduce_segments(here.put(values), offsets).to_vector() == sums_of(1));
  CHECK(ufunc::add.reduce_segments(ufunc::multiply.lazy(here.put(values), 3.0F), offsets).to_vector() ==
        sums_of(3));
}

TEST_EVERYWHERE("at applies every update, however they crowd") {
  const std::int64_t count = here.is_emulated ? 5000 : 300'000;
  for (const std::int64_t bins : {1, 7, 256, 3000, 400'000}) {
    for (const bool is_skewed : {false, true}) {
      check_updates<std::uint32_t, int>(
          here,
          [] UFUNC(std::uint32_t a, int b) { return (a + 1) * (2U * static_cast<unsigned>(b) + 1) - 1; },
          count, bins, is_skewed);
      check_updates<std::int16_t, int>(
          here, [] UFUNC(std::int16_t a, int b) { return static_cast<std::int16_t>(a + b); }, count, bins,
          is_skewed);
      check_updates<std::int64_t, std::int8_t>(
          here, [] UFUNC(std::int64_t a, std::int8_t b) { return a - b * b; }, count, bins, is_skewed);
      check_updates<moments, int>(
          here,
          [] UFUNC(moments a, int b) {
            return moments{a.sum + b, a.count + 1, a.squares + std::int64_t{b} * b};
          },
          count, bins, is_skewed);
    }
  }
}

TEST_CASE("threads update private copies of a small target, and lose no update") {
  constexpr std::int64_t count = 400'003;
  const auto check = [&]<class T>(const auto& function, const auto& plain, T first, std::int64_t rows,
                                  std::int64_t width) {
    // The last row gets no update, and the values are whole, so that their sums are exact in any order.
    const auto indices = tabulate(count / width, [&](std::size_t k) {
      const std::int64_t row = static_cast<std::int64_t>(k * 2654435761U >> 7) % (rows - 1);
      return static_cast<int>(k % 3 == 0 ? row - rows : row);
    });
    const auto values = tabulate(count / width * width, [](std::size_t k) {
      const int whole = static_cast<int>(k * 40503 % 41) - 20;
      return static_cast<T>(whole);
    });
    std::vector<T> expected(static_cast<std::size_t>(rows * width), first);
    std::vector<T> target = expected;
    for (std::size_t k = 0; k < values.size(); ++k) {
      const std::int64_t row = (indices[k / static_cast<std::size_t>(width)] + rows) % rows;
      T& item = expected[static_cast<std::size_t>(row * width) + k % static_cast<std::size_t>(width)];
      item = plain(item, values[k]);
    }
    function.at(ufunc::view(target).reshape({rows, width}), indices, ufunc::view(values).reshape({-1, width}),
                ufunc::on(ufunc::cpu));
    CHECK(std::memcmp(target.data(), expected.data(), target.size() * sizeof(T)) == 0);
  };
  const auto greater = [](auto a, auto b) { return std::max(a, b); };
  for (const int threads : {2, 5}) {
    const thread_count_scope shared(threads);
    for (const auto& [rows, width] : {std::pair{2, 1}, {257, 3}, {40'001, 1}, {301, 17}}) {
      check(ufunc::add, std::plus{}, -0.0F, rows, width);
      check(ufunc::add, std::plus{}, std::int64_t{7}, rows, width);
      check(ufunc::maximum, greater, -0.0F, rows, width);
      check(ufunc::maximum, greater, std::int16_t{-30}, rows, width);
      check(ufunc::minimum, [](double a, double b) { return std::min(a, b); }, 99.0, rows, width);
    }
  }
}

TEST_CASE("a shared at touches no page of the target that it has no index for") {
  const thread_count_scope shared(2);
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* const pages = mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(pages != MAP_FAILED);
  const std::span target(static_cast<int*>(pages), 2 * page / sizeof(int));
  REQUIRE(mprotect(&target[target.size() / 2], page, PROT_NONE) == 0);
  const auto indices = tabulate(600'000, [](std::size_t k) { return static_cast<int>(k % 50); });
  ufunc::maximum.at(target, indices, indices, ufunc::on(ufunc::cpu));
  ufunc::add.at(target, indices, 1, ufunc::on(ufunc::cpu));
  CHECK(target[49] == 49 + 600'000 / 50);
  munmap(pages, 2 * page);
}

TEST_CASE("threads share an at whose target spans more than 2 GiB, or runs backwards") {
  constexpr std::int64_t bins = 1500;
  const auto rows = random_values<int>(400'000, -bins, bins);
  const auto values = random_values<unsigned>(400'000, 0, 99, 2);
  const auto mix = []
      UFUNC(unsigned a, unsigned b) { return (a * 31 + b) % 1009 * (a % 7 + b % 5 + 1) / (b + 1); };
  vector<unsigned> expected(bins);
  for (std::size_t k = 0; k < rows.size(); ++k) {
    unsigned& bin = expected.data()[(rows[k] + bins) % bins];
    bin = mix(bin, values[k]);
  }
  const thread_count_scope shared(8);
  for (const std::int64_t step : {-3, 400'000}) {
    // Only the pages that hold a bin are ever touched.
    const std::int64_t count = bins * std::abs(step);
    const auto room = std::make_unique_for_overwrite<unsigned[]>(static_cast<std::size_t>(count));
    const auto forwards = ufunc::view(room.get(), {count}).slice(0, 0, ufunc::end, std::abs(step));
    const auto target = step > 0 ? forwards : forwards.flip(0);
    ufunc::copy(0U, ufunc::out(target), ufunc::on(ufunc::cpu));
    vectorize(mix).at(target, rows, values, ufunc::in_order, ufunc::on(ufunc::cpu));
    CHECK(target.to_vector() == expected);
  }
}

TEST_EVERYWHERE("at updates wide rows") {
  const std::int64_t count = here.is_emulated ? 60 : 5000;
  constexpr std::size_t width = 70;
  const auto rows = random_values<int>(count, -50, 50);
  const auto values = random_values<int>(count * std::int64_t{width}, -9, 9, 2);
  vector<int> expected(50 * width);
  auto target = here.put(expected);
  for (std::size_t at = 0; at < values.size(); ++at)
    expected[static_cast<std::size_t>(rows[at / width] + 50) % 50 * width + at % width] += values[at];
  ufunc::add.at(target.reshape({50, -1}), here.put(rows), here.put(values).reshape({count, -1}));
  CHECK(target.to_vector() == expected);
}

TEST_EVERYWHERE("a bad index among many leaves a small target as it was") {
  vector rows(9000, 3);
  rows[8000] = 4;
  auto target = here.put({1.0F, 2.0F, 3.0F, 4.0F});
  CHECK_FAILS(ufunc::shape_error, "out of range", ufunc::add.at(target, here.put(rows), 1.0F));
  CHECK_FAILS(ufunc::shape_error, "out of range", ufunc::maximum.at(target, here.put(rows), 9.0F));
  CHECK(target.to_vector() == vector{1.0F, 2.0F, 3.0F, 4.0F});
}
