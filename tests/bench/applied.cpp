// ufunc's side of the applied suite. UFUNC_TARGET chooses the GPU or the CPU.
#include <ufunc/ufunc.hpp>

#include "applied_workloads.hpp"
#include "filled.hpp"
#include "timing.hpp"

namespace {

using bench::filled;
using bench::items;
using ufunc::axis;
using ufunc::out;
using ufunc::vectorize;
using floats = ufunc::array<float>;

template <class Result, class Call>
void report(const std::string& workload, const Result& result, const Call& call) {
  bench::report_applied(workload, "ufunc", call, ufunc::synchronize, [&] { return result.to_vector(); });
}

// The array's first bytes, as elements of any type and shape.
template <class T = float>
ufunc::view<T> first(floats& whole, const ufunc::shape& extents) {
  return ufunc::view(reinterpret_cast<T*>(whole.data()), extents);
}

void time_rows(floats& x, floats& y, floats& z) {
  const auto rows = [](floats& whole, std::int64_t width) { return first(whole, {items / width, width}); };
  const auto each_row = [&](const std::string& name, std::int64_t width, const auto& function,
                            const auto&... others) {
    const auto result = rows(z, width);
    report(name, result, [&, given = rows(x, width)] { function(given, others..., result); });
  };
  each_row("softmax_4096", 4096, vectorize<bench::softmax>());
  each_row("softmax_4096_fast", 4096, vectorize<bench::softmax>(ufunc::fast_math));
  each_row("softmax_64", 64, vectorize<bench::softmax>());
  each_row("softmax_1001", 1001, vectorize<bench::softmax>());
  each_row("layer_norm_768", 768, vectorize<bench::layer_norm>(), first(y, {768}));
  const auto inner = first(z, {items / 500, 498});
  report("smooth_500", inner, [&, given = rows(x, 500)] { vectorize<bench::smooth>()(given, inner); });

  const auto fold_rows = [&](const std::string& name, const auto& function, const auto& given,
                             const auto&... others) {
    const auto result =
        first<typename decltype(function(given, others...))::value_type>(z, {given.shape()[0]});
    report(name, result, [&] { function(given, others..., out(result)); });
  };
  fold_rows("row_cosine", vectorize<bench::cosine>(), rows(x, 4096), rows(y, 4096));
  fold_rows("row_cosine_8", vectorize<bench::cosine>(), rows(x, 8), rows(y, 8));
  fold_rows("row_cosine_100", vectorize<bench::cosine>(), rows(x, 100), rows(y, 100));
  fold_rows("spread_1m", vectorize<bench::spread>(), rows(x, 1 << 20));
  fold_rows("entropy_300", vectorize<bench::entropy>(), ufunc::cast<double>(first(x, {100'000, 300})));
}

void time_maps(floats& x, floats& y, floats& z) {
  // The interior, moved by a step on each axis.
  const auto moved = [](ufunc::view<float> grid, std::initializer_list<int> steps) {
    int next = 0;
    for (const int step : steps) {
      grid = grid.slice(next, 1 + step, grid.shape()[static_cast<std::size_t>(next)] - 1 + step);
      ++next;
    }
    return grid;
  };
  const auto plane = first(x, {8192, 8192});
  const auto next_plane = moved(first(z, plane.shape()), {0, 0});
  report("stencil5", next_plane, [&] {
    vectorize<bench::diffuse_2d>()(moved(plane, {0, 0}), moved(plane, {-1, 0}), moved(plane, {1, 0}),
                                   moved(plane, {0, -1}), moved(plane, {0, 1}), out(next_plane));
  });
  const auto box = first(x, {256, 512, 512});
  const auto next_box = moved(first(z, box.shape()), {0, 0, 0});
  report("stencil7", next_box, [&] {
    vectorize<bench::diffuse_3d>()(moved(box, {0, 0, 0}), moved(box, {-1, 0, 0}), moved(box, {1, 0, 0}),
                                   moved(box, {0, -1, 0}), moved(box, {0, 1, 0}), moved(box, {0, 0, -1}),
                                   moved(box, {0, 0, 1}), out(next_box));
  });

  const auto look_up_in = [](const std::vector<float>& table) {
    return [&table] UFUNC(float position) { return bench::interpolate(table, position); };
  };
  const std::vector<float> small = first(y, {1025}).to_vector();
  const std::vector<float> large = first(y, {(1 << 22) + 1}).to_vector();
  report("table_1k", z, [&] { vectorize(look_up_in(small))(x, out(z)); });
  const auto frozen = vectorize(look_up_in(large), ufunc::frozen);
  report("table_4m", first(z, {1 << 22}), [&] { frozen(first(x, {1 << 22}), out(first(z, {1 << 22}))); });

  report("nchw_to_nhwc", z, [&] {
    ufunc::copy(first(x, {64, 64, 128, 128}).transpose({0, 2, 3, 1}), out(first(z, {64, 128, 128, 64})));
  });
  const auto pairs = [](floats& whole) { return first<bench::complex>(whole, {items / 2}); };
  report("complex_mul", z, [&] { vectorize<bench::complex_product>()(pairs(x), pairs(y), out(pairs(z))); });
  report("complex_exp", z, [&] { vectorize<bench::complex_exp>()(pairs(x), out(pairs(z))); });
  const auto vectors = first(z, {bench::matrices, 3});
  report("matvec3", vectors, [&] {
    vectorize<bench::transform>()(first(x, {bench::matrices, 3, 3}), first(y, vectors.shape()), out(vectors));
  });
}

void time_folds(floats& x, floats& y, floats& z) {
  const auto sum = [&](const std::string& name, const ufunc::shape& extents, const auto& axes,
                       const ufunc::shape& kept) {
    const auto result = first(z, kept);
    report(name, result, [&, given = first(x, extents)] { ufunc::add.reduce(given, axes, out(result)); });
  };
  sum("sum_middle", {256, 1024, 256}, axis(1), {256, 256});
  sum("sum_channels", {64, 64, 128, 128}, axis(0, 2, 3), {64});
  sum("sum_middle_odd", {301, 450, 495}, axis(1), {301, 495});
  const auto matrix = first(x, {items / 4096, 4096});
  const auto places = first<std::int64_t>(z, {items / 4096});
  report("argmax_rows", places, [&] { ufunc::argmax(matrix, axis(1), out(places)); });
  const auto scan = [&](const std::string& name, const ufunc::shape& extents, int along) {
    const auto result = first(z, extents);
    report(name, result,
           [&, given = first(x, extents)] { ufunc::add.accumulate(given, axis(along), out(result)); });
  };
  scan("cumsum_rows", matrix.shape(), 1);
  scan("cumsum_odd_rows", {8191, 8191}, 1);
  scan("cumsum_columns", {1 << 20, 64}, 0);
  std::vector<float> dot(1);
  bench::report_applied(
      "small_dot", "ufunc",
      [&, a = first(x, {10'000}), b = first(y, {10'000})] {
        dot[0] = ufunc::add.reduce(ufunc::multiply.lazy(a, b));
      },
      [] {}, [&] { return dot; });
}

void time_pairs(floats& x, floats& y, floats& z) {
  using bench::bodies;
  using bench::points;
  report("nbody", first(z, {bodies, 3}), [&] {
    vectorize<bench::add_forces>().reduce(
        vectorize<bench::attraction>().lazy(first(x, {bodies, 1, 3}), first(x, {1, bodies, 3})), axis(1),
        out(first<bench::force>(z, {bodies})));
  });
  const auto nearest = first<std::int64_t>(z, {points});
  report("kmeans_assign", nearest, [&] {
    ufunc::argmin(
        vectorize<bench::squared_distance>().lazy(first(x, {points, 1, 3}), first(y, {1, bench::centres, 3})),
        axis(1), out(nearest));
  });
  const auto heights = first(z, {50'000});
  report("density_fold", heights, [&] {
    ufunc::add.reduce(vectorize<bench::bell>().lazy(first(x, {50'000, 1}), first(y, {1, bench::samples})),
                      axis(1), out(heights));
  });
  report("density_loop", heights,
         [&] { vectorize<bench::density>()(first(x, {50'000}), first(y, {bench::samples}), out(heights)); });
}

void time_scatter(floats& x, floats& y, floats& z) {
  const auto cells = vectorize<bench::cell_of>()(first(x, {items / 4}));
  const auto weights = first(y, {items / 4});
  const auto grid = first(z, {bench::cells});
  const auto deposit = [&](const std::string& name, const auto& function) {
    report(name, grid, [&] {
      ufunc::copy(0.0F, out(grid));
      function.at(grid, cells, weights);
    });
  };
  deposit("deposit", ufunc::add);
  deposit("scatter_max", ufunc::maximum);
  const auto table = first(z, {bench::cells / 64, 64});
  report("deposit_rows", table, [&, rows = vectorize([] UFUNC(std::int64_t cell) {
                                      return cell / 64;
                                    })(cells.slice(0, 0, items / 256))] {
    ufunc::copy(0.0F, out(table));
    ufunc::add.at(table, rows, first(y, {items / 256, 64}));
  });
}

// The function is no sum, so the GPU has no atomic instruction for it.
void time_crowding(floats& x, floats& y, floats& z) {
  const auto blend = vectorize([] UFUNC(float mean, float value) { return 0.999F * mean + value; });
  for (const std::int64_t bins : {1, 16, 256}) {
    for (const std::int64_t count : {100'000, 1'000'000, 10'000'000}) {
      const auto rows = vectorize([bins] UFUNC(float position) { return bench::cell_of(position) % bins; })(
          first(x, {count}));
      bench::report_median(
          "at_" + std::to_string(bins) + "_bins_" + std::to_string(count), "ufunc", 2,
          [&] { blend.at(first(z, {bins}), rows, first(y, {count})); }, ufunc::synchronize);
    }
  }
}

}  // namespace

int main() {
  floats x = filled(1);
  floats y = filled(2);
  floats z = filled(3);
  time_rows(x, y, z);
  time_maps(x, y, z);
  time_folds(x, y, z);
  time_pairs(x, y, z);
  time_scatter(x, y, z);
  if (x.place() != ufunc::cpu) time_crowding(x, y, z);
}
