// ufunc's side of the for_each workloads. UFUNC_TARGET chooses the GPU or the CPU.
#include <ufunc/ufunc.hpp>

#include "loop_workloads.hpp"
#include "timing.hpp"

#include <atomic>

int main() {
  auto grid = bench::make_mesh([](const auto& values) { return ufunc::to(ufunc::automatic, values); });
  const auto report = [&](const char* workload, const auto& body) {
    bench::report_applied(
        workload, "ufunc", [&] { ufunc::for_each(bench::mesh_cells, body); }, ufunc::synchronize,
        [&] { return grid.results.to_vector(); });
  };
  report("for_each_gather", [&] UFUNC(std::size_t cell) { grid.gather(cell); });
  report("for_each_triad", [&] UFUNC(std::size_t cell) { grid.triad(cell); });
  report("for_each_pressure", [&] UFUNC(std::size_t cell) { grid.pressure(cell); });
  report("for_each_tally",
         [&] UFUNC(std::size_t cell) { std::atomic_ref(grid.bin_of(cell)) += grid.weights[cell]; });
}
