// Arrays beyond the caches, and counts and offsets beyond 32 bits.
#include <support/sides.hpp>

#include <unistd.h>

using namespace ufunc::test;
using std::vector;

namespace {

// Once for the CPU is enough, and emulated threads would take hours.
bool is_worth_running(const side& here) {
  return here.is_real_gpu() ||
         (here.where.is_cpu() && ufunc::detail::widest_isa() == ufunc::detail::machine_isa());
}

}  // namespace

TEST_EVERYWHERE("elements on both sides of 4 GiB are reached") {
  if (!is_worth_running(here)) SKIP("another side covers it");
  if (here.where.is_cpu() && sysconf(_SC_PHYS_PAGES) < (std::int64_t{8} << 30) / sysconf(_SC_PAGESIZE))
    SKIP("too little memory");
  constexpr std::int64_t count = (1 << 30) + 1024;
  auto a = ufunc::zeros<int>({count}, here.where);
  ufunc::add(a, 1, ufunc::out(a));
  CHECK(ufunc::minimum.reduce(a) == 1);
  ufunc::add(a.flip(0), ufunc::iota(count), ufunc::out(a.flip(0)));
  CHECK(a.item(0) == count);
  CHECK(a.item(-1) == 1);
  CHECK(ufunc::add.reduce(a) == count * (count + 1) / 2);
  CHECK(a.reshape({2, -1}).transpose().slice(0, 0, 2).to_vector() ==
        vector<int>{count, count / 2, count - 1, count / 2 - 1});

  const ufunc::view bytes(reinterpret_cast<std::uint8_t*>(a.data()), {4 * count});
  const auto is_last =
      ufunc::vectorize([] UFUNC(std::int64_t i) { return static_cast<std::uint8_t>(i == 4 * count - 3); });
  is_last(ufunc::index(0), ufunc::out(bytes));
  CHECK(ufunc::argmax(bytes) == 4 * count - 3);
}

TEST_EVERYWHERE("results that are streamed past the caches land in their places, at any alignment") {
  if (!is_worth_running(here)) SKIP("another side covers it");
  using triple = std::array<int, 3>;
  constexpr std::size_t count = 3'000'017;
  const auto spread = ufunc::vectorize(
      [] UFUNC(int i) { return std::tuple{triple{i, -i, 2}, i + 0.5, static_cast<char>(i)}; });
  const auto numbers = tabulate(count, [](std::size_t i) { return static_cast<int>(i); });
  for (const auto& [first, second] : {std::pair<std::size_t, std::size_t>{0, 0}, {3, 3}, {5, 2}}) {
    vector<triple> triples(count + 8, triple{7, 7, 7});
    vector<double> halves(count + 8, 7);
    vector<char> bytes(count);
    spread(numbers, ufunc::out(std::span(triples).subspan(first, count),
                               std::span(halves).subspan(second, count), bytes));
    std::size_t wrong = 0;
    for (const int i : numbers) {
      const auto at = static_cast<std::size_t>(i);
      wrong += triples[first + at] == triple{i, -i, 2} && halves[second + at] == i + 0.5 &&
                       bytes[at] == static_cast<char>(i)
                   ? 0
                   : 1;
    }
    CHECK(wrong == 0);
    CHECK(triples[first + count] == triple{7, 7, 7});
    CHECK(halves[second + count] == 7);
  }
}

TEST_EVERYWHERE("2^25 float ones sum exactly down a column") {
  if (!is_worth_running(here)) SKIP("another side covers it");
  const auto ones = ufunc::full({1 << 25, 2}, 1.0F, here.where);
  CHECK(ufunc::add.reduce(ones, ufunc::axis(0)).to_vector() == vector<float>{33554432, 33554432});
  CHECK(ufunc::add.accumulate(ones).item(-1, 1) == 33554432);
}
