// See launch_sort.hpp.
#include "launch_sort.hpp"

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

sort_launcher::sort_launcher(launch_queue& queue, const record& code, const sort_request& request)
    : queue_(queue),
      code_(code),
      request_(request),
      item_bytes_(code.description->bodies[body_named::element].slots[0].item_bytes),
      tile_(sort_tile_of(*code.description)),
      position_words_(code.description->known == algebra::argsort && request.position_bytes == 8 &&
                              (request.length - 1) >> queue.tuning().narrow_position_bits != 0
                          ? 2
                          : 1) {
  if (is_short()) return;
  const bool gives_positions = code.description->known == algebra::argsort;
  const auto lines = static_cast<std::size_t>(request.lines);
  const std::size_t items = lines * static_cast<std::size_t>(request.length);
  constexpr std::size_t table_bytes = kernels::digit_values * sizeof(kernels::u64);
  scratch_.add((1 + item_bytes_) * sizeof(kernels::u32));
  counts_at_ = scratch_.add(lines * item_bytes_ * table_bytes);
  reports_at_ =
      scratch_.add(lines * static_cast<std::size_t>(divide_up(request.length, tile_.size())) * table_bytes);
  zeroed_bytes_ = scratch_.bytes();
  if (gives_positions && !request.keeps_items && request.digits > 2)
    items_at_[0] = scratch_.add(items * item_bytes_);
  if (request.digits > 1) items_at_[1] = scratch_.add(items * item_bytes_);
  if (gives_positions && request.digits > 1)
    positions_at_ = scratch_.add(items * position_words_ * sizeof(kernels::u32));
}

template <class Space>
void sort_launcher::launch(kernel_kind kind, std::int64_t blocks, std::size_t shared_bytes, Space& p,
                           unsigned threads) const {
  // A sort's body has no state, and reads nothing but its item.
  alignas(16) static constexpr std::array<std::byte, max_packet_parameter_bytes> no_state{};
  launch_kernel(queue_, *code_.gpu, kind, blocks, shared_bytes, {.state = no_state.data()}, p, threads);
}

void sort_launcher::run(const std::byte* source, std::byte* sorted, std::byte* positions,
                        std::byte* scratch) const {
  const auto as_words = [](std::byte* data) { return reinterpret_cast<kernels::u32*>(data); };
  const unsigned result_words = request_.position_bytes / sizeof(kernels::u32);
  if (is_short()) {
    return sort_short_lines({.source = as_kernel_pointer(source),
                             .sorted = as_kernel_pointer(sorted),
                             .positions = as_words(positions),
                             .result_words = result_words,
                             .block_items = 0,
                             .items = static_cast<kernels::u64>(request_.lines * request_.length),
                             .length = make_divider<kernels::u32>(request_.length)});
  }
  kernels::long_sort_space p{};
  p.source = as_kernel_pointer(source);
  p.items[0] = as_kernel_pointer(sorted != nullptr ? sorted : scratch + items_at_[0]);
  p.items[1] = as_kernel_pointer(scratch + items_at_[1]);
  p.positions[0] = as_words(positions);
  p.positions[1] = as_words(scratch + positions_at_);
  p.position_words = position_words_;
  p.result_words = result_words;
  p.keeps_items = request_.keeps_items;
  p.length = static_cast<kernels::u64>(request_.length);
  p.varying_digits = as_words(scratch);
  p.tickets = as_words(scratch) + 1;
  p.counts = reinterpret_cast<kernels::u64*>(scratch + counts_at_);
  p.reports = reinterpret_cast<kernels::u64*>(scratch + reports_at_);
  queue_.zero(scratch, zeroed_bytes_);
  sort_long_lines(p);
}

void sort_launcher::sort_short_lines(kernels::short_sort_space p) const {
  const policy& tuning = queue_.tuning();
  const bool is_counted = request_.length <= tuning.counted_line_items;
  std::int64_t block_lines =
      (is_counted ? kernels::counted_block_items : kernels::most_block_items) / request_.length;
  if (!is_counted) {
    // A line's number is one digit, and costs a pass.
    const std::int64_t most = request_.length <= tuning.packed_line_items ? kernels::digit_values : 1;
    block_lines = std::min({block_lines, most, divide_up(request_.lines, over_gpu(queue_, 2))});
  }
  p.block_items = static_cast<kernels::u32>(block_lines * request_.length);
  launch(is_counted ? kernel_kind::sort_by_counting : kernel_kind::sort_in_block,
         divide_up(request_.lines, block_lines),
         is_counted ? kernels::counted_block_items * item_bytes_ : kernels::block_sort_bytes, p);
}

void sort_launcher::sort_long_lines(kernels::long_sort_space p) const {
  constexpr std::int64_t least_part = 4096;
  constexpr std::int64_t most_part = 1 << 30;
  const std::int64_t parts = divide_up(over_gpu(queue_, queue_.tuning().digit_count_blocks), request_.lines);
  const std::int64_t part = std::min(divide_up(request_.length, parts * least_part) * least_part, most_part);
  p.part_items = static_cast<kernels::u32>(part);
  p.line_parts = static_cast<kernels::u32>(divide_up(request_.length, part));
  p.line_tiles = static_cast<kernels::u32>(divide_up(request_.length, tile_.size()));
  launch(kernel_kind::count_digits, request_.lines * p.line_parts,
         item_bytes_ * kernels::digit_values * sizeof(kernels::u32), p);
  for (p.digit = 0; p.digit < request_.digits; ++p.digit)
    launch(kernel_kind::move_by_digit, request_.lines * p.line_tiles, tile_.shared_bytes, p, tile_.threads);
}

void launch_sort(launch_queue& queue, const job& job) {
  const plan& loops = *job.loops;
  const site& description = *job.code->description;
  const sort_launcher launcher(queue, *job.code,
                               {.lines = loops.shape[0],
                                .length = loops.shape[1],
                                .digits = description.bodies[body_named::element].slots[0].item_bytes});
  std::byte* const result = loops.operands[1].data;
  const bool gives_positions = description.known == algebra::argsort;
  launcher.run(loops.operands[0].data, gives_positions ? nullptr : result, gives_positions ? result : nullptr,
               launcher.scratch_bytes() != 0 ? queue.scratch(launcher.scratch_bytes()) : nullptr);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
