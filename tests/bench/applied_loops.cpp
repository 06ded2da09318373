// The applied suite as OpenMP loops around the same functions.
#include "applied_workloads.hpp"
#include "timing.hpp"

#include <algorithm>

namespace {

using bench::items;
using index_type = std::int64_t;
using floats = std::vector<float>;

template <class Body>
void for_each(index_type count, const Body& body) {
#pragma omp parallel for
  for (index_type i = 0; i < count; ++i) body(i);
}

template <class T, class Call>
void report(const std::string& workload, const T* result, index_type count, const Call& call) {
  bench::report_applied(
      workload, "OpenMP", call, [] {}, [&] { return std::vector<T>(result, result + count); });
}

template <class T>
std::span<T> row_of(T* matrix, index_type row, index_type width) {
  return {matrix + row * width, static_cast<std::size_t>(width)};
}

void time_rows(const float* x, const float* y, float* z) {
  for (const index_type width : {4096, 64, 1001}) {
    report("softmax_" + std::to_string(width), z, items / width * width, [&] {
      for_each(items / width,
               [&](index_type i) { bench::softmax(row_of(x, i, width), row_of(z, i, width)); });
    });
  }
  report("layer_norm_768", z, items / 768 * 768, [&] {
    for_each(items / 768, [&](index_type i) {
      bench::layer_norm(row_of(x, i, 768), row_of(y, 0, 768), row_of(z, i, 768));
    });
  });
  report("smooth_500", z, items / 500 * 498, [&] {
    for_each(items / 500, [&](index_type i) { bench::smooth(row_of(x, i, 500), row_of(z, i, 498)); });
  });
  for (const auto& [name, given] :
       {std::pair{"row_cosine", 4096}, {"row_cosine_8", 8}, {"row_cosine_100", 100}}) {
    const index_type width = given;
    report(name, z, items / width, [&] {
      for_each(items / width,
               [&](index_type i) { z[i] = bench::cosine(row_of(x, i, width), row_of(y, i, width)); });
    });
  }
  report("spread_1m", z, 64,
         [&] { for_each(64, [&](index_type i) { z[i] = bench::spread(row_of(x, i, 1 << 20)); }); });
  const std::vector<double> shares(x, x + 30'000'000);
  std::vector<double> entropies(100'000);
  report("entropy_300", entropies.data(), 100'000, [&] {
    for_each(100'000,
             [&](index_type i) { entropies.data()[i] = bench::entropy(row_of(shares.data(), i, 300)); });
  });
}

void time_maps(const float* x, const float* y, float* z) {
  // The checksums cover the borders too.
  std::fill_n(z, items, 0);
  report("stencil5", z, items, [&] {
    for_each(8190, [&](index_type row) {
      for (index_type i = (row + 1) * 8192 + 1; i < (row + 2) * 8192 - 1; ++i)
        z[i] = bench::diffuse_2d(x[i], x[i - 8192], x[i + 8192], x[i - 1], x[i + 1]);
    });
  });
  std::fill_n(z, items, 0);
  report("stencil7", z, items, [&] {
    constexpr index_type side = 512;
    for_each(254 * (side - 2), [&](index_type line) {
      const index_type start = ((line / (side - 2) + 1) * side + line % (side - 2) + 1) * side;
      for (index_type i = start + 1; i < start + side - 1; ++i)
        z[i] = bench::diffuse_3d(x[i], x[i - side * side], x[i + side * side], x[i - side], x[i + side],
                                 x[i - 1], x[i + 1]);
    });
  });
  report("table_1k", z, items,
         [&] { for_each(items, [&](index_type i) { z[i] = bench::interpolate({y, 1025}, x[i]); }); });
  report("table_4m", z, 1 << 22, [&] {
    for_each(1 << 22, [&](index_type i) { z[i] = bench::interpolate({y, (1 << 22) + 1}, x[i]); });
  });
  report("nchw_to_nhwc", z, items, [&] {
    for_each(items / 64, [&](index_type pixel) {
      for (index_type channel = 0; channel < 64; ++channel)
        z[pixel * 64 + channel] = x[(pixel / 16384 * 64 + channel) * 16384 + pixel % 16384];
    });
  });
  const auto* a = reinterpret_cast<const bench::complex*>(x);
  const auto* b = reinterpret_cast<const bench::complex*>(y);
  auto* c = reinterpret_cast<bench::complex*>(z);
  report("complex_mul", z, items,
         [&] { for_each(items / 2, [&](index_type i) { c[i] = bench::complex_product(a[i], b[i]); }); });
  report("complex_exp", z, items,
         [&] { for_each(items / 2, [&](index_type i) { c[i] = bench::complex_exp(a[i]); }); });
  report("matvec3", z, 3 * bench::matrices, [&] {
    for_each(bench::matrices, [&](index_type i) {
      reinterpret_cast<bench::triple*>(z)[i] =
          bench::transform(reinterpret_cast<const std::array<bench::triple, 3>*>(x)[i],
                           reinterpret_cast<const bench::triple*>(y)[i]);
    });
  });
}

void time_folds(const float* x, const float* y, float* z) {
  const auto sum_middle = [&](const std::string& name, index_type pages, index_type height,
                              index_type width) {
    report(name, z, pages * width, [&] {
      for_each(pages, [&](index_type page) {
        std::fill_n(z + page * width, width, 0);
        for (index_type row = page * height; row < (page + 1) * height; ++row) {
          for (index_type i = 0; i < width; ++i) z[page * width + i] += x[row * width + i];
        }
      });
    });
  };
  sum_middle("sum_middle", 256, 1024, 256);
  sum_middle("sum_middle_odd", 301, 450, 495);
  report("sum_channels", z, 64, [&] {
    for_each(64, [&](index_type channel) {
      float sum = 0;
      for (index_type image = 0; image < 64; ++image) {
        const float* pixels = x + (image * 64 + channel) * 16384;
#pragma omp simd reduction(+ : sum)
        for (index_type i = 0; i < 16384; ++i) sum += pixels[i];
      }
      z[channel] = sum;
    });
  });
  std::vector<index_type> places(items / 4096);
  report("argmax_rows", places.data(), items / 4096, [&] {
    for_each(items / 4096, [&](index_type i) {
      places.data()[i] = std::max_element(x + i * 4096, x + (i + 1) * 4096) - (x + i * 4096);
    });
  });
  const auto scan_rows = [&](const std::string& name, index_type rows, index_type width) {
    report(name, z, rows * width, [&] {
      for_each(rows, [&](index_type row) {
        float sum = 0;
        for (index_type i = row * width; i < (row + 1) * width; ++i) z[i] = sum += x[i];
      });
    });
  };
  scan_rows("cumsum_rows", items / 4096, 4096);
  scan_rows("cumsum_odd_rows", 8191, 8191);
  report("cumsum_columns", z, items, [&] {
    std::copy_n(x, 64, z);
    for (index_type i = 64; i < items; ++i) z[i] = z[i - 64] + x[i];
  });
  report("small_dot", z, 1, [&] {
    float sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (index_type i = 0; i < 10'000; ++i) sum += x[i] * y[i];
    z[0] = sum;
  });
}

void time_pairs(const float* x, const float* y, float* z) {
  const auto* points = reinterpret_cast<const bench::triple*>(x);
  const auto* centres = reinterpret_cast<const bench::triple*>(y);
  report("nbody", z, 3 * bench::bodies, [&] {
    for_each(bench::bodies, [&](index_type i) {
      bench::force sum{};
      for (index_type j = 0; j < bench::bodies; ++j)
        sum = bench::add_forces(sum, bench::attraction(points[i], points[j]));
      reinterpret_cast<bench::force*>(z)[i] = sum;
    });
  });
  std::vector<index_type> nearest(bench::points);
  report("kmeans_assign", nearest.data(), bench::points, [&] {
    for_each(bench::points, [&](index_type i) {
      float least = INFINITY;
      index_type best = 0;
      for (index_type j = 0; j < bench::centres; ++j) {
        if (const float next = bench::squared_distance(points[i], centres[j]); next < least)
          least = next, best = j;
      }
      nearest.data()[i] = best;
    });
  });
  for (const char* name : {"density_fold", "density_loop"})
    report(name, z, 50'000, [&] {
      for_each(50'000, [&](index_type i) { z[i] = bench::density(x[i], {y, bench::samples}); });
    });
}

void time_scatter(const float* x, const float* y, float* z) {
  std::vector<index_type> all_cells(items / 4);
  index_type* const cells = all_cells.data();
  for_each(items / 4, [&](index_type i) { cells[i] = bench::cell_of(x[i]); });
  report("deposit", z, bench::cells, [&] {
    std::fill_n(z, bench::cells, 0);
#pragma omp parallel for
    for (index_type i = 0; i < items / 4; ++i) {
#pragma omp atomic
      z[cells[i]] += y[i];
    }
  });
  report("scatter_max", z, bench::cells, [&] {
    std::fill_n(z, bench::cells, 0);
#pragma omp parallel for reduction(max : z[ : bench::cells])
    for (index_type i = 0; i < items / 4; ++i) z[cells[i]] = std::max(z[cells[i]], y[i]);
  });
}

floats filled(std::uint32_t seed) {
  floats made(items);
  for_each(items, [&](index_type i) { made.data()[i] = bench::noise(i, seed); });
  return made;
}

}  // namespace

int main() {
  const floats x = filled(1);
  const floats y = filled(2);
  floats z = filled(3);
  for (const auto time : {time_rows, time_maps, time_folds, time_pairs, time_scatter})
    time(x.data(), y.data(), z.data());
}
