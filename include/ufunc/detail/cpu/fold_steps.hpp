// What every fold on the CPU is made of: a fold's blocks, applied to runs of the plan's elements.
#pragma once

#include <ufunc/detail/cpu/fold_geometry.hpp>

#include <memory>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// One thread's buffers. Values are accumulators, in dense arrays.
class fold_steps {
 public:
  // `spare_values` is the room that the caller wants for itself.
  fold_steps(const fold_geometry& fold, std::int64_t spare_values)
      : fold_(fold), room_(lay_out(spare_values)), spare_(room_.data() + offsets_[fold.leaves.size() + 2]) {
    std::memset(present(), 1, run_size());
  }

  std::byte* spare(std::int64_t index = 0) const { return at(spare_, index); }
  std::byte* at(std::byte* values, std::int64_t index) const {
    return values + static_cast<std::size_t>(index) * fold_.value_bytes;
  }
  void copy(const std::byte* from, std::byte* to, std::int64_t count = 1) const {
    std::memcpy(to, from, static_cast<std::size_t>(count) * fold_.value_bytes);
  }

  // `count` positions of one line.
  void evaluate_along(std::int64_t line, std::int64_t position, std::int64_t count, std::byte* values) const {
    const std::int64_t row = fold_.loops.shape[fold_.last];
    const bool has_rows = fold_.last > fold_.kept_rank;
    for (std::int64_t done = 0; done < count;) {
      const std::int64_t next = position + done;
      const std::int64_t columns = has_rows ? smaller(count - done, row - next % row) : count;
      std::int64_t rows = 1;
      if (has_rows && columns == row && row < 64) {
        const std::int64_t height = fold_.loops.shape[fold_.last - 1];
        rows = smaller((count - done) / row, height - next / row % height);
      }
      evaluate(line, next, fold_.last, rows, columns, at(values, done));
      done += rows * columns;
    }
  }

  // One position of a group of lines.
  void evaluate_across(fold_geometry::line_range lines, std::int64_t position, std::byte* values) const {
    evaluate(lines.first, position, fold_.kept_rank - 1, 1, lines.count, values);
  }

  // The fold of each whole strip of a group of lines from `begin` on. `next()` says where to put one, and
  // `push()` takes it. Returns the position after the last.
  template <class Stack>
  std::int64_t fold_strips(fold_geometry::line_range lines, std::int64_t begin, std::int64_t end,
                           Stack& stack) const {
    constexpr auto positions = static_cast<std::int64_t>(strip_positions);
    const std::size_t leaf_count = fold_.leaves.size();
    const auto count = static_cast<std::size_t>(lines.count);
    std::size_t bytes = count * sizeof(span_local);
    for (const slot& leaf : fold_.leaves) bytes += strip_bytes(leaf);
    const scratch room(bytes);
    std::byte* const strip = room.data() + count * sizeof(span_local);
    std::memset(room.data(), 0, bytes);
    std::uninitialized_fill_n(reinterpret_cast<span_local*>(room.data()), count, span_local{strip, 0});

    std::array<void*, max_operands> locals;
    std::array<std::byte*, max_operands> starts;
    for (std::size_t k = 0; k < leaf_count; ++k) {
      const operand& array = fold_.loops.operands[k];
      std::byte* const own = room_.data() + offsets_[k];
      starts[k] = address(array, lines.first, 0);
      locals[k] = own;
      held_[k] = {};
      if (fold_.moves_along(k)) {
        std::memset(own, 0, count * fold_.leaves[k].local_bytes());
      } else {
        gather(fold_.leaves[k], array, {starts[k], 0, array.stride_bytes[fold_.kept_rank - 1]}, 1,
               lines.count, own);
      }
    }
    locals[leaf_count] = room.data();
    for (; begin + positions <= end; begin += positions, stack.push()) {
      std::byte* place = strip;
      for (std::size_t k = 0; k < leaf_count; place += strip_bytes(fold_.leaves[k++])) {
        const operand& array = fold_.loops.operands[k];
        const std::int64_t stride = array.stride_bytes[fold_.last];
        if (stride != 0)
          gather(fold_.leaves[k], array, {offset_by(starts[k], begin * stride), 0, stride}, 1, positions,
                 place);
      }
      locals[leaf_count + 1] = stack.next();
      run(batch_body(family::reduce), locals.data(), lines.count);
    }
    return begin;
  }

  // Returns false if the batch cannot take these positions.
  bool try_locate_extreme(std::int64_t line, std::int64_t position, std::int64_t count,
                          std::byte* result) const {
    const operand& numbers = fold_.loops.operands[0];
    const operand& positions = fold_.loops.operands[1];
    const std::int64_t row = fold_.loops.shape[fold_.last];
    if (!fold_.has_extreme_batch() || fold_.batch().run == nullptr || fold_.last < fold_.kept_rank ||
        position % row + count > row || numbers.stride_bytes[fold_.last] != fold_.leaves[0].item_bytes ||
        positions.stride_bytes[fold_.last] != 1)
      return false;
    span_local items{address(numbers, line, position), static_cast<std::size_t>(count)};
    auto first = reinterpret_cast<std::int64_t>(address(positions, line, position));
    run(batch_body(family::reduce), std::array<void*, 3>{&items, &first, result}.data(), 1);
    return true;
  }

