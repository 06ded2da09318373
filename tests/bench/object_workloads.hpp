// The data and the functions of the workloads that read objects, for ufunc and for its CUDA peer.
#pragma once

#include "workloads.hpp"

#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>

#ifdef __CUDACC__
#define WORKLOAD_METHOD __host__ __device__
#else
#define WORKLOAD_METHOD
#endif

namespace bench {

inline constexpr std::int64_t object_elements = 1 << 24;
inline constexpr std::int64_t loop_elements = 1 << 20;
inline constexpr std::int64_t gather_elements = 1 << 16;

// Returns a number in [0, 1) that a float holds exactly. Neighbouring indices give unrelated numbers, so the
// threads of a warp read different places.
WORKLOAD float scattered(std::int64_t index, std::uint64_t seed) {
  std::uint64_t mixed = (static_cast<std::uint64_t>(index) + (seed << 40)) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 31) * 0xd1342543de82ef95;
  return static_cast<float>(mixed >> 40) * 0x1p-24F;
}

template <class Make>
auto tabulated(std::int64_t count, const Make& make) {
  std::vector<decltype(make(count))> values(static_cast<std::size_t>(count));
  for (std::int64_t i = 0; i < count; ++i) values[static_cast<std::size_t>(i)] = make(i);
  return values;
}

// The inputs: fractions, the same moved into [0.5, 1.5] for the tables, and points.
inline std::vector<double> fractions(std::int64_t count, std::uint64_t seed) {
  return tabulated(count, [=](std::int64_t i) { return double{scattered(i, seed)}; });
}

inline std::vector<float> around_one(std::int64_t count, std::uint64_t seed) {
  return tabulated(count, [=](std::int64_t i) { return 0.5F + scattered(i, seed); });
}

struct point3 {
  float x, y, z;
};

inline std::vector<point3> points(std::int64_t count, std::uint64_t seed) {
  return tabulated(count, [=](std::int64_t i) {
    return point3{scattered(3 * i, seed), scattered(3 * i + 1, seed), scattered(3 * i + 2, seed)};
  });
}

// The search_ workloads read a curve as a C library would hold it.
struct curve {
  const double* knots;
  const double* values;
  std::int64_t count;
};

inline constexpr std::int64_t few_knots = 1000;
inline constexpr std::int64_t many_knots = 1 << 22;

struct curve_data {
  explicit curve_data(std::int64_t count)
      : knots(tabulated(count,
                        [=](std::int64_t i) {
                          return (static_cast<double>(i) - 0.5 * scattered(i, 2)) /
                                 static_cast<double>(count - 2);
                        })),
        values(fractions(count, 3)) {}

  curve on_host() const { return {knots.data(), values.data(), std::ssize(knots)}; }

  std::vector<double> knots;
  std::vector<double> values;
};

WORKLOAD double interpolate(const curve& given, double x) {
  std::int64_t low = 0;
  std::int64_t high = given.count - 1;
  while (high - low > 1) {
    const std::int64_t middle = (low + high) / 2;
    if (given.knots[middle] <= x) {
      low = middle;
    } else {
      high = middle;
    }
  }
  const double share = (x - given.knots[low]) / (given.knots[high] - given.knots[low]);
  return given.values[low] + share * (given.values[high] - given.values[low]);
}

// The keys of map_100k arrive in no order, so neighbours in the tree are not neighbours in memory.
using rate_map = std::map<double, double>;

