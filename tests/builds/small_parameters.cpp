// CUDA 12.0 gives a kernel's parameters 4096 bytes, which the captures and the operands must share. This test
// is only built with that toolkit.
#include <support/sides.hpp>

#include <numeric>

using namespace ufunc::test;
using std::vector;

namespace {

const vector values = tabulate(3001, [](std::size_t i) { return static_cast<int>(i); });

// Its captures fit beside one operand, but not beside eight.
auto sum_with_table() {
  std::array<int, 700> table{};
  std::iota(table.begin(), table.end(), 5);
  return ufunc::vectorize([table] UFUNC(int first, auto... others) {
    return (table[static_cast<std::size_t>(first) % table.size()] + ... + others);
  });
}

template <std::size_t Count>
auto call_with_copies(const auto& function) {
  return [&]<std::size_t... Copies>(std::index_sequence<Copies...>) {
    return function((static_cast<void>(Copies), values)...);
  }(std::make_index_sequence<Count>());
}

}  // namespace

TEST_EVERYWHERE("large captures reach a kernel beside many operands") {
  const auto sum = sum_with_table();
  const auto expected = [](int others) {
    return tabulate(3001, [&](std::size_t i) { return static_cast<int>(i % 700 + 5) + others * values[i]; });
  };
  const auto& v = values;
  CHECK(sum(v, here.on()).to_vector() == expected(0));
  CHECK(sum(v, v, v, v, v, v, v, v, here.on()).to_vector() == expected(7));
  const vector terms = expected(4);
  CHECK(ufunc::add.reduce(sum.lazy(v, v, v, v, v), here.on()) == std::reduce(terms.begin(), terms.end()));
}

TEST_EVERYWHERE("the widest map has a kernel, and a fold that is too wide says why it has none") {
  const auto sum = ufunc::vectorize([](auto... terms) { return (... + terms); });
  const auto map = [&](const auto&... operands) { return sum(operands..., here.on()); };
  const auto fold = [&](const auto&... operands) {
    return ufunc::add.reduce(sum.lazy(operands...), here.on());
  };
  if (here.where.is_gpu()) {
    CHECK_FAILS(ufunc::gpu_unavailable, "this CUDA toolkit allows 4096", call_with_copies<24>(fold));
  } else {
    CHECK(call_with_copies<24>(fold) == 24 * std::reduce(values.begin(), values.end()));
  }
  CHECK(call_with_copies<31>(map).to_vector() ==
        tabulate(3001, [](std::size_t i) { return 31 * values[i]; }));
}
