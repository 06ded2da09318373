// Threads share an `at` in rounds. Each first sorts a slice of the updates by the part of the target that
// they fall in, and then takes one part and applies its updates from every slice. So an element gets its
// updates in the same order for any number of threads, and no two threads write one cache line.
#pragma once

#include <ufunc/detail/cpu/updater.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Taking the parts in turn would crowd each one into a few sets of its core's cache.
constexpr std::size_t part_of(std::uint64_t stretch, std::size_t parts) {
  return std::uint64_t{static_cast<std::uint32_t>(stretch) * 0x9e3779b9U} * parts >> 32;
}

class shared_scatter {
 public:
  static constexpr std::size_t most_parts = 64;

  // The target, which spans `target_bytes`, is dealt out in stretches of `1 << stretch_bits` bytes.
  shared_scatter(const job& job, const scatter_tiles& tiles, int threads, std::int64_t target_bytes,
                 unsigned stretch_bits)
      : job_(job),
        tiles_(tiles),
        updates_(job),
        slices_(threads),
        parts_(static_cast<std::size_t>(threads)),
        stretch_bits_(stretch_bits),
        offset_bytes_(target_bytes >> 31 == 0 ? sizeof(std::int32_t) : sizeof(std::int64_t)),
        room_(lay_out()) {}

  void run() const {
    for (std::int64_t first = 0; first < tiles_.count(); first += slices_ * slice_tiles_) {
      const std::int64_t slices = smaller(slices_, divide_up(tiles_.count() - first, slice_tiles_));
      share(slices, [&](std::int64_t slice) {
        sort_slice(slice, first + slice * slice_tiles_,
                   smaller(first + (slice + 1) * slice_tiles_, tiles_.count()));
      });
      share(static_cast<std::int64_t>(parts_), [&](std::int64_t part) {
        for (std::int64_t slice = 0; slice < slices; ++slice)
          apply_part(slice, static_cast<std::size_t>(part));
      });
    }
  }

 private:
  // A slice has a list for each part, made of chunks, so that it can be sorted in one pass.
  static constexpr std::uint32_t chunk_size = 256;
  struct slice_header {
    std::array<std::uint32_t, most_parts> first;  // place
    std::array<std::uint32_t, most_parts> end;
  };

  template <class Task>
  void share(std::int64_t count, const Task& task) const {
    share_each(count, cycles_worth_a_thread * static_cast<double>(slices_) / static_cast<double>(count),
               task);
  }

  std::size_t lay_out() {
    std::size_t update_bytes = offset_bytes_;
    for (const slot& leaf : updates_.leaves()) update_bytes += leaf.local_bytes();
    // A slice stays in the second-level cache.
    slice_tiles_ = smaller(
        divide_up(static_cast<std::int64_t>((std::size_t{1} << 19) / update_bytes), tiles_.tile_size()),
        divide_up(tiles_.count(), slices_));
    const std::size_t places =
        static_cast<std::size_t>(slice_tiles_ * tiles_.tile_size()) + (parts_ + 1) * chunk_size;
    links_at_ = scratch::padded(sizeof(slice_header));
    offsets_at_ = links_at_ + scratch::padded(places / chunk_size * sizeof(std::uint32_t));
    slice_bytes_ = offsets_at_ + scratch::padded(places * offset_bytes_);
    for (std::size_t k = 0; k < updates_.leaves().size(); ++k)
      values_at_[k] = std::exchange(
          slice_bytes_, slice_bytes_ + scratch::padded(places * updates_.leaves()[k].local_bytes()));
    return slice_bytes_ * static_cast<std::size_t>(slices_);
  }

  template <class T>
  T* in_slice(std::int64_t slice, std::size_t at) const {
    return reinterpret_cast<T*>(room_.data() + static_cast<std::size_t>(slice) * slice_bytes_ + at);
  }

  // `visit(first byte, size)` for the offsets of a chunk, and for each leaf's values.
  template <class Visit>
  void for_each_array(std::int64_t slice, std::uint32_t chunk_start, const Visit& visit) const {
    visit(in_slice<std::byte>(slice, offsets_at_ + chunk_start * offset_bytes_), chunk_size * offset_bytes_);
    for (std::size_t k = 0; k < updates_.leaves().size(); ++k) {
      const std::size_t bytes = updates_.leaves()[k].local_bytes();
      visit(in_slice<std::byte>(slice, values_at_[k] + chunk_start * bytes), chunk_size * bytes);
    }
  }

  // With a span here, nvcc writes a signature that g++ 13 refuses.
  template <std::size_t Bytes>
  static void place_items(const void* from, std::byte* to, const std::uint32_t* places, std::size_t count,
                          std::size_t bytes) {
    UFUNC_DETAIL_UNROLL(4)
    for (std::size_t i = 0; i < count; ++i)
      std::memcpy(to + places[i] * (Bytes != 0 ? Bytes : bytes),
                  static_cast<const std::byte*>(from) + i * bytes, Bytes != 0 ? Bytes : bytes);
  }

