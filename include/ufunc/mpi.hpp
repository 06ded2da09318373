// ufunc under MPI: sharing a node's GPUs and cores among its ranks, and reducing across ranks.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/ufunc.hpp>

#include <mpi.h>

#include <algorithm>
#include <exception>

namespace ufunc::inline UFUNC_DETAIL_ABI::mpi {

// What the other ranks get when one throws inside a collective call. That one gets its own exception.
class [[gnu::visibility("default")]] remote_error : public error {
 public:
  remote_error(int failed_rank, const std::string& what)
      : error("rank " + std::to_string(failed_rank) + " failed: " + what), rank_(failed_rank) {}
  int rank() const noexcept { return rank_; }

 private:
  int rank_;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::mpi

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

inline void check_mpi(int result, const char* call) {
  if (result != MPI_SUCCESS) fail<error>("ufunc: ", call, " failed with MPI error ", result);
}

struct rank_in_group {
  explicit rank_in_group(MPI_Comm ranks) {
    check_mpi(MPI_Comm_rank(ranks, &rank), "MPI_Comm_rank");
    check_mpi(MPI_Comm_size(ranks, &size), "MPI_Comm_size");
  }
  int rank = 0;
  int size = 1;
};

// Runs `step` on every rank, and then has them all throw if any did.
template <class Step>
void fail_together(MPI_Comm ranks, const Step& step) {
  const rank_in_group own(ranks);
  std::exception_ptr thrown;
  std::array<char, 512> what{"an exception that is no std::exception"};
  try {
    step();
  } catch (const std::exception& failure) {
    thrown = std::current_exception();
    std::snprintf(what.data(), what.size(), "%s", failure.what());
  } catch (...) {
    thrown = std::current_exception();
  }
  int first = thrown ? own.rank : own.size;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, ranks), "MPI_Allreduce");
  if (first == own.size) return;
  check_mpi(MPI_Bcast(what.data(), what.size(), MPI_CHAR, first, ranks), "MPI_Bcast");
  if (thrown) std::rethrow_exception(thrown);
  throw mpi::remote_error(first, what.data());
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail

namespace ufunc::inline UFUNC_DETAIL_ABI::mpi {

// Collective. Gives this rank one of its node's GPUs, by its rank on the node, as the one that `gpu` and
// `automatic` mean and as this thread's current device; and, unless UFUNC_THREADS is set, its share of the
// cores that it may use. Returns that GPU, or `cpu` for a rank that has none.
inline place share_node(MPI_Comm ranks = MPI_COMM_WORLD) {
  MPI_Comm node = MPI_COMM_NULL;
  detail::check_mpi(MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node),
                    "MPI_Comm_split_type");
  const detail::rank_in_group own(node);
  detail::backend* const runtime = detail::settings().target.is_cpu() ? nullptr : detail::gpu_backend();
  struct holdings {
    cpu_set_t cores;
    int device;
  };
  holdings held{{}, runtime != nullptr ? runtime->current_device() : detail::on_host};
  detail::process_affinity(held.cores);
  std::vector<holdings> all(static_cast<std::size_t>(own.size));
  detail::check_mpi(MPI_Allgather(&held, sizeof held, MPI_BYTE, all.data(), sizeof held, MPI_BYTE, node),
                    "MPI_Allgather");
  MPI_Comm_free(&node);
  int sharers = 0;
  // Any call of cudart makes GPU 0 current, so only another shows that the program has shared them out
  // itself.
  bool have_ranks_chosen = false;
  for (holdings& other : all) {
    CPU_AND(&other.cores, &other.cores, &held.cores);
    sharers += CPU_COUNT(&other.cores) > 0 ? 1 : 0;
    have_ranks_chosen |= other.device > 0;
  }
  if (detail::threads_from_environment() == 0)
    detail::set_thread_count(std::max(1, detail::usable_cores() / std::max(1, sharers)));

  const int device =
      runtime != nullptr ? runtime->claim_device(own.rank, !have_ranks_chosen) : detail::on_host;
  return device == detail::on_host ? cpu : gpu(device);
}

inline namespace UFUNC_DETAIL_MODE {

// Collective. Folds every rank's elements, rank 0's first, and gives all ranks the result. A rank may have
// none. The options are `on` and `stream`, for the rank's own part, and `initial`, which comes first of all.
template <class Ufunc, class Operand, class... Options>
auto reduce(MPI_Comm ranks, const Ufunc& function, Operand&& operand, Options&&... options) {
  using namespace detail;
  static_cast<void>(
      mistake_in<checked_options<(option::on | option::stream | option::initial), Options...>>());
  using value = decltype(function.reduce(operand));
  const call_settings settings = read_options(options...);
  struct part {
    room_for<value> folded;
    bool is_present = false;
  };
  part own;
  fail_together(ranks, [&] {
    own.is_present = element_count(outline_of(operand).extents) > 0;
    if (own.is_present)
      ::new (own.folded.bytes)
          value(function.reduce(operand, on(settings.where), stream_option{settings.stream}));
  });
  std::vector<part> parts(static_cast<std::size_t>(rank_in_group(ranks).size));
  check_mpi(MPI_Allgather(&own, sizeof own, MPI_BYTE, parts.data(), sizeof own, MPI_BYTE, ranks),
            "MPI_Allgather");
  std::vector<value> present;
  for (const part& next : parts) {
    if (next.is_present) present.push_back(next.folded.value());
  }
  // One rank decides, since machines may differ in the last bit of their math.
  const run_record own_run = last_run_record;
  fail_together(ranks, [&] {
    if (rank_in_group(ranks).rank != 0) return;
    if constexpr (has_option<option::initial, Options...>) {
      ::new (own.folded.bytes)
          value(function.reduce(present, on(cpu), find_option<option::initial>(options...)));
    } else {
      ::new (own.folded.bytes) value(function.reduce(present, on(cpu)));
    }
  });
  last_run_record = own_run;
  check_mpi(MPI_Bcast(own.folded.bytes, sizeof(value), MPI_BYTE, 0, ranks), "MPI_Bcast");
  return value(own.folded.value());
}

// The ranks' parts stay in float too.
template <class Function, class Operand, class... Options>
  requires detail::folds_in_float<Function, detail::item_of<Operand>>
auto reduce(MPI_Comm ranks, const vectorized<Function>& function, Operand&& operand, Options&&... options) {
  return static_cast<detail::item_of<Operand>>(
      reduce(ranks, function, cast<float>.lazy(operand), options...));
}

}  // namespace UFUNC_DETAIL_MODE
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::mpi
