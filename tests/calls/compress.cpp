// compress and flatnonzero, against plain loops.
#include <support/sides.hpp>

#include <map>

using namespace ufunc::test;
using std::int64_t;
using std::vector;
using ufunc::shape_error;

namespace {

template <class T, class Mask>
vector<T> kept_by_loop(const vector<Mask>& mask, const vector<T>& values) {
  vector<T> kept;
  for (std::size_t i = 0; i < mask.size(); ++i) {
    if (mask[i] != 0) kept.push_back(values[i]);
  }
  return kept;
}

vector<int64_t> positions(int64_t count) {
  return tabulate(count, [](std::size_t i) { return static_cast<int64_t>(i); });
}

}  // namespace

TEST_EVERYWHERE("compress keeps the marked elements in order, for any size and share") {
  for (const int64_t count :
       {int64_t{0}, int64_t{1}, int64_t{63}, int64_t{8192}, int64_t{8193}, here.many() / 2}) {
    const auto values = random_values<float>(count, 0, 1);
    for (const float share : {0.0F, 0.002F, 0.5F, 1.0F}) {
      INFO(count, " elements, share ", share);
      const auto mask = tabulate(
          count, [&](std::size_t i) { return static_cast<char>(values[i] < share ? i % 100 + 1 : 0); });
      const auto kept = ufunc::compress(here.put(mask), here.put(values));
      CHECK(kept.place() == here.where);
      CHECK(kept.to_vector() == kept_by_loop(mask, values));
    }
  }
}

// A GPU counts the marks of 256 tiles together, and so on.
TEST_EVERYWHERE("flatnonzero counts on past two million positions") {
  constexpr int64_t width = 8191;
  vector<char> row(width);
  row[7] = 1;
  const auto found = ufunc::flatnonzero(here.put(ufunc::view(row).broadcast_to({260, width})));
  CHECK(found.to_vector() ==
        tabulate(260, [](std::size_t i) { return static_cast<int64_t>(i) * width + 7; }));
}

TEST_EVERYWHERE("compress goes through views in row-major order, with elements of any size") {
  using three = std::array<std::uint8_t, 3>;
  const auto numbers = random_values<char>(37 * 5 * 60, 0, 2);
  const auto triples = tabulate(37 * 5 * 60, [](std::size_t i) {
    return three{static_cast<std::uint8_t>(i), static_cast<std::uint8_t>(i >> 8), 1};
  });
  const auto mask = here.put(numbers).reshape({60, 5, 37}).transpose();
  const auto values = here.put(triples).reshape({37, 5, 60}).flip(1);
  CHECK(ufunc::compress(mask, values).to_vector() == kept_by_loop(mask.to_vector(), values.to_vector()));
  const auto odd = here.put(numbers).slice(0, 1);
  CHECK(ufunc::flatnonzero(odd).to_vector() == kept_by_loop(odd.to_vector(), positions(37 * 5 * 60 - 1)));
  CHECK(ufunc::flatnonzero(mask).to_vector() == kept_by_loop(mask.to_vector(), positions(37 * 5 * 60)));

  const vector<char> few{1, 0, 1};
  const auto on_host = ufunc::compress(few, vector{1.0F, 2.0F, 3.0F});
  CHECK(on_host.place() == ufunc::cpu);
  CHECK(on_host.to_vector() == vector{1.0F, 3.0F});
  CHECK(ufunc::flatnonzero(vector{0.0, -0.0, double{NAN}, 1e-320}).to_vector() == vector<int64_t>{2, 3});
  CHECK_FAILS(shape_error, "the mask has shape (3), and the operand (3, 3)",
              ufunc::compress(few, ufunc::zeros<float>({3, 3})));
}

TEST_EVERYWHERE("lazy values are evaluated only where a lazy mask keeps them") {
  const auto keys = random_values<int>(20'000, 0, 40);
  std::map<int, int> squares;
  for (int key = 0; key < 40; key += 3) squares[key] = key * key;
  const auto is_known = ufunc::vectorize([] UFUNC(int key) { return key % 3 == 0; });
  const auto look_up = ufunc::vectorize([&squares] UFUNC(int key) { return squares.at(key); });
  vector<int> expected;
  for (const int key : keys) {
    if (key % 3 == 0) expected.push_back(key * key);
  }
  const auto given = here.put(keys);
  CHECK(ufunc::compress(is_known.lazy(given), look_up.lazy(given)).to_vector() == expected);
  squares.erase(9);
  CHECK_THROWS_AS(ufunc::compress(is_known.lazy(given), look_up.lazy(given)).size(), std::out_of_range);
}

#if HAS_KERNELS
TEST_CASE("a GPU finds positions beyond 2^32") {
  NEED_GPU();
  constexpr int64_t width = (int64_t{1} << 20) + 1;
  vector<char> row(width);
  row.back() = 1;
  const auto found = ufunc::flatnonzero(ufunc::to(ufunc::gpu, row).broadcast_to({4100, width}));
  CHECK(found.to_vector() ==
        tabulate(4100, [](std::size_t i) { return static_cast<int64_t>(i + 1) * width - 1; }));
}
#endif