  void sort_slice(std::int64_t slice, std::int64_t begin, std::int64_t end) const {
    auto* const links = in_slice<std::uint32_t>(slice, links_at_);
    std::byte* const offsets = in_slice<std::byte>(slice, offsets_at_);
    const bool are_narrow = offset_bytes_ == sizeof(std::int32_t);
    slice_header lists{};
    std::uint32_t unused = 0;
    // Another core has read these lines last. Clearing a chunk takes them all back at once, and not one by
    // one.
    const auto new_chunk = [&] {
      for_each_array(slice, unused,
                     [](std::byte* first, std::size_t bytes) { std::memset(first, 0, bytes); });
      return std::exchange(unused, unused + chunk_size);
    };
    for (std::size_t part = 0; part < parts_; ++part) lists.first[part] = lists.end[part] = new_chunk();
    const scratch room(static_cast<std::size_t>(tiles_.tile_size()) * sizeof(std::uint32_t));
    auto* const places = reinterpret_cast<std::uint32_t*>(room.data());
    std::byte* const origin = job_.loops->operands[0].data;
    tiles_.visit(begin, end, [&, offsets, are_narrow](const update_tile& tile) {
      // The stores below could change these, for all that the compiler knows.
      const auto [row_count, row_stride, step, width] =
          std::array{job_.row_count, job_.row_stride_bytes, tile.target.column_stride_bytes, tile.width};
      const auto [address, bits, parts] =
          std::array{reinterpret_cast<std::uintptr_t>(origin), std::uintptr_t{stretch_bits_}, parts_};
      for (std::int64_t i = 0; i < tile.height; ++i) {
        const std::int64_t* const rows = tile.rows + i * width;
        std::int64_t start = tile.target.data - origin + i * tile.target.row_stride_bytes;
        for (std::int64_t j = 0; j < width; ++j, start += step) {
          const std::int64_t offset = start + (rows[j] + (rows[j] >> 63 & row_count)) * row_stride;
          std::uint32_t& list_end =
              lists.end[part_of((address + static_cast<std::uintptr_t>(offset)) >> bits, parts)];
          const std::uint32_t place = list_end++;
          places[i * width + j] = place;
          if (are_narrow) {
            reinterpret_cast<std::int32_t*>(offsets)[place] = static_cast<std::int32_t>(offset);
          } else {
            reinterpret_cast<std::int64_t*>(offsets)[place] = offset;
          }
          if ((place + 1) % chunk_size == 0) list_end = links[place / chunk_size] = new_chunk();
        }
      }
      for (std::size_t k = 0; k < updates_.leaves().size(); ++k) {
        const std::size_t bytes = updates_.leaves()[k].local_bytes();
        const auto place =
            bytes == 4 ? place_items<4>
                       : (bytes == 8 ? place_items<8> : (bytes == 16 ? place_items<16> : place_items<0>));
        place(tile.values[k], in_slice<std::byte>(slice, values_at_[k]), places,
              static_cast<std::size_t>(tile.height * width), bytes);
      }
    });
    *in_slice<slice_header>(slice, 0) = lists;
  }

  // The offsets of a chunk, in the form that a batch takes.
  const std::int64_t* wide_offsets(std::int64_t slice, std::uint32_t first,
                                   std::array<std::int64_t, chunk_size>& room) const {
    if (offset_bytes_ == sizeof(std::int64_t)) return in_slice<std::int64_t>(slice, offsets_at_) + first;
    const std::int32_t* const narrow = in_slice<std::int32_t>(slice, offsets_at_) + first;
    for (std::size_t i = 0; i < chunk_size; ++i) room[i] = narrow[i];
    return room.data();
  }

  void apply_part(std::int64_t slice, std::size_t part) const {
    const slice_header& lists = *in_slice<slice_header>(slice, 0);
    std::array<void*, max_operands> values;
    std::array<std::int64_t, chunk_size> offsets;
    for (std::uint32_t first = lists.first[part];;
         first = in_slice<std::uint32_t>(slice, links_at_)[first / chunk_size]) {
      const bool is_last = lists.end[part] - first < chunk_size;
      if (!is_last) {
        for_each_array(slice, in_slice<std::uint32_t>(slice, links_at_)[first / chunk_size],
                       [](std::byte* next, std::size_t bytes) {
                         prefetch_bytes(next, static_cast<std::int64_t>(bytes));
                       });
      }
      for (std::size_t k = 0; k < updates_.leaves().size(); ++k)
        values[k] = in_slice<std::byte>(slice, values_at_[k] + first * updates_.leaves()[k].local_bytes());
      updates_.apply({wide_offsets(slice, first, offsets), values.data(),
                      is_last ? lists.end[part] - first : chunk_size, 0, 1, 0},
                     job_.loops->operands[0].data);
      if (is_last) return;
    }
  }

  const job& job_;
  const scatter_tiles& tiles_;
  updater updates_;
  std::int64_t slices_;
  std::size_t parts_;
  unsigned stretch_bits_;
  // Offsets have 4 bytes if they fit, because moving the lists between cores takes most of the time.
  std::size_t offset_bytes_;
  std::int64_t slice_tiles_ = 0;
  std::size_t links_at_ = 0;
  std::size_t offsets_at_ = 0;
  std::array<std::size_t, max_operands> values_at_{};
  std::size_t slice_bytes_ = 0;
  scratch room_;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
