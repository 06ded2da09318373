// Launches a stable sort of dense lines, with the kernels of a site that sorts.
#pragma once

#include "arguments.hpp"

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

struct sort_request {
  std::int64_t lines = 1;
  std::int64_t length = 0;
  unsigned digits = 0;          // the low bytes of a key that may differ
  bool keeps_items = false;     // an argsort gives the sorted items too
  unsigned position_bytes = 8;  // in an argsort's result
};

class sort_launcher {
 public:
  sort_launcher(launch_queue& queue, const record& code, const sort_request& request);

  std::size_t scratch_bytes() const { return scratch_.bytes(); }

  // Of `sorted` and `positions`, one that was not asked for is null. The source is only read.
  void run(const std::byte* source, std::byte* sorted, std::byte* positions, std::byte* scratch) const;

 private:
  bool is_short() const { return request_.length <= kernels::most_block_items; }
  void sort_short_lines(kernels::short_sort_space p) const;
  void sort_long_lines(kernels::long_sort_space p) const;
  template <class Space>
  void launch(kernel_kind kind, std::int64_t blocks, std::size_t shared_bytes, Space& p,
              unsigned threads = kernels::block_threads) const;

  launch_queue& queue_;
  const record& code_;
  sort_request request_;
  std::size_t item_bytes_;
  sort_tile tile_;
  unsigned position_words_;
  scratch_layout scratch_;
  // Places in the scratch memory, which starts with the varying digits and the tickets.
  std::size_t counts_at_ = 0;
  std::size_t reports_at_ = 0;
  std::size_t zeroed_bytes_ = 0;
  std::array<std::size_t, 2> items_at_{};
  std::size_t positions_at_ = 0;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
