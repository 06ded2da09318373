// Runs a map on the CPU. Dense operands go to the block where they lie; the others pass through buffers,
// so every layout gets the same vector code and the same bits.
#pragma once

#include <ufunc/detail/cpu/gather.hpp>
#include <ufunc/detail/cpu/stream_stores.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// The math functions find whole numbers by rounding, so in vectors they need the usual mode. Code built
// with -frounding-math keeps its strict form only in the trap block.
inline std::size_t chosen_cpu_block_index(const record& code) {
  const bool needs_care =
      are_traps_on() || (code.cpu_blocks[body_named::first][trap_block].has_math && !rounds_to_nearest());
  return needs_care ? trap_block : static_cast<std::size_t>(widest_isa());
}

inline const cpu_block& chosen_cpu_block(const record& code, std::size_t body_index = body_named::first) {
  return code.cpu_blocks[body_index][chosen_cpu_block_index(code)];
}

// What `count` elements of `element_bytes` cost, in portions of `portion_size` elements.
inline workload workload_of(const cpu_block& code, std::size_t element_bytes, std::int64_t count,
                            std::int64_t portion_size = 1) {
  const double cycles = static_cast<double>(code.cycles) + static_cast<double>(element_bytes) / 16;
  return {count, cycles * static_cast<double>(portion_size), code.is_firm};
}

// Every operand is a dense array of its locals, and nothing is masked.
inline void map_dense(const body& element, const cpu_block& code, const void* state, void* const* arrays,
                      std::int64_t count) {
  const auto slots = std::span(element.slots, static_cast<std::size_t>(element.slot_count));
  std::size_t element_bytes = 0;
  for (const slot& form : slots) element_bytes += form.local_bytes();
  const std::uint32_t streamed = slots_to_stream(slots, code, arrays, element_bytes, count);
  share_work(workload_of(code, element_bytes, count), [&](std::int64_t begin, std::int64_t end) {
    std::array<void*, max_operands> locals;
    for (std::size_t k = 0; k < slots.size(); ++k) {
      locals[k] =
          static_cast<std::byte*>(arrays[k]) + static_cast<std::size_t>(begin) * slots[k].local_bytes();
    }
    if (streamed != 0) return run_streaming(slots, code, state, locals, end - begin, streamed);
    code.run(state, locals.data(), end - begin, nullptr);
  });
}

// The block with the loop that suits the plan's spans in the place of `run`.
inline cpu_block block_for_spans(const body& element, cpu_block code, const plan& loops) {
  if (code.run_shared == nullptr && code.run_rows == nullptr) return code;
  bool are_shared = true;
  std::int64_t most_items = 0;
  for (std::size_t k = 0; k < static_cast<std::size_t>(loops.operand_count); ++k) {
    if (element.slots[k].kind != slot_kind::span) continue;
    const operand& array = loops.operands[k];
    for (std::size_t axis = 0; axis < static_cast<std::size_t>(loops.rank); ++axis)
      are_shared &= array.stride_bytes[axis] == 0 || loops.shape[axis] == 1;
    if (array.span_length > most_items) most_items = array.span_length;
    if (array.span_length * element.slots[k].item_bytes >= row_bytes_limit) code.run_rows = nullptr;
  }
  const bool has_rows = code.run_rows != nullptr && most_items >= code.least_row_items;
  // The two may group a sum differently, so the choice must not depend on the number of threads.
  const bool fills_lanes = loops.size() >= 256;
  if (are_shared && code.run_shared != nullptr && (fills_lanes || !has_rows)) {
    code.run = code.run_shared;
  } else if (has_rows) {
    code.run = code.run_rows;
  }
  return code;
}

class tiled_map {
 public:
  tiled_map(const body& element, const cpu_block& code, const void* state, const plan& loops)
      : slots_(element.slots, static_cast<std::size_t>(element.slot_count)),
        code_(block_for_spans(element, code, loops)),
        state_(state),
        loops_(loops),
        masked_(element.masked) {
    for (const slot& form : slots_) element_bytes_ += form.local_bytes();
    tiles_ = make_tiling(loops, tile_capacity());
    if (reads_other_planes()) cut_into_bands();
    streamed_ = transposed_results_to_stream();
    const auto tile_size = static_cast<std::size_t>(tiles_.rows * tiles_.columns);
    scratch_bytes_ = masked_ ? scratch::padded(tile_size) : 0;
    for (std::size_t k = 0; k < slots_.size(); ++k) {
      buffer_offsets_[k] = is_direct(k) && !is_streamed(k) ? direct : scratch_bytes_;
      has_direct_slots_ |= buffer_offsets_[k] == direct;
      if (buffer_offsets_[k] == direct) continue;
      scratch_bytes_ += scratch::padded(tile_size * slots_[k].local_bytes());
    }
  }

