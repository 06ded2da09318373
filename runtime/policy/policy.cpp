// See policy.hpp.
#include "policy.hpp"

#include <fmt/format.h>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

std::string policy_in_words(std::span<const int> architectures) {
  std::string text;
  const auto add_row = [&](const char* name, auto setting) {
    text += fmt::format("{:24}", name);
    for (const int architecture : architectures)
      text += fmt::format("{:>10.5g}", static_cast<double>(policy_for(architecture).*setting));
    text += '\n';
  };
  add_row("architecture", &policy::architecture);
  add_row("resident_threads", &policy::resident_threads);
  add_row("operations_a_second", &policy::operations_a_second);
  add_row("bus_bytes_a_second", &policy::bus_bytes_a_second);
  add_row("idle_shared_bytes", &policy::idle_shared_bytes);
  add_row("most_idle_demand", &policy::most_idle_demand);
  add_row("tile_rows", &policy::tile_rows);
  add_row("tile_columns", &policy::tile_columns);
  add_row("small_tile_rows", &policy::small_tile_rows);
  add_row("small_tile_columns", &policy::small_tile_columns);
  add_row("row_thread_bytes", &policy::row_thread_bytes);
  add_row("ordered_team", &policy::ordered_team);
  add_row("unordered_team", &policy::unordered_team);
  add_row("row_block", &policy::row_block);
  add_row("row_threads", &policy::row_threads);
  add_row("reread_bytes", &policy::reread_bytes);
  add_row("ordered_reread_team", &policy::ordered_reread_team);
  add_row("reduce_side_bits", &policy::reduce_side_bits);
  add_row("reduce_along_bits", &policy::reduce_along_bits);
  add_row("reduce_across_bits", &policy::reduce_across_bits);
  add_row("reduce_blocks", &policy::reduce_blocks);
  add_row("pairs_blocks", &policy::pairs_blocks);
  add_row("scan_side_bits", &policy::scan_side_bits);
  add_row("scan_chain_bits", &policy::scan_chain_bits);
  add_row("segment_warps", &policy::segment_warps);
  add_row("lone_chains", &policy::lone_chains);
  add_row("private_sum_bytes", &policy::private_sum_bytes);
  add_row("grouping_blocks", &policy::grouping_blocks);
  add_row("unwatched_updates", &policy::unwatched_updates);
  add_row("ordered_batch_bits", &policy::ordered_batch_bits);
  add_row("ordered_band_bits", &policy::ordered_band_bits);
  add_row("counted_line_items", &policy::counted_line_items);
  add_row("packed_line_items", &policy::packed_line_items);
  add_row("digit_count_blocks", &policy::digit_count_blocks);
  add_row("narrow_position_bits", &policy::narrow_position_bits);
  const auto add_rate = [&](const char* name, double cost_policy::* rate) {
    text += fmt::format("{:24}{:>10.5g}\n", name, cost_policy{}.*rate);
  };
  text += "\nfor every architecture\n";
  add_rate("cycles_a_second", &cost_policy::cycles_a_second);
  add_rate("thread_bytes_a_second", &cost_policy::thread_bytes_a_second);
  add_rate("host_bytes_a_second", &cost_policy::host_bytes_a_second);
  add_rate("wake_seconds", &cost_policy::wake_seconds);
  add_rate("staging_bytes_a_second", &cost_policy::staging_bytes_a_second);
  add_rate("call_seconds", &cost_policy::call_seconds);
  add_rate("start_seconds", &cost_policy::start_seconds);
  return text;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
