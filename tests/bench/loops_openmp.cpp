// The for_each workloads as OpenMP loops.
#include "loop_workloads.hpp"
#include "timing.hpp"

int main() {
  auto grid = bench::make_mesh([](auto values) { return values; });
  const auto report = [&](const char* workload, const auto& body) {
    const auto call = [&] {
#pragma omp parallel for
      for (std::size_t cell = 0; cell < bench::mesh_cells; ++cell) body(cell);
    };
    bench::report_applied(workload, "OpenMP", call, [] {}, [&] { return grid.results; });
  };
  report("for_each_gather", [&](std::size_t cell) { grid.gather(cell); });
  report("for_each_triad", [&](std::size_t cell) { grid.triad(cell); });
  report("for_each_pressure", [&](std::size_t cell) { grid.pressure(cell); });
  report("for_each_tally", [&](std::size_t cell) {
#pragma omp atomic
    grid.bin_of(cell) += grid.weights[cell];
  });
}