  void run() const {
    const workload work = workload_of(code_, element_bytes_, tiles_.count, tiles_.rows * tiles_.columns);
    share_work(work, [this](std::int64_t begin, std::int64_t end) {
      if (!goes_by_bands_) return run_tiles(begin, end);
      for (; begin < end; ++begin) {
        const std::int64_t tile = begin % loops_.shape[0] * tiles_.tile_counts[1] + begin / loops_.shape[0];
        run_tiles(tile, tile + 1);
      }
    });
  }

 private:
  static constexpr std::size_t direct = ~std::size_t{0};

  // A tile's locals should fit the first-level cache, and a costly function needs tiles enough to share.
  std::int64_t tile_capacity() const {
    auto capacity = static_cast<std::int64_t>(16384 / (element_bytes_ + 1));
    if (!code_.is_firm && thread_count() > 1) {
      // Two vectors, if that leaves work for half of the threads.
      const std::int64_t least =
          code_.run != code_.run_rows && loops_.size() >= std::int64_t{16} * thread_count() ? 32 : 1;
      const std::int64_t share = divide_up(loops_.size(), std::int64_t{8} * thread_count());
      capacity = smaller(capacity, share > least ? share : least);
    }
    if (capacity >= 64) return capacity / 64 * 64;
    return capacity >= 16 ? capacity / 16 * 16 : capacity + 1;
  }

  // As a 3-D stencil does: one operand is another, a plane further on.
  bool reads_other_planes() const {
    if (loops_.rank != 3 || masked_ || tiles_.rows > 1 || tiles_.whole_rows || !code_.is_firm) return false;
    bool has_any = false;
    for (std::size_t k = 0; k < slots_.size(); ++k) {
      if (!is_direct(k)) return false;
      const operand& array = loops_.operands[k];
      for (std::size_t other = 0; other < slots_.size() && array.stride_bytes[0] != 0; ++other)
        has_any |= loops_.operands[other].data == offset_by(array.data, array.stride_bytes[0]);
    }
    return has_any;
  }

  // A band of rows is then followed through the planes, so that it is still in the cache for the next ones.
  void cut_into_bands() {
    constexpr std::int64_t band_elements = 16384;
    goes_by_bands_ = true;
    tiles_.row_axis = 1;
    tiles_.columns = loops_.shape[2];
    tiles_.rows = smaller(loops_.shape[1], divide_up(band_elements, tiles_.columns));
    tiles_.tile_counts = {loops_.shape[0], divide_up(loops_.shape[1], tiles_.rows), 1};
    tiles_.count = loops_.shape[0] * tiles_.tile_counts[1];
  }

  bool is_direct(std::size_t k) const {
    const operand& array = loops_.operands[k];
    const auto local_bytes = static_cast<std::int64_t>(slots_[k].local_bytes());
    return is_local_in_place(slots_[k], array) &&
           array.stride_bytes[static_cast<std::size_t>(loops_.rank - 1)] == local_bytes &&
           (!tiles_.whole_rows || array.stride_bytes[tiles_.row_axis] == tiles_.columns * local_bytes);
  }

  // A transposed tile writes short runs, whose lines an ordinary store would have to wait for.
  std::uint32_t transposed_results_to_stream() const {
    if (masked_ || tiles_.rows == 1 || tiles_.whole_rows || goes_by_bands_) return 0;
    std::array<void*, max_operands> arrays{};
    std::uint32_t dense_rows = 0;
    for (std::size_t k = 0; k < slots_.size(); ++k) {
      arrays[k] = loops_.operands[k].data;
      if (is_direct(k)) dense_rows |= 1U << k;
    }
    return dense_rows & slots_to_stream(slots_, code_, arrays.data(), element_bytes_, loops_.size());
  }
  bool is_streamed(std::size_t k) const { return (streamed_ >> k & 1) != 0; }

