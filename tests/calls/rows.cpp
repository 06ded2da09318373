// Functions that loop over spans, whose trips are spread over threads and lanes, against the plain loops.
#include <support/printed_backend.hpp>
#include <support/sides.hpp>

#include <algorithm>
#include <cstring>
#include <numeric>

using namespace ufunc::test;
using std::span;
using std::vector;
using floats = span<const float>;

namespace {

// Each team size comes up, with whole and broken steps, and rows that are aligned and that are not.
vector<ufunc::shape> row_shapes(const side& here) {
  if (here.is_emulated) return {{3, 1}, {5, 7}, {37, 8}, {700, 13}, {70, 64}, {9, 101}, {3, 1027}, {1, 9001}};
  return {{3, 1},      {5, 7},      {37, 8},    {30'001, 13}, {5000, 64},
          {1001, 101}, {300, 1027}, {40, 4096}, {2, 70'001}};
}

template <class T>
bool has_same_bits(const vector<T>& a, const vector<T>& b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0;
}

// Small whole numbers, so that there are ties, with zeros of both signs and a few NaNs.
vector<float> awkward_values(std::int64_t count) {
  vector<float> values = random_values<float>(count, -40, 1);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = i % 211 == 210 ? NAN : std::trunc(values[i]) * (i % 3 == 0 && values[i] > -1 ? -1.0F : 1.0F);
  return values;
}

template <class Run>
void expect_teams(const side& here, const Run& run) {
  emulator.kernels.clear();
  run();
  if (here.is_emulated) CHECK(emulator.kernels.contains(ufunc::detail::cuda::kernel_kind::rows));
}

const auto fractions = [](std::int64_t count) { return random_values<float>(count, -1, 1); };

// For `R f(span<const T>)`.
template <class Function, class Make = decltype(fractions)>
void check_folding(const side& here, const Function& function, const Make& make = fractions) {
  expect_teams(here, [&] {
    for (const ufunc::shape& extents : row_shapes(here)) {
      CAPTURE(extents);
      const auto items = make(extents[0] * extents[1]);
      const auto width = static_cast<std::size_t>(extents[1]);
      const auto expected = tabulate(
          extents[0], [&](std::size_t row) { return function(span(items).subspan(row * width, width)); });
      CHECK(
          has_same_bits(ufunc::vectorize(function)(here.put(items).reshape(extents)).to_vector(), expected));
    }
  });
}

// For `void f(span<const float>, span<T>)`. The output's rows have a gap between them, which must be left
// alone.
template <class T = float, class Function>
void check_writing(const side& here, const Function& function) {
  expect_teams(here, [&] {
    for (const ufunc::shape& extents : row_shapes(here)) {
      CAPTURE(extents);
      const vector<float> items = fractions(extents[0] * extents[1]);
      const auto width = static_cast<std::size_t>(extents[1]);
      const std::size_t pitch = width + width % 3;
      auto expected = random_values<T>(extents[0] * static_cast<std::int64_t>(pitch), 0, 9, 2);
      auto results = here.put(expected);
      for (std::size_t row = 0; row < static_cast<std::size_t>(extents[0]); ++row)
        function(span(items).subspan(row * width, width), span(expected).subspan(row * pitch, width));
      ufunc::vectorize(function)(here.put(items).reshape(extents),
                                 results.reshape({extents[0], -1}).slice(1, 0, extents[1]));
      CHECK(has_same_bits(results.to_vector(), expected));
    }
  });
}

struct particle {
  float x, y, mass;
};

}  // namespace

TEST_EVERYWHERE("sums over a row keep their order") {
  check_folding(here, [] UFUNC(floats row) {
    float sum = 0;
    float squares = 1;
    for (const float v : row) sum += v / 3, squares += v * v;
    return sum / squares;
  });
  check_folding(here, [] UFUNC(floats row) {
    double sum = 0;
    int counted = 0;
    for (unsigned i = 0; i < row.size(); ++i) {
      if (row[i] > 0.25F) sum += std::sqrt(static_cast<double>(row[i])) * i, ++counted;
    }
    return sum + counted;
  });
  check_folding(here, [] UFUNC(floats row) {
    float value = 0;
    for (auto i = std::ssize(row) - 1; i >= 0; --i) value = value * 0.75F + row[static_cast<std::size_t>(i)];
    return value;
  });
  check_folding(
      here,
      [] UFUNC(span<const particle> row) {
        float moment = 0;
        for (const particle& next : row) moment += next.mass / (1 + next.y * next.y);
        return moment;
      },
      [](std::int64_t count) {
        return tabulate(count, [](std::size_t i) {
          return particle{0, static_cast<float>(i % 17), 1 / static_cast<float>(i + 1)};
        });
      });
}

TEST_EVERYWHERE("extremes of a row settle ties, zeros and NaNs as the loop does") {
  check_folding(
      here,
      [] UFUNC(floats row) {
        float top = row[0];
        for (const float v : row) top = std::max(top, v);
        return top;
      },
      awkward_values);
  check_folding(
      here,
      [] UFUNC(floats row) {
        float top = -99;
        for (const float v : row) top = top > v ? top : v;
        return top != top ? 7 : top;
      },
      awkward_values);
  check_folding(
      here, [] UFUNC(floats row) { return std::max_element(row.begin(), row.end()) - row.begin(); },
      awkward_values);
  check_folding(
      here,
      [] UFUNC(floats row) {
        float least = 0;
        int at = -1;
        int last_zero = -1;
        for (int i = 0; i < static_cast<int>(row.size()); ++i) {
          const float v = row[static_cast<std::size_t>(i)];
          if (v <= least) least = v, at = i;
          if (v == 0) last_zero = i;
        }
        return std::int64_t{at} * 100'000 + last_zero;
      },
      awkward_values);
  check_folding(
      here,
      [] UFUNC(span<const std::int8_t> row) {
        std::int64_t sum = 0;
        std::int8_t top = -128;
        std::size_t at = 0;
        for (std::size_t i = 0; i < row.size(); ++i) {
          sum -= row[i];
          if (row[i] > top) top = row[i], at = i;
        }
        return sum * 1'000'000 + static_cast<std::int64_t>(at);
      },
      [](std::int64_t count) { return random_values<std::int8_t>(count, -100, 100); });
}

TEST_EVERYWHERE("loops that end early find their very trip") {
  check_folding(here, [] UFUNC(floats row) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (row[i] > 0.995F) return static_cast<int>(i);
    }
    return -1;
  });
  check_folding(here, [] UFUNC(floats row) {
    float sum = 0;
    std::size_t i = 0;
    for (; i < row.size() && sum < 150; ++i) sum += std::abs(row[i]);
    return sum + static_cast<float>(i);
  });
  check_writing(here, [] UFUNC(floats in, span<float> out) {
    for (std::size_t i = 0; i < in.size() && in[i] < 0.998F; ++i) out[i] = 2 * in[i];
  });
}

TEST_EVERYWHERE("loops write rows") {
  check_writing(here, [] UFUNC(floats in, span<float> out) {
    float top = in[0];
    float total = 0;
    for (const float v : in) top = std::max(top, v);
    for (std::size_t i = 0; i < in.size(); ++i) total += out[i] = 1 / (1 + top - in[i]);
    if (top < 0.5F) return;
    for (float& v : out) v /= total;
    out[0] += 1;
  });
  check_writing<double>(here, [] UFUNC(floats in, span<double> out) {
    double sum = 0;
    for (std::size_t i = 0; i < in.size(); ++i) out[i] += sum += static_cast<double>(in[i]);
    for (std::size_t i = out.size() - 1; i-- > 0;) out[i] -= out[i + 1] / 2;
  });
  check_writing(here, [] UFUNC(floats in, span<float> out) {
    std::ranges::copy(in, out.begin());
    for (std::size_t i = 1; i + 1 < in.size(); ++i) {
      if (in[i] > 0) out[i] = in[i - 1] - 2 * in[i] + in[i + 1];
    }
  });
  check_writing<std::uint8_t>(here, [] UFUNC(floats in, span<std::uint8_t> out) {
    std::ranges::fill(out, 3);
    for (std::size_t i = 0; i + 1 < in.size(); i += 2) out[in.size() - 1 - i] = in[i] < in[i + 1] ? 1 : 0;
  });
}

TEST_EVERYWHERE("a row that is divided by one number gets the plain quotients") {
  const auto scale = [] UFUNC(floats row, float divisor, span<float> result) {
    for (std::size_t i = 0; i < row.size(); ++i) result[i] = row[i] / divisor;
  };
  const std::int64_t width = 256;
  const std::int64_t count = here.where == ufunc::cpu || here.is_emulated ? 200 : 60'000;
  std::mt19937 bits(7);
  const auto near = [&](unsigned exponent) {
    return std::bit_cast<float>(static_cast<std::uint32_t>((bits() & 0x807fffff) | exponent << 23));
  };
  // The first half of the rows are of middling size, since one odd value sends a whole warp the slow way.
  const auto exponent_for = [&](std::size_t row) {
    return static_cast<unsigned>(std::cmp_less(row, count / 2) ? 100 + bits() % 54 : bits() % 255);
  };
  vector<float> divisors = tabulate(count, [&](std::size_t row) {
    float divisor = near(exponent_for(row));
    // A significand of all ones has the reciprocal that is hardest to round.
    if (row % 8 == 3) divisor = std::bit_cast<float>(std::bit_cast<std::uint32_t>(divisor) | 0x7fffff);
    return std::cmp_less(row, count / 4) ? std::abs(divisor) : divisor;
  });
  divisors.back() = 0;
  unsigned exponent = 0;
  const vector<float> items = tabulate(count * width, [&](std::size_t i) {
    const std::size_t row = i / width;
    if (i % width == 0) exponent = exponent_for(row);
    if (i % 16 == 1) return std::bit_cast<float>(exponent << 23);
    return row % 64 < 8 && i % 5 == 0 ? std::copysign(0.0F, near(127)) : near(exponent);
  });
  auto results = here.put(vector<float>(items.size()));
  expect_teams(here, [&] {
    ufunc::vectorize(scale)(here.put(items).reshape({count, width}), here.put(divisors),
                            results.reshape({count, width}));
  });
  const auto without_nans = [](vector<float> values) {
    std::ranges::replace_if(values, [](float value) { return std::isnan(value); }, 7.0F);
    return values;
  };
  CHECK(has_same_bits(
      without_nans(results.to_vector()),
      without_nans(tabulate(count * width, [&](std::size_t i) { return items[i] / divisors[i / width]; }))));
}

TEST_EVERYWHERE("rows that are read again are taken a few at a time") {
  // On the emulator these rows then fill the cache, so that each block takes several.
  const ufunc::detail::cuda::policy usual = emulator.tuning;
  emulator.tuning.reread_bytes = 1 << 14;
  emulator.tuning.row_threads = 192;
  const auto share = [] UFUNC(floats in, span<float> out) {
    float top = in[0];
    for (const float v : in) top = std::max(top, v);
    float total = 0;
    for (const float v : in) total += top - v;
    for (std::size_t i = 0; i < in.size(); ++i) out[i] = in[i] / total;
  };
  const std::int64_t count = here.is_emulated ? 21 : 9001;
  constexpr std::size_t width = 1101;
  const vector<float> items = fractions(count * std::int64_t{width});
  vector<float> expected(items.size());
  for (std::size_t at = 0; at < items.size(); at += width)
    share(span(items).subspan(at, width), span(expected).subspan(at, width));
  auto results = here.put(items).reshape({count, -1});
  ufunc::vectorize(share)(here.put(items).reshape({count, -1}), results);
  CHECK(has_same_bits(results.to_vector(), expected));
  emulator.tuning = usual;
}

TEST_EVERYWHERE("loops whose trips meet in memory are not spread") {
  check_writing(here, [] UFUNC(floats in, span<float> out) {
    for (const float v : in)
      out[static_cast<std::size_t>((v + 1) * 0.49F * static_cast<float>(out.size()))] += v;
    for (std::size_t i = 2; i < in.size(); ++i) out[i] = out[i - 2] * in[i];
  });
  check_folding(here, [] UFUNC(floats row) {
    std::array<float, 8> bins{};
    for (const float v : row) bins[static_cast<std::size_t>((v + 1) * 3.9F)] += v;
    float sum = 0;
    for (const float v : row) sum += bins[static_cast<std::size_t>((v + 1) * 3.9F)];
    return sum;
  });
}

TEST_EVERYWHERE("loops within loops over rows") {
  check_writing(here, [] UFUNC(floats in, span<float> out) {
    const std::size_t taps = in.size() % 5 + 1;
    for (std::size_t i = 0; i + taps <= in.size(); ++i) {
      float sum = 0;
      for (std::size_t k = 0; k < taps; ++k) sum += in[i + k] * in[k];
      out[i] = sum;
    }
  });
  check_writing(here, [] UFUNC(floats in, span<float> out) {
    const auto side = static_cast<std::size_t>(std::sqrt(static_cast<float>(in.size())));
    for (std::size_t i = 0; i < side; ++i) {
      float sum = 0;
      for (std::size_t j = 0; j < side; ++j) sum += in[i * side + j] * in[j];
      out[i] += sum;
    }
  });
}

TEST_EVERYWHERE("loops over rows read tables, and throw") {
  const vector<float> table = random_values<float>(70'001, 1, 2, 5);
  check_folding(here, [&table] UFUNC(floats row) {
    float sum = 0;
    for (std::size_t i = 0; i < row.size(); ++i) sum += row[i] * table[i];
    for (const float v : row) sum += table[static_cast<std::size_t>(v * v * 999)];
    return sum;
  });
  const auto checked = ufunc::vectorize([] UFUNC(floats row) {
    float sum = 0;
    for (const float v : row) {
      if (v < 0) throw std::domain_error(std::to_string(static_cast<int>(v)));
      sum += std::sqrt(v);
    }
    return sum;
  });
  auto items = ufunc::full({20, 500}, 4.0F);
  CHECK(checked(here.put(items)).to_vector() == vector(20, 1000.0F));
  items(7, 333) = -5;
  items(7, 334) = -6;
  CHECK_FAILS(std::domain_error, "-5", checked(here.put(items)));
}

TEST_EVERYWHERE("a span that all elements share gives what a row of their own does") {
  const auto field = ufunc::vectorize([] UFUNC(float x, span<const particle> sources) {
    float sum = 0;
    for (const particle& next : sources) sum += next.mass * std::exp(-(x - next.x) * (x - next.x));
    return std::log(sum);
  });
  for (const std::int64_t count : {5, 301}) {
    const auto sources =
        here.put(tabulate(count, [](std::size_t i) { return particle{static_cast<float>(i) / 99, 0, 2}; }));
    const auto x = here.put(fractions(203));
    const vector<float> shared = field(x, sources).to_vector();
    const auto pick = ufunc::vectorize([] UFUNC(particle source, float) { return source; });
    CHECK(field(x, pick(sources, x.reshape({-1, 1}))).to_vector() == shared);
    CHECK(field(x.slice(0, 77, 78), sources).item() == shared[77]);
    double expected = 0;
    for (const particle& next : sources.to_vector())
      expected += 2 * std::exp(-std::pow(double{x.item(0) - next.x}, 2));
    CHECK(static_cast<double>(shared[0]) == doctest::Approx(std::log(expected)));
  }
}

TEST_EVERYWHERE("math on a loop's counter gives the same bits for any number of elements") {
  const auto windowed = ufunc::vectorize([] UFUNC(float x, floats table) {
    float sum = 0;
    for (std::size_t i = 0; i < table.size(); ++i)
      sum += x * table[i] * std::cos(0.1F * static_cast<float>(i));
    return sum;
  });
  const auto x = here.put(vector(300, 1.0F));
  for (std::size_t lone = 0; lone < 12; ++lone) {
    const auto table = here.put(tabulate(40, [&](std::size_t i) { return i == lone ? 1.0F : 0.0F; }));
    CHECK(windowed(x, table).item(0) == windowed(x.slice(0, 0, 1), table).item(0));
  }
}

TEST_CASE("a function without a kernel may read its own row through a pointer") {
  struct node {
    float depth;
    const node* parent;
  };
  vector<node> chain(100);
  for (std::size_t i = 1; i < chain.size(); ++i) chain[i].parent = &chain[i - 1];
  ufunc::vectorize([](span<node> nodes) {
    const float step = std::strtof("1", nullptr);
    for (std::size_t i = 1; i < nodes.size(); ++i)
      nodes[i].depth = std::sqrt(nodes[i].parent->depth * nodes[i].parent->depth) + step;
  })(chain);
  CHECK(chain.back().depth == 99);
}

TEST_EVERYWHERE("a loop over a table of more than 2 GiB") {
  if (here.where == ufunc::cpu || here.is_emulated) SKIP("only a real GPU is quick enough");
  using item = std::array<int, 16>;
  const vector<item> table = tabulate(34'000'000, [](std::size_t i) { return item{static_cast<int>(i)}; });
  const auto total = ufunc::vectorize([&table] UFUNC(int factor) {
    std::int64_t sum = 0;
    for (const item& next : table) sum += std::int64_t{next.front()} * factor + next.back();
    return sum;
  });
  CHECK(total(here.put({2})).item() == std::int64_t{34'000'000} * 33'999'999);
}

TEST_EVERYWHERE("fast_math and std::reduce let sums be regrouped") {
  const auto plain_sum = [] UFUNC(floats row) { return std::accumulate(row.begin(), row.end(), 0.0F); };
  const auto dot = ufunc::vectorize(
      [] UFUNC(floats a, floats b) { return std::transform_reduce(a.begin(), a.end(), b.begin(), 3.0F); });
  for (const ufunc::shape& extents : row_shapes(here)) {
    const vector<int> whole = random_values<int>(extents[0] * extents[1], -9, 9);
    const auto items =
        ufunc::to(here.where, ufunc::cast<float>(whole, ufunc::on(ufunc::cpu))).reshape(extents);
    const auto sums =
        ufunc::cast<float>(ufunc::add.reduce(ufunc::view(whole.data(), extents), ufunc::axis(1)));
    CHECK(ufunc::vectorize(plain_sum, ufunc::fast_math)(items).to_vector() == sums.to_vector());
    CHECK(dot(items, here.put(vector(static_cast<std::size_t>(extents[1]), 1.0F))).to_vector() ==
          ufunc::add(sums, 3.0F).to_vector());
  }
#ifdef UFUNC_COMPILED_BY_UFUNCC
  // In order, each of the ones is lost beside the first item.
  vector lopsided(4096, 1.0F);
  lopsided[0] = 0x1p30F;
  CHECK(ufunc::vectorize(plain_sum)(here.put(lopsided)).item() == 0x1p30F);
  CHECK(ufunc::vectorize(plain_sum, ufunc::fast_math)(here.put(lopsided)).item() > 0x1p30F);
  CHECK(dot(here.put(lopsided), here.put(vector(4096, 1.0F))).item() > 0x1p30F);
#endif
}