  void fold_segments(segment_batch segments, std::byte* results) const {
    span_local folds{results, static_cast<std::size_t>(segments.count)};
    run(batch_body(family::segments), std::array<void*, 2>{&segments, &folds}.data(), 1);
  }

  // The operand's own memory, if that holds `count` values as they are, on the lines' axis or the positions'.
  std::byte* values_in_place(std::int64_t line, std::int64_t position, std::int64_t count) const {
    const std::size_t axis = fold_.width > 1 ? fold_.kept_rank - 1 : fold_.last;
    const operand& array = fold_.loops.operands[0];
    if (fold_.job.code->description->known != algebra::plain_elements ||
        array.stride_bytes[axis] != static_cast<std::int64_t>(fold_.value_bytes))
      return nullptr;
    const bool leaves_row = fold_.width == 1 && axis > fold_.kept_rank &&
                            position % fold_.loops.shape[axis] + count > fold_.loops.shape[axis];
    return leaves_row ? nullptr : address(array, line, position);
  }

  void combine(std::byte* left, std::byte* right, std::byte* result, std::int64_t count) const {
    run(body_named::combine, std::array<void*, 3>{left, right, result}.data(), count);
  }
  void combine_pairs(std::byte* values, std::byte* result, std::int64_t pairs) const {
    run(body_named::combine_pair, std::array<void*, 2>{values, result}.data(), pairs);
  }
  void scan_in_place(std::byte* values, std::int64_t count) const {
    span_local items{values, static_cast<std::size_t>(count)};
    run(body_named::running_fold, std::array<void*, 1>{&items}.data(), 1);
  }

  // Which of the next results fold anything; all do, unless the caller says otherwise.
  bool* present() const { return reinterpret_cast<bool*>(room_.data() + offsets_[fold_.leaves.size() + 1]); }

  // Writes `count` results, from that line and position onwards on `axis`.
  void finish(std::byte* values, std::int64_t line, std::int64_t position, std::size_t axis,
              std::int64_t count) const {
    const operand& array = fold_.loops.operands[fold_.leaves.size()];
    const patch target{address(array, line, position), 0, array.stride_bytes[axis]};
    const bool is_direct = is_dense(fold_.output, array, target, 1, count);
    std::byte* const results = is_direct ? target.data : room_.data() + offsets_[fold_.leaves.size()];
    run(body_named::finish, std::array<void*, 3>{values, present(), results}.data(), count);
    if (!is_direct) write_back(fold_.output, array, target, 1, count, results, nullptr);
  }

 private:
  std::size_t run_size() const {
    const std::int64_t most =
        fold_.length > fold_.job.segments.count ? fold_.length : fold_.job.segments.count;
    return static_cast<std::size_t>(fold_.width > 1 ? fold_.width : smaller(fold_.capacity, most));
  }

  std::size_t lay_out(std::int64_t spare_values) {
    const std::size_t count = fold_.leaves.size();
    offsets_[0] = 0;
    for (std::size_t k = 0; k < count + 2; ++k) {
      const std::size_t bytes =
          k == count + 1 ? 1 : (k < count ? fold_.leaves[k] : fold_.output).local_bytes();
      offsets_[k + 1] = offsets_[k] + scratch::padded(run_size() * bytes);
    }
    return offsets_[count + 2] + static_cast<std::size_t>(spare_values) * fold_.value_bytes;
  }

  void run(std::size_t body_index, void* const* locals, std::int64_t count) const {
    fold_.job.code->cpu_blocks[body_index][block_index_].run(fold_.job.state, locals, count, nullptr);
  }

  std::byte* address(const operand& array, std::int64_t line, std::int64_t position) const {
    std::int64_t offset = 0;
    for (std::size_t axis = fold_.last + 1; axis-- > 0;) {
      std::int64_t& index = axis < fold_.kept_rank ? line : position;
      const bool is_outermost = axis == 0 || axis == fold_.kept_rank;
      offset += (is_outermost ? index : index % fold_.loops.shape[axis]) * array.stride_bytes[axis];
      if (!is_outermost) index /= fold_.loops.shape[axis];
    }
    return offset_by(array.data, offset);
  }

  void evaluate(std::int64_t line, std::int64_t position, std::size_t axis, std::int64_t rows,
                std::int64_t columns, std::byte* values) const {
    std::array<void*, max_operands> locals;
    for (std::size_t k = 0; k < fold_.leaves.size(); ++k) {
      const operand& array = fold_.loops.operands[k];
      const patch tile{address(array, line, position), rows > 1 ? array.stride_bytes[axis - 1] : 0,
                       array.stride_bytes[axis]};
      const bool is_direct = is_dense(fold_.leaves[k], array, tile, rows, columns);
      locals[k] = is_direct ? tile.data : room_.data() + offsets_[k];
      const gathered wanted{tile.data, rows, columns};
      if (!is_direct && std::exchange(held_[k], wanted) != wanted)
        gather(fold_.leaves[k], array, tile, rows, columns, room_.data() + offsets_[k]);
    }
    locals[fold_.leaves.size()] = values;
    run(body_named::element, locals.data(), rows * columns);
  }

  const fold_geometry& fold_;
  std::size_t block_index_ = chosen_cpu_block_index(*fold_.job.code);
  std::array<std::size_t, max_operands + 3> offsets_;
  mutable std::array<gathered, max_operands> held_{};
  scratch room_;
  std::byte* spare_;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
