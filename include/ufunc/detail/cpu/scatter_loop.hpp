// `at` on the CPU. Rows are worked out a tile at a time; updates go one by one, since they may collide.
#pragma once

#include <ufunc/detail/cpu/map_loop.hpp>
#include <ufunc/detail/seams/backend.hpp>

namespace ufunc::detail {

class scatter_tiles {
 public:
  // Operands before `first_needed` are left alone.
  scatter_tiles(const job& task, int first_needed)
      : task_(task),
        first_needed_(static_cast<std::size_t>(first_needed)),
        count_(static_cast<std::size_t>(task.loops->operand_count)) {
    std::size_t element_bytes = sizeof(std::int64_t);
    for (std::size_t k = first_needed_; k < count_; ++k) element_bytes += form(k).local_bytes();
    tiles_ = make_tiling(*task.loops, static_cast<std::int64_t>(4096 / element_bytes + 1));
  }

  std::int64_t count() const { return tiles_.count; }

  // `use(cursor, locals, rows)` for each tile in the range; `locals[k]` is dense, for operand k.
  template <class Use>
  void visit(std::int64_t begin, std::int64_t end, const Use& use) const {
    const auto tile_size = static_cast<std::size_t>(tiles_.rows * tiles_.columns);
    std::array<std::size_t, max_operands + 2> offsets{};
    for (std::size_t k = first_needed_; k <= count_; ++k) {
      offsets[k + 1] = offsets[k] + scratch::padded(tile_size * (k < count_ ? form(k).local_bytes()
                                                                            : sizeof(std::int64_t)));
    }
    const scratch buffers(offsets[count_ + 1]);
    std::array<void*, max_operands + 1> locals{};
    for (std::size_t k = first_needed_; k <= count_; ++k) locals[k] = buffers.data() + offsets[k];
    void* const* const row_locals = locals.data() + task_.code->description->bodies[0].slot_count;
    tile_cursor cursor(*task_.loops, tiles_, begin);
    for (std::int64_t tile = begin; tile < end; ++tile, cursor.advance()) {
      for (std::size_t k = first_needed_; k < count_; ++k) {
        const operand& array = task_.loops->operands[k];
        gather(form(k), array, cursor.patch_of(array), cursor.rows(), cursor.columns(),
               static_cast<std::byte*>(locals[k]));
      }
      const std::int64_t size = cursor.rows() * cursor.columns();
      chosen_block(*task_.code, 1).run(task_.state, row_locals, size, nullptr);
      use(cursor, locals,
          std::span(static_cast<const std::int64_t*>(locals[count_]), static_cast<std::size_t>(size)));
    }
  }

 private:
  const slot& form(std::size_t k) const {
    return slot_of_operand(*task_.code->description, static_cast<int>(k));
  }

  const job& task_;
  std::size_t first_needed_;
  std::size_t count_;
  tiling tiles_;
};

inline void check_rows_on_cpu(const job& task, const shape& target) {
  const scatter_tiles tiles(task, task.code->description->bodies[0].slot_count);
  share_work({tiles.count(), 500, true}, [&](std::int64_t begin, std::int64_t end) {
    tiles.visit(begin, end, [&](const tile_cursor& /*cursor*/, const auto& /*locals*/, auto rows) {
      for (const std::int64_t row : rows) checked_index("at", row, 0, target);
    });
  });
}

inline void scatter_on_cpu(const job& task) {
  const body& update = task.code->description->bodies[0];
  const block_function run = chosen_block(*task.code).run;
  const auto slots = std::span(update.slots, static_cast<std::size_t>(update.slot_count));
  std::array<std::size_t, max_operands> local_bytes{};
  for (std::size_t k = 0; k < slots.size(); ++k) local_bytes[k] = slots[k].local_bytes();
  const scatter_tiles tiles(task, 1);
  tiles.visit(0, tiles.count(), [&](const tile_cursor& cursor, auto locals, auto rows) {
    const patch target = cursor.patch_of(task.loops->operands[0]);
    const std::int64_t* row = rows.data();
    for (std::int64_t i = 0; i < cursor.rows(); ++i) {
      for (std::int64_t j = 0, columns = cursor.columns(); j < columns; ++j, ++row) {
        locals[0] = target.data + i * target.row_stride_bytes + j * target.column_stride_bytes +
                    (*row < 0 ? *row + task.row_count : *row) * task.row_stride_bytes;
        run(task.state, locals.data(), 1, nullptr);
        for (std::size_t k = 1; k < slots.size(); ++k)
          locals[k] = static_cast<std::byte*>(locals[k]) + local_bytes[k];
      }
    }
  });
}

}  // namespace ufunc::detail
