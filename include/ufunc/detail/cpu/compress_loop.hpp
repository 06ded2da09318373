// `compress` on the CPU. One pass evaluates the mask into a bit for each position, and counts the bits of
// each chunk. A second gathers the value leaves of the marked positions, and evaluates them into their
// places.
#pragma once

#include <ufunc/detail/cpu/map_loop.hpp>
#include <ufunc/detail/layouts/allocate.hpp>

#include <vector>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// The locals of some of a plan's operands, for a stretch of its row-major positions.
class stretch_reader {
 public:
  // Each operand gets `buffers` arrays of `capacity` locals.
  stretch_reader(const job& job, std::size_t first, std::size_t end, std::int64_t capacity,
                 std::size_t buffers)
      : job_(job), capacity_(static_cast<std::size_t>(capacity)), room_(lay_out(first, end, buffers)) {}

  const slot& form(std::size_t k) const {
    return slot_of_operand(*job_.code->description, static_cast<int>(k));
  }
  std::byte* buffer(std::size_t k, std::size_t index) const {
    return room_.data() + offsets_[k] + index * buffer_bytes(k);
  }

  // In the operand's own memory if they are dense there, and otherwise in its first buffer.
  std::byte* read(std::size_t k, std::int64_t first, std::int64_t count) const {
    const plan& loops = *job_.loops;
    const operand& array = loops.operands[k];
    const auto last = static_cast<std::size_t>(loops.rank - 1);
    const std::int64_t width = loops.shape[last];
    for (std::int64_t done = 0; done < count;) {
      const std::int64_t next = first + done;
      const std::int64_t columns = smaller(count - done, width - next % width);
      const std::int64_t height = last > 0 && columns == width ? loops.shape[last - 1] : 1;
      const std::int64_t rows = smaller((count - done) / columns, height - next / width % height);
      const patch tile{address(array, next), rows > 1 ? array.stride_bytes[last - 1] : 0,
                       array.stride_bytes[last]};
      if (rows * columns == count && is_dense(form(k), array, tile, rows, columns)) return tile.data;
      gather(form(k), array, tile, rows, columns,
             buffer(k, 0) + static_cast<std::size_t>(done) * form(k).local_bytes());
      done += rows * columns;
    }
    return buffer(k, 0);
  }

 private:
  std::size_t buffer_bytes(std::size_t k) const { return scratch::padded(capacity_ * form(k).local_bytes()); }

  std::size_t lay_out(std::size_t first, std::size_t end, std::size_t buffers) {
    std::size_t bytes = 0;
    for (std::size_t k = first; k < end; ++k)
      offsets_[k] = std::exchange(bytes, bytes + buffers * buffer_bytes(k));
    return bytes;
  }

  std::byte* address(const operand& array, std::int64_t position) const {
    std::int64_t offset = 0;
    for (auto axis = static_cast<std::size_t>(job_.loops->rank - 1); axis > 0;
         position /= job_.loops->shape[axis--])
      offset += position % job_.loops->shape[axis] * array.stride_bytes[axis];
    return offset_by(array.data, offset + position * array.stride_bytes[0]);
  }

  const job& job_;
  std::size_t capacity_;
  std::array<std::size_t, max_operands> offsets_{};
  scratch room_;
};

class host_compressor {
 public:
  explicit host_compressor(const job& job)
      : job_(job),
        first_mask_(static_cast<std::size_t>(job.code->description->bodies[body_named::value].slot_count)),
        end_mask_(static_cast<std::size_t>(job.loops->operand_count)),
        size_(job.loops->size()),
        marks_(static_cast<std::size_t>(divide_up(size_, word_bits)) * sizeof(std::uint64_t)),
        places_(static_cast<std::size_t>(divide_up(size_, chunk)) + 1) {
    std::size_t bytes = 0;
    for (std::size_t k = 1; k < end_mask_; ++k)
      bytes += slot_of_operand(*job.code->description, static_cast<int>(k)).local_bytes();
    while (piece_ > word_bits && static_cast<std::size_t>(piece_) * bytes > 16384) piece_ /= 2;
  }

  // Returns the number of marked positions.
  std::int64_t mark() {
    share_chunks(body_named::mask, [&](std::int64_t first, std::int64_t stop) {
      const stretch_reader leaves(job_, first_mask_, end_mask_, smaller(piece_, size_), 1);
      for (std::int64_t at = first * chunk; at < smaller(stop * chunk, size_); at += piece_)
        places_[static_cast<std::size_t>(at / chunk) + 1] +=
            mark_piece(leaves, at, smaller(piece_, size_ - at));
    });
    for (std::size_t k = 1; k < places_.size(); ++k) places_[k] += places_[k - 1];
    return places_.back();
  }

