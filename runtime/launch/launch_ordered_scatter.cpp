// Launches `at` in order. Rows and the indices' numbers are sorted as 32-bit words, so a larger call goes
// batch by batch of the indices, and band by band of the rows. The batches also bound the scratch memory.
#include "launch_sort.hpp"

#include <algorithm>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

class ordered_scatter_launcher {
 public:
  ordered_scatter_launcher(launch_queue& queue, const job& job, const launch_inputs& inputs)
      : queue_(queue), job_(job), inputs_(inputs) {
    // The axes of the indices come first, and are those on which the target stands still.
    detail::job by_index = job;
    while (by_index.kept_rank < job.loops->rank &&
           job.loops->operands[0].stride_bytes[static_cast<std::size_t>(by_index.kept_rank)] == 0)
      ++by_index.kept_rank;
    p_.space = fold_space_of(by_index, inputs);
    p_.row_stride_bytes = job.row_stride_bytes;
    p_.row_count = job.row_count;
    p_.reports_bad_rows = job.only_check || job.checks_rows;
    p_.columns = make_divider<kernels::u64>(columns());
    describe_operands(*job.code->description, *job.loops, p_.operands);
    batch_ = std::min(indices(), std::int64_t{1} << queue.tuning().ordered_batch_bits);
  }

  void check() {
    for (std::int64_t first = 0; first < indices(); first += batch_) find_rows(first, nullptr);
  }

  void update() {
    const std::int64_t band = std::min(job_.row_count, std::int64_t{1} << queue_.tuning().ordered_band_bits);
    const auto digits = static_cast<unsigned>(divide_up(std::bit_width(static_cast<std::uint64_t>(band)), 8));
    const auto sorter_for = [&](std::int64_t count) {
      return sort_launcher(queue_, *job_.in_order.helper,
                           {.length = count, .digits = digits, .keeps_items = true, .position_bytes = 4});
    };
    scratch_layout layout;
    layout.add(sorter_for(batch_).scratch_bytes());
    const std::size_t list_bytes = static_cast<std::size_t>(batch_) * sizeof(kernels::u32);
    const std::array lists_at{layout.add(list_bytes), layout.add(list_bytes), layout.add(list_bytes)};
    std::byte* const room = queue_.scratch(layout.bytes());
    const auto [rows, sorted_rows, numbers] =
        std::array{room + lists_at[0], room + lists_at[1], room + lists_at[2]};
    p_.band_rows = static_cast<kernels::u32>(band);
    for (std::int64_t first_row = 0; first_row < job_.row_count; first_row += band) {
      p_.first_row = static_cast<kernels::u64>(first_row);
      for (std::int64_t first = 0; first < indices(); first += batch_) {
        find_rows(first, rows);
        sorter_for(p_.index_count).run(rows, sorted_rows, numbers, room);
        apply(sorted_rows, numbers);
      }
    }
  }

 private:
  std::int64_t indices() const { return static_cast<std::int64_t>(p_.space.lines); }
  std::int64_t columns() const { return static_cast<std::int64_t>(p_.space.length); }

  void find_rows(std::int64_t first, std::byte* rows) {
    p_.first_index = static_cast<kernels::u64>(first);
    p_.index_count = static_cast<kernels::u32>(std::min(batch_, indices() - first));
    p_.rows = reinterpret_cast<kernels::u32*>(rows);
    p_.numbers = nullptr;
    launch(p_.index_count, 0);
  }

  void apply(std::byte* sorted_rows, const std::byte* numbers) {
    const site& description = *job_.code->description;
    const chain_work chain = update_chain_work(description, job_.code->gpu->operations);
    p_.rows = reinterpret_cast<kernels::u32*>(sorted_rows);
    p_.numbers = reinterpret_cast<const kernels::u32*>(numbers);
    // A warp would take the elements of a wider row one after another.
    p_.shares_long_runs = chain.together != 0 && columns() <= 8;
    // Only the threads at the start of a run have work. Where a warp's threads share their index, they can
    // pass over the others together.
    const std::int64_t run = p_.index_count / std::int64_t{p_.band_rows};
    p_.indices_a_thread =
        static_cast<kernels::u32>(p_.shares_long_runs ? 1 : std::clamp<std::int64_t>(run, 1, 16));
    launch(
        divide_up(p_.index_count, p_.indices_a_thread) * columns(),
        p_.shares_long_runs ? chain.together * kernels::block_threads * update_value_bytes(description) : 0);
  }

  void launch(std::int64_t threads, std::size_t shared_bytes) {
    launch_kernel(queue_, *job_.code->gpu, kernel_kind::ordered_scatter,
                  divide_up(threads, kernels::block_threads), shared_bytes, inputs_, p_);
  }

  launch_queue& queue_;
  const job& job_;
  const launch_inputs& inputs_;
  kernels::ordered_scatter_parameters<max_operands> p_{};
  std::int64_t batch_ = 0;
};

}  // namespace

void launch_ordered_scatter(launch_queue& queue, const job& job, const launch_inputs& inputs) {
  ordered_scatter_launcher launcher(queue, job, inputs);
  job.only_check ? launcher.check() : launcher.update();
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
