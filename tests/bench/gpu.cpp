// ufunc's side of the GPU workloads. A line whose peer is "bytes" gives what a workload must move.
#include <ufunc/ufunc.hpp>

#include "timing.hpp"
#include "workloads.hpp"

namespace {

using ufunc::axis;
using ufunc::gpu;
using ufunc::out;
using ufunc::vectorize;
using floats = ufunc::array<float>;

constexpr std::int64_t count = 1 << 28;
constexpr std::int64_t side = 1 << 14;

const auto axpy = vectorize<bench::axpy<float>>();
const auto angle = vectorize<bench::angle<float>>();

template <class T>
ufunc::array<T> random_array(std::int64_t size, std::uint64_t seed, double low = 0.5, double high = 1.5) {
  const auto draw = vectorize([=] UFUNC(std::int64_t i) {
    return static_cast<T>(low +
                          (high - low) * 0x1p-32 * ufunc::philox(seed, static_cast<std::uint64_t>(i))());
  });
  return ufunc::to(gpu, draw.lazy(ufunc::iota(size)));
}

template <class Call>
void report(const std::string& workload, const Call& call, int calls = 10) {
  bench::report_median(workload, "ufunc", calls, call, ufunc::synchronize);
}

template <class Call>
void report_bandwidth(const std::string& workload, std::int64_t bytes, const Call& call) {
  report(workload, call);
  if (bench::is_wanted(workload)) bench::print_result(workload, "bytes", static_cast<double>(bytes));
}

void time_maps(floats& x, floats& y, floats& z) {
  floats t = random_array<float>(count, 3);
  const auto price = vectorize<bench::black_scholes>();
  const auto first = [&] {
    price(x.slice(0, 0, 1024), y.slice(0, 0, 1024), t.slice(0, 0, 1024), out(z.slice(0, 0, 1024)));
  };
  if (bench::is_wanted("first_call")) {
    const auto start = std::chrono::steady_clock::now();
    first();
    ufunc::synchronize();
    bench::print_result("first_call", "ufunc",
                        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  report("axpy", [&] { axpy(x, y, out(z)); });
  report("atan2", [&] { angle(y, x, out(z)); });
  report("black_scholes", [&] { price(x, y, t, out(z)); });
  report_bandwidth("black_scholes_fast", 16 * count,
                   [&] { vectorize<bench::black_scholes>(ufunc::fast_math)(x, y, t, out(z)); });
  report("same_black_scholes",
         [&] { vectorize<bench::black_scholes>(ufunc::reproducible)(x, y, t, out(z)); });
  report("same_atan2", [&] {
    vectorize([] UFUNC(float a, float b) { return std::atan2(a, b); }, ufunc::reproducible)(y, x, out(z));
  });
  report("polar", [&] { vectorize<bench::polar>()(y, x, out(z, t)); });
  const auto odd = [](floats& whole) { return whole.slice(0, 0, 200'000'003); };
  report("gelu", [&] { vectorize<bench::gelu>()(odd(x), out(odd(z))); });
  report("same_gelu", [&] { vectorize<bench::gelu>(ufunc::reproducible)(odd(x), out(odd(z))); });
  report("same_wave", [&] { vectorize<bench::wave>(ufunc::reproducible)(odd(x), odd(y), out(odd(z))); });
  report("wave", [&] { vectorize<bench::wave>()(odd(x), odd(y), out(odd(z))); });
  const auto a = random_array<std::uint8_t>(4 * count, 4, 0, 256);
  const auto b = random_array<std::uint8_t>(4 * count, 5, 0, 256);
  auto c = ufunc::empty_like(a);
  report("add_u8", [&] { vectorize<bench::add_u8>()(a, b, out(c)); });
  const ufunc::shape images{64, 1024, 1024, 3};
  report("rgb_norm", [&] {
    vectorize<bench::rgb_norm>()(a.slice(0, 0, 3 << 26).reshape(images), x.slice(0, 0, 3),
                                 out(z.slice(0, 0, 3 << 26).reshape(images)));
  });
  const auto small = [](floats& whole) { return whole.slice(0, 0, 1024); };
  report("small_call", [&, sx = small(x), sy = small(y), sz = small(z)] { axpy(sx, sy, out(sz)); }, 1000);
}

void time_layouts(floats& x, floats& y, floats& z) {
  const auto square = [](floats& whole, std::int64_t n = side) {
    return whole.slice(0, 0, n * n).reshape({n, n});
  };
  report("row_bcast", [&] { axpy(square(x), y.slice(0, 0, side), out(square(z))); });
  report("transposed", [&] { axpy(square(x), square(y).transpose(), out(square(z))); });
  constexpr std::int64_t odd = 16001;
  report("transposed_odd", [&] { axpy(square(x, odd), square(y, odd).transpose(), out(square(z, odd))); });
  report_bandwidth("column_bcast", 8 * count,
                   [&] { axpy(square(x), y.slice(0, 0, side).reshape({side, 1}), out(square(z))); });
  report_bandwidth("reversed", 12 * count, [&] { axpy(x.flip(0), y, out(z)); });
  report_bandwidth("misaligned", 12 * count,
                   [&] { axpy(x.slice(0, 1), y.slice(0, 0, -1), out(z.slice(0, 1))); });
  struct point {
    float x, y, z;
  };
  const auto points = [](floats& whole) {
    return ufunc::view(reinterpret_cast<point*>(whole.data()), {count / 3});
  };
  const auto turn = vectorize([] UFUNC(point p) { return point{p.y + p.z, p.z - p.x, p.x * p.y}; });
  report_bandwidth("struct3", 8 * count, [&] { turn(points(x), out(points(z))); });

  constexpr std::int64_t flux_points = 8'000'003;
  constexpr std::int64_t pitch = 8'000'032;
  auto storage = random_array<double>(29 * pitch, 6);
  const auto rows = [&](std::int64_t first, std::int64_t n) {
    return storage.reshape({29, pitch}).slice(0, first, first + n).slice(1, 0, flux_points);
  };
  report_bandwidth("flux", 352 * flux_points, [&] {
    vectorize<bench::flux>()(rows(0, 5).transpose(), rows(5, 9).reshape({3, 3, -1}).transpose({2, 0, 1}),
                             rows(14, 15).reshape({3, 5, -1}).transpose({2, 0, 1}));
  });
  const auto third = [&](std::int64_t k) {
    return storage.slice(0, k * (1 << 26), k * (1 << 26) + 67'000'001);
  };
  report("axpy_double", [&] { vectorize<bench::axpy<double>>()(third(0), third(1), out(third(2))); });
  report("haversine", [&] { vectorize<bench::haversine>()(third(0), third(1), out(third(2))); });
  report("softplus", [&] { vectorize<bench::softplus>()(third(0), out(third(2))); });
}

void time_folds(floats& x, floats& y, floats& z) {
  const auto sum = vectorize([] UFUNC(float a, float b) { return a + b; });
  const auto matrix = x.reshape({side, side});
  const auto row = z.slice(0, 0, side);
  report("ssd",
         [&] { ufunc::add.reduce(vectorize<bench::squared_difference>().lazy(x, y), out(z.select(0, 0))); });
  report("sum_axis0", [&] { ufunc::add.reduce(matrix, axis(0), out(row)); });
  report("sum_axis1", [&] { ufunc::add.reduce(matrix, axis(1), out(row)); });
  report("user_sum_axis0", [&] { sum.reduce(matrix, axis(0), out(row)); });
  report("user_sum_axis1", [&] { sum.reduce(matrix, axis(1), out(row)); });
  report("cumsum", [&] { ufunc::add.accumulate(x, out(z)); });
  report("cumsum_axis0", [&] { ufunc::add.accumulate(matrix, out(z.reshape({side, side}))); });
  for (const auto& [name, columns] : {std::pair<std::string, std::int64_t>{"tall", 64},
                                      {"wide", count / 64},
                                      {"3col", 3},
                                      {"odd", 16001}}) {
    const std::int64_t rows = count / columns;
    for (const int which : {0, 1}) {
      const std::int64_t results = which == 0 ? columns : rows;
      report_bandwidth("sum_" + name + "_axis" + std::to_string(which), 4 * (rows * columns + results), [&] {
        ufunc::add.reduce(x.slice(0, 0, rows * columns).reshape({rows, columns}), axis(which),
                          out(z.slice(0, 0, results)));
      });
    }
  }
  const auto bins = random_array<int>(1 << 26, 7, 0, 256);
  report("histogram", [&] { ufunc::add.at(z.slice(0, 0, 256), bins, x.slice(0, 0, 1 << 26)); });
  for (const auto& [name, length_bits] : bench::segment_workloads) {
    const auto offsets = ufunc::to(gpu, bench::segment_offsets(count, length_bits));
    report(name, [&] { ufunc::add.reduce_segments(x, offsets, out(z.slice(0, 0, offsets.shape()[0] - 1))); });
  }
}

void time_sizes() {
  if (!bench::is_wanted("axpy_1e")) return;
  const floats x = random_array<float>(1'000'000'000, 1);
  const floats y = random_array<float>(1'000'000'000, 2);
  floats z = ufunc::empty_like(x);
  std::int64_t size = 1000;
  for (int power = 3; power <= 9; ++power, size *= 10) {
    report(
        "axpy_1e" + std::to_string(power),
        [sx = x.slice(0, 0, size), sy = y.slice(0, 0, size), sz = z.slice(0, 0, size)] {
          axpy(sx, sy, out(sz));
        },
        power <= 6 ? 1000 : 10);
  }
}

// Each side, and the cost model's choice, on host data.
template <class Function>
void time_placement(const std::string& name, const Function& function, const std::vector<float>& x,
                    const std::vector<float>& y, std::vector<float>& z) {
  std::size_t size = 100;
  for (int power = 2; power <= 8; ++power, size *= 10) {
    for (const ufunc::place where : {ufunc::cpu, gpu, ufunc::automatic}) {
      const auto call = [&] {
        function(std::span(x).first(size), std::span(y).first(size), out(std::span(z).first(size)),
                 ufunc::on(where));
      };
      bench::report_median("place_" + name + "_1e" + std::to_string(power),
                           where.is_automatic() ? "ufunc" : to_string(where).c_str(), power <= 6 ? 100 : 3,
                           call, [] {});
    }
  }
}

void time_host_data(const floats& on_gpu_x, const floats& on_gpu_y) {
  if (!bench::is_wanted("host_atan2") && !bench::is_wanted("place_")) return;
  const auto x = on_gpu_x.slice(0, 0, 1 << 27).to_vector();
  const auto y = on_gpu_y.slice(0, 0, 1 << 27).to_vector();
  std::vector<float> z(x.size());
  report("host_atan2", [&] { angle(y, x, out(z), ufunc::on(gpu)); }, 1);
  time_placement("cheap", axpy, x, y, z);
  time_placement("medium", vectorize([] UFUNC(float a, float b) { return bench::black_scholes(a, b, 1.5F); }),
                 x, y, z);
  time_placement("heavy", vectorize([] UFUNC(float a, float b) {
                   for (int step = 0; step < 50; ++step) a = std::sin(a + b) + std::log(2 + a * a);
                   return a;
                 }),
                 x, y, z);
}

}  // namespace

int main() {
  if (!ufunc::gpu_status().available) return 77;
  floats x = random_array<float>(count, 1);
  floats y = random_array<float>(count, 2);
  floats z = ufunc::empty_like(x);
  time_maps(x, y, z);
  time_layouts(x, y, z);
  time_folds(x, y, z);
  time_sizes();
  time_host_data(x, y);
}
