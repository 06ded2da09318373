// Walks the updates of `at` in tiles, with their rows worked out and their values in dense arrays.
#pragma once

#include <ufunc/detail/cpu/map_loop.hpp>
#include <ufunc/detail/seams/backend.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

struct update_tile {
  patch target;  // of row 0
  std::int64_t height;
  std::int64_t width;
  const std::int64_t* rows;
  void* const* values;  // for each value leaf
};

class scatter_tiles {
 public:
  scatter_tiles(const job& job, bool needs_values)
      : job_(job),
        first_index_(static_cast<std::size_t>(job.code->description->bodies[body_named::update].slot_count)),
        first_needed_(needs_values ? 1 : first_index_),
        count_(static_cast<std::size_t>(job.loops->operand_count)) {
    std::size_t element_bytes = sizeof(std::int64_t);
    for (std::size_t k = first_needed_; k < count_; ++k) element_bytes += form(k).local_bytes();
    const auto capacity = static_cast<std::int64_t>(4096 / element_bytes);
    tiles_ = make_tiling(*job.loops, capacity >= 32 ? capacity / 32 * 32 : capacity + 1, bool{job.in_order});
  }

  std::int64_t count() const { return tiles_.count; }
  std::int64_t tile_size() const { return tiles_.rows * tiles_.columns; }

  // `use(update_tile)` for each tile in the range.
  template <class Use>
  void visit(std::int64_t begin, std::int64_t end, const Use& use) const {
    std::array<std::size_t, max_operands + 2> offsets{};
    for (std::size_t k = first_needed_; k <= count_; ++k) {
      const std::size_t bytes = k < count_ ? form(k).local_bytes() : sizeof(std::int64_t);
      offsets[k + 1] = offsets[k] + scratch::padded(static_cast<std::size_t>(tile_size()) * bytes);
    }
    const scratch buffers(offsets[count_ + 1]);
    std::array<void*, max_operands + 1> locals{};
    std::array<gathered, max_operands> held{};
    locals[count_] = buffers.data() + offsets[count_];
    const cpu_block_function find_rows = chosen_cpu_block(*job_.code, body_named::row).run;
    tile_cursor cursor(*job_.loops, tiles_, begin);
    for (std::int64_t tile = begin; tile < end; ++tile, cursor.advance()) {
      const std::int64_t height = cursor.rows();
      const std::int64_t width = cursor.columns();
      for (std::size_t k = first_needed_; k < count_; ++k) {
        const operand& array = job_.loops->operands[k];
        const patch source = cursor.patch_of(array);
        const bool is_direct = is_dense(form(k), array, source, height, width);
        locals[k] = is_direct ? source.data : buffers.data() + offsets[k];
        const gathered wanted{source.data, height, width};
        if (!is_direct && std::exchange(held[k], wanted) != wanted)
          gather(form(k), array, source, height, width, buffers.data() + offsets[k]);
      }
      find_rows(job_.state, locals.data() + first_index_, height * width, nullptr);
      use(update_tile{cursor.patch_of(job_.loops->operands[0]), height, width,
                      static_cast<const std::int64_t*>(locals[count_]), locals.data() + 1});
    }
  }

 private:
  const slot& form(std::size_t k) const {
    return slot_of_operand(*job_.code->description, static_cast<int>(k));
  }

  const job& job_;
  std::size_t first_index_;
  std::size_t first_needed_;
  std::size_t count_;
  tiling tiles_;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
