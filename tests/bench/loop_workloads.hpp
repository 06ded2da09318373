// The bodies that for_each is timed on. ufunc, OpenMP and CUDA run the very same ones, each over its own kind
// of container.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#ifdef __CUDACC__
#define BENCH_BODY __host__ __device__
#else
#define BENCH_BODY
#endif

namespace bench {

inline constexpr std::int64_t mesh_side = 256;
inline constexpr std::int64_t mesh_cells = mesh_side * mesh_side * mesh_side;
inline constexpr std::int64_t mesh_nodes = (mesh_side + 1) * (mesh_side + 1) * (mesh_side + 1);
inline constexpr std::int64_t tally_bins = 1 << 20;

// From 0.5 to 1.5.
inline double loop_noise(std::int64_t index) {
  std::uint32_t bits = static_cast<std::uint32_t>(index) * 2654435761U;
  bits = (bits ^ (bits >> 15)) * 1540483477U;
  return 0.5 + static_cast<double>(bits >> 8) * 0x1p-24;
}

// The node at one of the eight corners of a cell.
inline int corner_node(std::int64_t cell, std::int64_t corner) {
  const std::int64_t x = cell % mesh_side + corner % 2;
  const std::int64_t y = cell / mesh_side % mesh_side + corner / 2 % 2;
  const std::int64_t z = cell / mesh_side / mesh_side + corner / 4;
  return static_cast<int>((z * (mesh_side + 1) + y) * (mesh_side + 1) + x);
}

template <class Doubles, class Integers>
struct mesh {
  Integers corners;  // eight nodes for each cell
  Integers bins;
  Doubles heights;  // of the nodes
  Doubles weights;  // this and the next are of the cells
  Doubles results;
  Doubles tallies;

  BENCH_BODY void gather(std::size_t cell) {
    double sum = 0;
    for (std::size_t k = 0; k < 8; ++k) sum += heights[static_cast<std::size_t>(corners[8 * cell + k])];
    results[cell] = sum / 8;
  }
  BENCH_BODY void triad(std::size_t cell) { results[cell] = weights[cell] + 3 * heights[cell]; }
  BENCH_BODY void pressure(std::size_t cell) {
    const double volume = weights[cell];
    results[cell] = volume < 1 ? std::exp(-4 * volume) + heights[cell] / volume : std::sqrt(volume);
  }
  BENCH_BODY double& bin_of(std::size_t cell) { return tallies[static_cast<std::size_t>(bins[cell])]; }
};

// `keep(vector)` moves the values into one of the mesh's containers.
template <class Keep>
auto make_mesh(const Keep& keep) {
  const auto filled = [&](std::int64_t count, const auto& value_at) {
    std::vector<decltype(value_at(count))> values(static_cast<std::size_t>(count));
    for (std::int64_t i = 0; i < count; ++i) values[static_cast<std::size_t>(i)] = value_at(i);
    return keep(std::move(values));
  };
  return mesh<decltype(keep(std::vector<double>())), decltype(keep(std::vector<int>()))>{
      filled(8 * mesh_cells, [](std::int64_t i) { return corner_node(i / 8, i % 8); }),
      filled(mesh_cells, [](std::int64_t i) { return static_cast<int>((loop_noise(i) - 0.5) * tally_bins); }),
      filled(mesh_nodes, loop_noise),
      filled(mesh_cells, [](std::int64_t i) { return loop_noise(~i); }),
      filled(mesh_cells, loop_noise),
      filled(tally_bins, loop_noise)};
}

}  // namespace bench
