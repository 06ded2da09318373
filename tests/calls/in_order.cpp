// `in_order`, against serial loops of functions that are not associative.
#include <support/printed_backend.hpp>
#include <support/sides.hpp>

#include <list>
#include <optional>

using namespace ufunc::test;
using std::int64_t;
using std::uint32_t;
using std::vector;
using ufunc::axis;
using ufunc::in_order;
using ufunc::initial;
using ufunc::shape_error;

namespace {

// Any other order or grouping of the operands gives another result.
constexpr auto mix = [] UFUNC(uint32_t a, uint32_t b) { return (a ^ a >> 15) * 0x2c1b3c6dU + b; };
constexpr auto mixer = ufunc::vectorize(mix);

// The running fold of each line of a row-major table. `axis_of_line` is 0 for its columns.
template <class T, class Function>
vector<T> running_folds(vector<T> table, int64_t width, int axis_of_line, const Function& function,
                        std::optional<T> start = {}) {
  const auto step = static_cast<std::size_t>(axis_of_line == 0 ? width : 1);
  for (std::size_t i = 0; i < table.size(); ++i) {
    const bool is_first = axis_of_line == 0 ? i < step : i % static_cast<std::size_t>(width) == 0;
    if (!is_first || start) table[i] = function(is_first ? *start : table[i - step], table[i]);
  }
  return table;
}

template <class T>
vector<T> last_of_lines(const vector<T>& table, int64_t width, int axis_of_line) {
  const auto size = static_cast<std::size_t>(width);
  if (axis_of_line == 0) return {table.end() - width, table.end()};
  return tabulate(std::ssize(table) / width, [&](std::size_t row) { return table[row * size + size - 1]; });
}

}  // namespace

TEST_EVERYWHERE("folds in order go from first to last along either axis, after the initial value") {
  for (const auto [height, width] :
       {std::array<int64_t, 2>{1, 1}, {1, 1500}, {3, 129}, {70, 33}, {300, 5}, {130, here.many() / 500}}) {
    const auto values = random_values<uint32_t>(height * width, 0, 4e9);
    const auto table = here.put(ufunc::view(values).reshape({height, width}));
    for (const int along : {0, 1}) {
      INFO(height, " by ", width, ", axis ", along);
      const auto running = running_folds(values, width, along, mix);
      const auto started = running_folds<uint32_t>(values, width, along, mix, 7);
      CHECK(mixer.reduce(table, axis(along), in_order).to_vector() == last_of_lines(running, width, along));
      CHECK(mixer.accumulate(table, axis(along), initial(7), in_order).to_vector() == started);
    }
    const auto by_columns = table.transpose().to_vector();
    CHECK(mixer.reduce(table.transpose(), in_order) == running_folds(by_columns, 1, 0, mix).back());
  }
}

TEST_EVERYWHERE("a sum in order rounds as a loop does, and leaves out what `where` says") {
  // On a real GPU these come from the host in several windows.
  const auto values = random_values<float>(here.is_real_gpu() ? 9'000'001 : here.many() / 8, -1, 2);
  const auto mask = tabulate(std::ssize(values), [&](std::size_t i) { return char{values[i] > -0.5F}; });
  float sum = 0.25F;
  for (std::size_t i = 0; i < values.size(); ++i) sum = mask[i] != 0 ? sum + values[i] : sum;
  CHECK(ufunc::add.reduce(values, ufunc::where(mask), initial(0.25F), in_order) == sum);
  const vector<char> nothing(values.size());
  CHECK(ufunc::add.reduce(values, ufunc::where(nothing), initial(0.25F), in_order) == 0.25F);
}

TEST_EVERYWHERE("segments in order may be empty, short or long") {
  const auto lengths = random_values<double>(150, 0, 1);
  vector<int64_t> offsets{2};
  for (const double length : lengths)
    offsets.push_back(offsets.back() + static_cast<int64_t>(std::pow(300, length * length)) - 1);
  for (const int64_t width : {1, 40}) {
    const auto values = random_values<uint32_t>((offsets.back() + 1) * width, 0, 4e9);
    const auto expected = tabulate(std::ssize(lengths) * width, [&](std::size_t i) {
      const auto [segment, column] = std::div(static_cast<int64_t>(i), width);
      uint32_t folded = 7;
      for (int64_t row = offsets[segment]; row < offsets[segment + 1]; ++row)
        folded = mix(folded, values[row * width + column]);
      return folded;
    });
    const auto table = here.put(ufunc::view(values).reshape({-1, width}));
    CHECK(mixer.reduce_segments(table, here.put(offsets), initial(7), in_order).to_vector() == expected);
  }
  const auto few = here.put<uint32_t>({1, 2, 3, 4});
  CHECK(mixer.reduceat(few, {1, 0, 3}, initial(7), in_order).to_vector() ==
        vector{mix(7, 2), mix(mix(mix(7, 1), 2), 3), mix(7, 4)});
  CHECK_FAILS(shape_error, "must not fall",
              mixer.reduce_segments(few, here.put<int64_t>({0, 3, 2}), initial(7), in_order));
}