  void run_tiles(std::int64_t begin, std::int64_t end) const {
    const scratch buffers(scratch_bytes_);
    bool* const stored = masked_ ? reinterpret_cast<bool*>(buffers.data()) : nullptr;
    std::array<gathered, max_operands> held{};
    std::array<patch, max_operands> sources;
    tile_cursor cursor(loops_, tiles_, begin);
    for (std::int64_t tile = begin; tile < end; ++tile, cursor.advance()) {
      const std::int64_t rows = cursor.rows();
      const std::int64_t columns = cursor.columns();
      for (std::size_t k = 0; k < slots_.size(); ++k) {
        sources[k] = cursor.patch_of(loops_.operands[k]);
        const gathered wanted{sources[k].data, rows, columns};
        const bool only_written = slots_[k].kind == slot_kind::memory && !slots_[k].is_read();
        if (buffer_offsets_[k] == direct || only_written || held[k] == wanted) continue;
        gather(slots_[k], loops_.operands[k], sources[k], rows, columns, buffers.data() + buffer_offsets_[k]);
        held[k] = wanted;
      }
      if (tiles_.whole_rows || !has_direct_slots_) {
        run_rows(sources, buffers, 1, rows * columns, stored);
      } else {
        run_rows(sources, buffers, rows, columns, stored);
      }
      for (std::size_t k = 0; k < slots_.size(); ++k) {
        if (buffer_offsets_[k] == direct || slots_[k].kind != slot_kind::memory || !slots_[k].is_written())
          continue;
        std::byte* const locals = buffers.data() + buffer_offsets_[k];
        if (is_streamed(k)) {
          stream_rows(locals, sources[k], rows, columns * sources[k].column_stride_bytes);
        } else {
          write_back(slots_[k], loops_.operands[k], sources[k], rows, columns, locals, stored);
        }
      }
    }
    if (streamed_ != 0) finish_streaming();
  }

  void run_rows(const std::array<patch, max_operands>& sources, const scratch& buffers, std::int64_t rows,
                std::int64_t columns, bool* stored) const {
    std::array<void*, max_operands> locals;
    for (std::int64_t row = 0; row < rows; ++row) {
      const auto before = static_cast<std::size_t>(row * columns);
      for (std::size_t k = 0; k < slots_.size(); ++k) {
        locals[k] = buffer_offsets_[k] == direct
                        ? sources[k].data + row * sources[k].row_stride_bytes
                        : buffers.data() + buffer_offsets_[k] + before * slots_[k].local_bytes();
      }
      code_.run(state_, locals.data(), columns, masked_ ? stored + before : nullptr);
    }
  }

  std::span<const slot> slots_;
  cpu_block code_;
  const void* state_;
  const plan& loops_;
  bool masked_;
  bool goes_by_bands_ = false;
  bool has_direct_slots_ = false;
  std::uint32_t streamed_ = 0;  // a bit for each slot
  std::size_t element_bytes_ = 0;
  tiling tiles_;
  std::array<std::size_t, max_operands> buffer_offsets_{};
  std::size_t scratch_bytes_ = 0;
};

inline void map_body_on_cpu(const record& code, std::size_t body_index, const void* state,
                            const plan& loops) {
  const body& element = code.description->bodies[body_index];
  std::array<void*, max_operands> arrays{};
  bool dense = loops.rank == 1 && !element.masked;
  for (std::size_t k = 0; dense && k < static_cast<std::size_t>(loops.operand_count); ++k) {
    const operand& array = loops.operands[k];
    arrays[k] = array.data;
    dense = is_local_in_place(element.slots[k], array) &&
            array.stride_bytes[0] == static_cast<std::int64_t>(element.slots[k].local_bytes());
  }
  if (dense)
    return map_dense(element, chosen_cpu_block(code, body_index), state, arrays.data(), loops.shape[0]);
  tiled_map(element, chosen_cpu_block(code, body_index), state, loops).run();
}

// Each item of each core becomes an operand.
inline plan planar_plan(const body& element, const plan& loops) {
  plan items = loops;
  items.operand_count = 0;
  for (std::size_t k = 0; k < static_cast<std::size_t>(loops.operand_count); ++k) {
    const slot& form = element.slots[k];
    for (std::size_t item = 0; item < form.core_items(); ++item) {
      operand& added = items.operands[static_cast<std::size_t>(items.operand_count++)] = loops.operands[k];
      for (std::size_t axis = form.core_rank, rest = item; axis-- > 0; rest /= form.core_shape[axis]) {
        added.data += static_cast<std::int64_t>(rest % form.core_shape[axis]) * added.core_stride_bytes[axis];
      }
    }
  }
  return items;
}

// Every operand is on the host.
inline void map_on_cpu(const record& code, const void* state, const plan& loops) {
  const body& element = code.description->bodies[body_named::element];
  for (int k = 0; code.description->body_count > 1 && k < loops.operand_count; ++k) {
    if (element.slots[k].core_rank == 0 ||
        is_local_in_place(element.slots[k], loops.operands[static_cast<std::size_t>(k)]))
      continue;
    return map_body_on_cpu(code, body_named::planar, state, planar_plan(element, loops));
  }
  map_body_on_cpu(code, body_named::element, state, loops);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
