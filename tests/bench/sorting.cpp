// ufunc's side of the sorting suite. UFUNC_TARGET chooses the GPU or the CPU.
#include <ufunc/ufunc.hpp>

#include "sorting_workloads.hpp"
#include "timing.hpp"

namespace {

using std::int64_t;
using ufunc::vectorize;

template <class Result>
auto sample_of(const Result& result) {
  return result.reshape({-1}).slice(0, 0, ufunc::end, bench::sample_step).to_vector();
}

// Each call makes a new array, as a user's does.
template <class Call>
void report(const std::string& workload, const Call& call) {
  bench::report_applied(workload, "ufunc", call, ufunc::synchronize, [&] { return sample_of(call()); });
}

template <class Function>
auto tabulate(int64_t count, const Function& function) {
  return ufunc::to(ufunc::automatic, vectorize(function).lazy(ufunc::iota(count)));
}

template <class T>
auto random_integers(int64_t count, std::uint32_t bound) {
  return tabulate(count,
                  [bound] UFUNC(int64_t i) { return static_cast<T>(bench::random_bits(i, 3) % bound); });
}

void time_sorts(const ufunc::array<float>& x, int64_t items) {
  const auto wide = tabulate(items, [] UFUNC(int64_t i) { return bench::random_number(i); });
  const auto cells = random_integers<int>(items, 1 << 20);
  report("sort_float", [&] { return ufunc::sort(x); });
  report("sort_float_1m", [&] { return ufunc::sort(x.slice(0, 0, 1 << 20)); });
  report("sort_double", [&] { return ufunc::sort(wide); });
  report("argsort_float", [&] { return ufunc::argsort(x); });
  report("argsort_double", [&] { return ufunc::argsort(wide); });
  report("argsort_cells", [&] { return ufunc::argsort(cells); });
  for (const int64_t width : {8, 32, 128, 1024, 4096, 16384, 262144}) {
    const auto rows = x.reshape({-1, width});
    report("sort_rows_" + std::to_string(width), [&] { return ufunc::sort(rows); });
    report("argsort_rows_" + std::to_string(width), [&] { return ufunc::argsort(rows); });
  }
}

void time_filters(const ufunc::array<float>& x) {
  const auto is_above = vectorize([] UFUNC(float value, float bound) { return value > bound; });
  const auto half = is_above(x, 0.0F);
  const auto few = is_above(x, 0.98F);
  report("compress_half", [&] { return ufunc::compress(half, x); });
  report("compress_few", [&] { return ufunc::compress(few, x); });
  report("compress_lazy", [&] { return ufunc::compress(is_above.lazy(x, 0.0F), x); });
  report("flatnonzero_half", [&] { return ufunc::flatnonzero(half); });
}

void time_updates(const std::string& workload, const ufunc::array<float>& x, int64_t rows, int64_t width) {
  const auto count = static_cast<int64_t>(x.size()) / 4 / width;
  const auto indices = random_integers<int64_t>(count, static_cast<std::uint32_t>(rows));
  const auto values = x.slice(0, 0, count * width).reshape({count, width});
  report(workload, [&] {
    auto sums = ufunc::zeros<float>({rows, width}, ufunc::automatic);
    ufunc::add.at(sums, indices, values, ufunc::in_order);
    return sums;
  });
}

}  // namespace

int main() {
  const int64_t items =
      ufunc::zeros<char>({1}, ufunc::automatic).place().is_gpu() ? bench::gpu_items : bench::cpu_items;
  const auto x = tabulate(items, [] UFUNC(int64_t i) { return static_cast<float>(bench::random_number(i)); });
  time_sorts(x, items);
  time_filters(x);
  time_updates("at_in_order_1m", x, 1 << 20, 1);
  time_updates("at_in_order_256", x, 256, 1);
  time_updates("at_in_order_rows", x, 1 << 14, 64);
  const auto table = x.reshape({-1, 4096});
  report("sum_in_order_rows", [&] { return ufunc::add.reduce(table, ufunc::axis(1), ufunc::in_order); });
  report("sum_in_order_columns", [&] { return ufunc::add.reduce(table, ufunc::axis(0), ufunc::in_order); });
}