inline rate_map make_rates() {
  rate_map rates;
  for (std::int64_t i = 0; rates.size() < 100'000; ++i)
    rates.emplace(scattered(i, 4), static_cast<double>(i));
  return rates;
}

inline double rate_from(const rate_map& rates, double x) {
  const auto found = rates.lower_bound(x);
  return found == rates.end() ? -1 : found->second;
}

// The objects of virtual_100 lie on a line. Each class has its own measure of distance.
enum class obstacle_kind : int { post, slab, ball };

struct obstacle_plan {
  obstacle_kind kind;
  double centre;
  double size;
};

inline std::vector<obstacle_plan> obstacle_plans() {
  return tabulated(100, [](std::int64_t i) {
    return obstacle_plan{static_cast<obstacle_kind>(static_cast<int>(3 * scattered(i, 5))), scattered(i, 6),
                         0.001 + 0.002 * scattered(i, 7)};
  });
}

WORKLOAD double post_distance(double offset, double size) { return std::abs(offset) + size; }
WORKLOAD double slab_distance(double offset, double size) { return std::abs(offset) - size; }
WORKLOAD double ball_distance(double offset, double size) { return std::sqrt(offset * offset + size); }

struct obstacle {
  WORKLOAD_METHOD explicit obstacle(const obstacle_plan& plan) : centre(plan.centre), size(plan.size) {}
  WORKLOAD_METHOD virtual ~obstacle() {}
  WORKLOAD_METHOD virtual double distance(double x) const = 0;

  double centre;
  double size;
};

struct post : obstacle {
  using obstacle::obstacle;
  WORKLOAD_METHOD double distance(double x) const override { return post_distance(x - centre, size); }
};

struct slab : obstacle {
  using obstacle::obstacle;
  WORKLOAD_METHOD double distance(double x) const override { return slab_distance(x - centre, size); }
};

struct ball : obstacle {
  using obstacle::obstacle;
  WORKLOAD_METHOD double distance(double x) const override { return ball_distance(x - centre, size); }
};

WORKLOAD obstacle* new_obstacle(const obstacle_plan& plan) {
  if (plan.kind == obstacle_kind::post) return new post(plan);
  if (plan.kind == obstacle_kind::slab) return new slab(plan);
  return new ball(plan);
}

using obstacle_list = std::vector<std::unique_ptr<obstacle>>;

inline obstacle_list make_obstacles() {
  obstacle_list obstacles;
  for (const obstacle_plan& plan : obstacle_plans()) obstacles.emplace_back(new_obstacle(plan));
  return obstacles;
}

// This function and the next two take a std::vector from ufunc, and a pointer and a size from the peer.
// nvcc would warn about the vector's instance, although only the host calls that one.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <class Pointers>
WORKLOAD double nearest_obstacle(const Pointers& obstacles, double x) {
  double nearest = 1e9;
  for (const auto& next : obstacles) {
    const double distance = next->distance(x);
    nearest = distance < nearest ? distance : nearest;
  }
  return nearest;
}

inline constexpr std::int64_t small_table = (1 << 10) + 1;
inline constexpr std::int64_t large_table = (1 << 22) + 1;

// The table's entries are evenly spaced over [0.5, 1.5]. The last factor keeps 1.5 inside it.
template <class Floats>
WORKLOAD float read_table(const Floats& table, float x) {
  const float position = (x - 0.5F) * static_cast<float>(table.size() - 1) * 0.999F;
  const int below = static_cast<int>(position);
  return table[below] + (position - static_cast<float>(below)) * (table[below + 1] - table[below]);
}

inline constexpr std::int64_t centre_count = 256;

template <class Points>
WORKLOAD int nearest_centre(const Points& centres, point3 from) {
  int nearest = 0;
  float least = 1e30F;
  for (int k = 0; k < static_cast<int>(centres.size()); ++k) {
    const point3 offset{centres[k].x - from.x, centres[k].y - from.y, centres[k].z - from.z};
    const float squared = offset.x * offset.x + offset.y * offset.y + offset.z * offset.z;
    if (squared < least) {
      least = squared;
      nearest = k;
    }
  }
  return nearest;
}

// The few elements of recopy_256m read, on average, one place in every 4 KiB.
inline constexpr std::int64_t gathered_floats = 1 << 26;

WORKLOAD float gather(const float* source, double x) {
  return source[static_cast<std::int64_t>(x * gathered_floats)];
}

// Ends the program unless a sample of the results is exactly what `plain` gives on the host.
template <class Input, class Result, class Plain>
void check_sample(const std::string& workload, const std::vector<Input>& inputs,
                  const std::vector<Result>& results, const Plain& plain) {
  const std::size_t step = inputs.size() / 4096 + 1;
  for (std::size_t i = 0; i < inputs.size(); i += step) {
    const auto result = static_cast<double>(results.at(i));
    const auto expected = static_cast<double>(plain(inputs[i]));
    if (result == expected) continue;
    std::fprintf(stderr, "%s: element %zu is %.17g, but the plain loop gives %.17g\n", workload.c_str(), i,
                 result, expected);
    std::exit(1);
  }
}

}  // namespace bench
