// ufunc's side of the CPU workloads.
#include <ufunc/ufunc.hpp>

#include "cpu_workloads.hpp"

namespace {

using ufunc::out;
using ufunc::vectorize;

void time_layouts_and_folds() {
  constexpr std::int64_t side = 4096;
  constexpr double count = side * side;
  const auto x = ufunc::to(ufunc::cpu, bench::random_vector<float>(side * side, 0, 1));
  const auto y = ufunc::to(ufunc::cpu, bench::random_vector<float>(side * side, 0, 1));
  auto z = ufunc::zeros_like(x);
  const auto matrix = x.reshape({side, side});
  const auto report = [](const char* name, double elements, const auto& call) {
    bench::report_best(name, "ufunc", elements, call);
  };
  const auto axpy = vectorize<bench::axpy<float>>();
  report("row_bcast", count, [&] { axpy(matrix, y.slice(0, 0, side), out(z.reshape({side, side}))); });
  report("transposed", count,
         [&] { axpy(matrix, y.reshape({side, side}).transpose(), out(z.reshape({side, side}))); });
  report("strided_atan2", count / 2, [&] {
    vectorize<bench::angle<float>>()(x.slice(0, 0, ufunc::end, 2), y.slice(0, 1, ufunc::end, 2),
                                     out(z.slice(0, 0, side * side / 2)));
  });
  const auto pixels = ufunc::to(ufunc::cpu, bench::random_vector<std::uint8_t>(3 << 22, 0, 255));
  report("rgb_norm", 3 << 22, [&] {
    vectorize<bench::rgb_norm>()(pixels.reshape({-1, 3}), x.slice(0, 0, 3),
                                 out(z.slice(0, 0, 3 << 22).reshape({-1, 3})));
  });
  report("sum_axis0", count, [&] { ufunc::add.reduce(matrix, ufunc::axis(0), out(z.slice(0, 0, side))); });
  report("sum_axis1", count, [&] { ufunc::add.reduce(matrix, ufunc::axis(1), out(z.slice(0, 0, side))); });
  report("cumsum", count, [&] { ufunc::add.accumulate(x, out(z)); });
  report("ssd", count,
         [&] { ufunc::add.reduce(vectorize<bench::squared_difference>().lazy(x, y), out(z(0))); });

  // At two sizes, to show that the time for a point stays the same.
  for (const std::int64_t points : {200'003, 2'000'003}) {
    auto storage = ufunc::to(
        ufunc::cpu, bench::random_vector<double>(static_cast<std::size_t>(29 * (points + 29)), 0.5, 1.5));
    const auto rows = [&](std::int64_t first, std::int64_t n) {
      return storage.reshape({29, -1}).slice(0, first, first + n).slice(1, 0, points);
    };
    report(points < 1'000'000 ? "flux_tenth" : "flux", static_cast<double>(points), [&] {
      vectorize<bench::flux>()(rows(0, 5).transpose(), rows(5, 9).reshape({3, 3, -1}).transpose({2, 0, 1}),
                               rows(14, 15).reshape({3, 5, -1}).transpose({2, 0, 1}));
    });
  }
}

}  // namespace

int main() {
  setenv("UFUNC_TARGET", "cpu", 1);
  bench::for_each_workload([](auto workload, auto result, const auto& first, const auto&... rest) {
    const auto function = vectorize<workload.function>();
    bench::report_workload(workload.name, "ufunc", first.size(), [&] {
      if constexpr (requires { result.second; }) {
        function(first, rest..., out(result.first, result.second));
      } else {
        function(first, rest..., out(result));
      }
    });
  });
  time_layouts_and_folds();
}
