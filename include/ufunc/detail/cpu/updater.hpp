// Applies updates of `at` in their order, on the calling thread.
#pragma once

#include <ufunc/detail/cpu/scatter_tiles.hpp>
#include <ufunc/detail/seams/batches.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

class updater {
 public:
  explicit updater(const job& job)
      : job_(job), batch_(chosen_cpu_block(*job.code, batch_body(family::scatter)).run) {}

  std::span<const slot> leaves() const {
    const body& update = job_.code->description->bodies[body_named::update];
    return {update.slots + 1, static_cast<std::size_t>(update.slot_count - 1)};
  }
  bool has_batches() const { return batch_ != nullptr; }

  void apply(update_batch updates, std::byte* target) const {
    span_local bytes{target, 0};
    if (has_batches()) return batch_(job_.state, std::array<void*, 2>{&updates, &bytes}.data(), 1, nullptr);
    const cpu_block_function run = chosen_cpu_block(*job_.code).run;
    std::array<void*, max_operands> locals{};
    for (std::int64_t i = 0; i < updates.count; ++i) {
      const std::int64_t row = updates.rows[i] < 0 ? updates.rows[i] + updates.row_count : updates.rows[i];
      locals[0] = target + (row * updates.row_stride_bytes + i * updates.step_bytes);
      skip_values(updates.values, i, locals.data() + 1);
      run(job_.state, locals.data(), 1, nullptr);
    }
  }

  void apply(const update_tile& tile) const {
    std::array<void*, max_operands> values;
    for (std::int64_t i = 0; i < tile.height; ++i) {
      skip_values(tile.values, i * tile.width, values.data());
      apply({tile.rows + i * tile.width, values.data(), tile.width, job_.row_count, job_.row_stride_bytes,
             tile.target.column_stride_bytes},
            tile.target.data + i * tile.target.row_stride_bytes);
    }
  }

  void skip_values(void* const* from, std::int64_t count, void** to) const {
    for (std::size_t k = 0; k < leaves().size(); ++k)
      to[k] = static_cast<std::byte*>(from[k]) + static_cast<std::size_t>(count) * leaves()[k].local_bytes();
  }

 private:
  const job& job_;
  cpu_block_function batch_;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
