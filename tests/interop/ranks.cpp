// Under mpirun: rank order, ranks with nothing, and a throw on one rank. Every rank must end with status 0.
#include <ufunc/mpi.hpp>

#include <cstdio>

namespace {

// Appends b's digits to a's.
UFUNC std::int64_t joined(std::int64_t a, std::int64_t b) {
  if (b < 0) throw std::domain_error("a negative digit");
  for (std::int64_t rest = b; rest > 0; rest /= 10) a *= 10;
  return a + b;
}

bool all_checks_pass(int rank, int ranks) {
  const ufunc::place own = ufunc::mpi::share_node();
  const bool has_share = ufunc::detail::thread_count() == std::max(1, ufunc::detail::usable_cores() / ranks);
  const auto join = ufunc::vectorize<joined>();
  const std::vector<std::int64_t> digits(rank == 2 ? 0 : 2, rank + 1);
  const bool is_in_order = ufunc::mpi::reduce(MPI_COMM_WORLD, join, ufunc::to(own, digits),
                                              ufunc::initial(9)) == (ranks == 2 ? 91122 : 9112244);
  const bool ran_there = rank == 2 || ufunc::last_run().place == own;
  bool heard_of_failure = false;
  try {
    ufunc::mpi::reduce(MPI_COMM_WORLD, join,
                       ufunc::to(own, std::vector<std::int64_t>{1, rank == 1 ? -1 : 1}));
  } catch (const std::domain_error&) {
    heard_of_failure = rank == 1;
  } catch (const ufunc::mpi::remote_error& failure) {
    heard_of_failure = failure.what() == std::string("rank 1 failed: a negative digit");
  }
  // Each rank's own sum is beyond the range of a half.
  const std::vector halves(4, static_cast<_Float16>(rank % 2 == 0 ? 32000 : -32000));
  const bool is_wide = static_cast<float>(ufunc::mpi::reduce(MPI_COMM_WORLD, ufunc::add, halves)) == 0;
  std::printf("rank %d on %s: share %d, order %d, place %d, failure %d, halves %d\n", rank,
              to_string(own).c_str(), has_share, is_in_order, ran_there, heard_of_failure, is_wide);
  return is_wide && has_share && is_in_order && ran_there && heard_of_failure;
}

}  // namespace

int main(int argc, char** argv) {
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const bool passed = all_checks_pass(rank, ranks);
  MPI_Finalize();
  return passed ? 0 : 1;
}