  void pick(std::byte* result) const {
    const std::int64_t item_bytes = job_.code->description->bodies[body_named::value].slots[0].item_bytes;
    share_chunks(body_named::value, [&](std::int64_t first, std::int64_t stop) {
      const stretch_reader leaves(job_, 1, first_mask_, smaller(piece_, size_), 2);
      std::int64_t place = places_[static_cast<std::size_t>(first)];
      for (std::int64_t at = first * chunk; at < smaller(stop * chunk, size_); at += piece_)
        place += pick_piece(leaves, at, smaller(piece_, size_ - at), result + place * item_bytes);
    });
  }

 private:
  static constexpr std::int64_t word_bits = 64;
  static constexpr std::int64_t chunk = 8192;
  static constexpr std::int64_t longest_piece = 2048;

  std::uint64_t* marks_at(std::int64_t position) const {
    return reinterpret_cast<std::uint64_t*>(marks_.data) + position / word_bits;
  }

  template <class Range>
  void share_chunks(std::size_t body_index, const Range& range) const {
    const cpu_block& loop = chosen_cpu_block(*job_.code, body_index);
    const workload work{std::ssize(places_) - 1, (static_cast<double>(loop.cycles) + 1) * chunk,
                        loop.is_firm};
    share_work(work, range);
  }

  std::int64_t mark_piece(const stretch_reader& leaves, std::int64_t first, std::int64_t count) const {
    alignas(64) std::array<std::uint8_t, longest_piece + word_bits> is_kept;
    std::array<void*, max_operands> locals;
    for (std::size_t k = first_mask_; k < end_mask_; ++k)
      locals[k - first_mask_] = leaves.read(k, first, count);
    locals[end_mask_ - first_mask_] = is_kept.data();
    chosen_cpu_block(*job_.code, body_named::mask).run(job_.state, locals.data(), count, nullptr);
    std::memset(is_kept.data() + count, 0, word_bits);
    std::uint64_t marked = 0;
    for (std::int64_t at = 0; at < count; at += word_bits) {
      std::uint64_t word = 0;
      std::uint64_t sums = 0;
      // One product gathers the low bits of eight bytes in its top byte, and another adds them up there.
      UFUNC_DETAIL_UNROLL(8)
      for (std::int64_t bit = 0; bit < word_bits; bit += 8) {
        std::uint64_t eight = 0;
        std::memcpy(&eight, is_kept.data() + at + bit, sizeof eight);
        word |= eight * 0x0102040810204080U >> 56 << bit;
        sums += eight;
      }
      *marks_at(first + at) = word;
      marked += sums * 0x0101010101010101U >> 56;
    }
    return static_cast<std::int64_t>(marked);
  }

  // `Bytes` is the item's size, or 0 for one that only `bytes` knows.
  template <std::size_t Bytes>
  static void copy_marked(std::span<const std::uint64_t> marks, const std::byte* from, std::byte* to,
                          std::size_t bytes) {
    if constexpr (Bytes != 0) bytes = Bytes;
    for (const std::uint64_t word : marks) {
      for (std::uint64_t left = word; left != 0; left &= left - 1, to += bytes)
        std::memcpy(to, from + static_cast<std::size_t>(__builtin_ctzll(left)) * bytes, bytes);
      from = offset_by(from, word_bits * static_cast<std::int64_t>(bytes));
    }
  }

  static auto copier_for(std::size_t bytes) {
    switch (bytes) {
      case 1: return copy_marked<1>;
      case 2: return copy_marked<2>;
      case 4: return copy_marked<4>;
      case 8: return copy_marked<8>;
      case 16: return copy_marked<16>;
      default: return copy_marked<0>;
    }
  }

  std::int64_t pick_piece(const stretch_reader& leaves, std::int64_t first, std::int64_t count,
                          std::byte* result) const {
    const std::span<const std::uint64_t> marks(marks_at(first),
                                               static_cast<std::size_t>(divide_up(count, word_bits)));
    std::int64_t marked = 0;
    for (const std::uint64_t word : marks) marked += __builtin_popcountll(word);
    if (marked == 0) return 0;
    std::array<void*, max_operands> locals{result};
    for (std::size_t k = 1; k < first_mask_; ++k) {
      std::byte* const all = leaves.read(k, first, count);
      const std::size_t bytes = leaves.form(k).local_bytes();
      if (marked < count) copier_for(bytes)(marks, all, leaves.buffer(k, 1), bytes);
      locals[k] = marked < count ? leaves.buffer(k, 1) : all;
    }
    chosen_cpu_block(*job_.code).run(job_.state, locals.data(), marked, nullptr);
    return marked;
  }

  const job& job_;
  std::size_t first_mask_;
  std::size_t end_mask_;
  std::int64_t size_;
  std::int64_t piece_ = longest_piece;
  host_storage marks_;
  std::vector<std::int64_t>
      places_;  // of each chunk's first marked element in the result, and then their number
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
