// The flux example across ranks: each updates its share of the points, and all learn the total energy flux.
// Run it with mpirun; ranks with and without a GPU may mix.
#include "../flux.hpp"

#include <ufunc/mpi.hpp>

#include <cstdio>

// Whole numbers, so that the total does not depend on how the points are shared out.
auto energy_of(mesh_part& mesh) {
  ufunc::vectorize<navier_stokes_flux>()(mesh.u(), mesh.smats(), mesh.f());
  return ufunc::vectorize([] UFUNC(double flux) { return std::llround(1e6 * flux); })
      .lazy(mesh.f().select(2, 4));
}

int main(int argc, char** argv) {
  constexpr std::int64_t points = 200'003;
  int rank = 0;
  int ranks = 1;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const ufunc::place own = ufunc::mpi::share_node();

  const std::int64_t first = points * rank / ranks;
  mesh_part mesh(first, points * (rank + 1) / ranks - first, own);
  const std::int64_t total = ufunc::mpi::reduce(MPI_COMM_WORLD, ufunc::add, energy_of(mesh));
  std::printf("rank %d of %d, on %s: the total is %ld\n", rank, ranks,
              to_string(ufunc::last_run().place).c_str(), total);
  MPI_Finalize();

  mesh_part whole(0, points, own);
  return total == ufunc::add.reduce(energy_of(whole)) ? 0 : 1;
}