namespace {

// `indices` and `values` are as the call sees them, in row-major order.
vector<uint32_t> updated_by_loop(int64_t rows, int64_t width, const vector<int>& indices,
                                 const vector<uint32_t>& values) {
  vector<uint32_t> table(static_cast<std::size_t>(rows * width), 1);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    uint32_t& element = table[(indices[i / width] + rows) % rows * width + i % width];
    element = mix(element, values[i]);
  }
  return table;
}

void check_updates(const side& here, int64_t count, int64_t rows, int64_t width) {
  INFO(count, " updates of ", rows, " rows of ", width);
  const auto indices =
      random_values<int>(count, 0.01 - static_cast<double>(rows), static_cast<double>(rows) - 0.01);
  const auto values = random_values<uint32_t>(count * width, 0, 4e9, 2);
  // Memory order is not the order of the updates.
  const auto given_indices = here.put(indices).reshape({-1, 5}).transpose();
  const auto given_values = here.put(values).reshape({-1, 5, width}).transpose({1, 0, 2});
  auto target = ufunc::full<uint32_t>({rows, width}, 1, here.where);
  mixer.at(target, given_indices, given_values, in_order);
  CHECK(target.to_vector() ==
        updated_by_loop(rows, width, given_indices.to_vector(), given_values.to_vector()));
}

}  // namespace

TEST_EVERYWHERE("`at` in order applies each element's updates in the indices' row-major order") {
  check_updates(here, 50, 1000, 1);
  check_updates(here, 2000, 3, 1);
  check_updates(here, 1000, 20, 3);
  check_updates(here, 500, 30, 40);
  check_updates(here, here.many() / 20 * 5, 700, 1);
  // As if there were too many indices and rows for one sort.
  const auto tuning = emulator.tuning;
  emulator.tuning.ordered_batch_bits = 8;
  emulator.tuning.ordered_band_bits = 3;
  check_updates(here, 600, 20, 1);
  emulator.tuning = tuning;
}

TEST_EVERYWHERE("`at` keeps its order with many threads, for targets of less and of more than a page") {
  if (here.where.is_gpu()) SKIP("it is about the CPU's threads");
  const thread_count_scope shared(16);
  for (const int64_t rows : {256, 1024, 1025, 50'000}) check_updates(here, 400'000, rows, 1);
  check_updates(here, 10'000, 300, 64);
}

TEST_EVERYWHERE("`at` in order takes host data, and a bad index changes nothing") {
  // On a real GPU these come from the host in several windows.
  const int64_t count = here.is_real_gpu() ? 5'000'000 : 3000;
  auto indices = random_values<int>(count, 0, 50);
  const auto values = random_values<uint32_t>(count, 0, 4e9, 2);
  const auto expected = updated_by_loop(50, 1, indices, values);
  vector<uint32_t> target(50, 1);
  mixer.at(target, indices, values, in_order);
  CHECK(target == expected);
  indices.back() = 50;
  auto resident = here.put(target);
  CHECK_FAILS(shape_error, "index 50 is out of range",
              mixer.at(resident, here.put(indices), here.put(values), in_order));
  CHECK(resident.to_vector() == expected);
}

TEST_EVERYWHERE("updates keep their order when a kernel has to stop for the host's memory") {
  std::list<uint32_t> salts{3, 5, 7};
  const auto salted = [&salts] UFUNC(uint32_t a, uint32_t b) {
    return mix(a, b % 16 == 0 ? *std::next(salts.begin(), b / 16 % 3) : b);
  };
  const auto indices = random_values<int>(400, 0, 6);
  const auto values = random_values<uint32_t>(400, 0, 4e9, 2);
  vector<uint32_t> expected(6);
  auto target = here.put(expected);
  for (std::size_t i = 0; i < indices.size(); ++i)
    expected[indices[i]] = salted(expected[indices[i]], values[i]);
  ufunc::vectorize(salted).at(target, indices, values, in_order);
  CHECK(target.to_vector() == expected);
}
