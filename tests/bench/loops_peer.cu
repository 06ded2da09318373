// The for_each workloads as hand-written kernels, with a thread for each cell.
#include "loop_workloads.hpp"
#include "timing.hpp"

namespace {

using device_mesh = bench::mesh<double*, int*>;
constexpr int threads = 256;

template <class Body>
__global__ void each_cell(device_mesh grid, std::size_t count, Body body) {
  const std::size_t cell = std::size_t{blockIdx.x} * threads + threadIdx.x;
  if (cell < count) body(grid, cell);
}

template <class Body>
void report(const char* workload, const device_mesh& grid, const Body& body) {
  const auto wait = [] {
    if (cudaDeviceSynchronize() != cudaSuccess) std::abort();
  };
  const auto call = [&] {
    each_cell<<<bench::mesh_cells / threads, threads>>>(grid, bench::mesh_cells, body);
  };
  bench::report_applied(workload, "CUDA", call, wait, [&] {
    std::vector<double> copy(bench::mesh_cells);
    cudaMemcpy(copy.data(), grid.results, copy.size() * sizeof(double), cudaMemcpyDefault);
    return copy;
  });
}

}  // namespace

int main() {
  const device_mesh grid = bench::make_mesh([](auto values) {
    auto* copy = values.data();
    cudaMalloc(&copy, values.size() * sizeof *copy);
    cudaMemcpy(copy, values.data(), values.size() * sizeof *copy, cudaMemcpyDefault);
    return copy;
  });
  report("for_each_gather", grid, [] __device__(device_mesh & own, std::size_t cell) { own.gather(cell); });
  report("for_each_triad", grid, [] __device__(device_mesh & own, std::size_t cell) { own.triad(cell); });
  report("for_each_pressure", grid,
         [] __device__(device_mesh & own, std::size_t cell) { own.pressure(cell); });
  report("for_each_tally", grid, [] __device__(device_mesh & own, std::size_t cell) {
    atomicAdd(&own.bin_of(cell), own.weights[cell]);
  });
}
