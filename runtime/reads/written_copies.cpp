// See written_copies.hpp.
#include "written_copies.hpp"

#include <ufunc/detail/cpu/share_work.hpp>

#include <algorithm>
#include <cstring>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

// A copy is aligned as its original is, up to this.
constexpr std::size_t kept_alignment = 256;
constexpr std::size_t fetched_bytes = std::size_t{16} << 20;

// `visit(offset, bytes)` over pieces that cover the bytes, on several threads.
template <class Visit>
void share_bytes_out(std::size_t bytes, const Visit& visit) {
  constexpr std::size_t piece = 4096;
  share_work({static_cast<std::int64_t>((bytes + piece - 1) / piece), piece / 4.0, true},
             [&](std::int64_t begin, std::int64_t end) {
               const std::size_t offset = static_cast<std::size_t>(begin) * piece;
               visit(offset, std::min(bytes, static_cast<std::size_t>(end) * piece) - offset);
             });
}

template <std::size_t Granule>
void store_changed_granules(std::byte* home, const std::byte* before, const std::byte* after,
                            std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += Granule) {
    if (std::memcmp(before + at, after + at, Granule) != 0) std::memcpy(home + at, after + at, Granule);
  }
}

void store_changes(std::byte* home, const std::byte* before, const std::byte* after, std::size_t bytes,
                   std::size_t granule) {
  constexpr std::array stores{store_changed_granules<1>, store_changed_granules<2>, store_changed_granules<4>,
                              store_changed_granules<8>};
  if (std::memcmp(before, after, bytes) != 0)
    stores[static_cast<std::size_t>(std::countr_zero(granule))](home, before, after, bytes);
}

}  // namespace

void written_copies::start(std::span<const host_range> captured) {
  *this = {};
  address_ranges all;
  for (const host_range& next : captured) all.add(next.range);
  for (const auto& [range, granule] : captured) {
    if (granule == 0) continue;
    ranges_.add(all.around(range.begin));
    written_.add(range);
    write_granule_ = std::size_t{1} << std::countr_zero(write_granule_ | granule | range.begin | range.end);
  }
  for (const address_range range : ranges_) {
    std::byte* const original =
        copies_.emplace_back(copy{range, std::make_unique<host_storage>(range.bytes())}).original->data;
    share_bytes_out(range.bytes(), [&](std::size_t offset, std::size_t bytes) {
      std::memcpy(original + offset, reinterpret_cast<const void*>(range.begin + offset), bytes);
    });
  }
}

void written_copies::upload(device_port& port, const snapshot* looked_up) {
  for (copy& next : copies_) {
    const kernels::mapping around =
        looked_up != nullptr ? looked_up->mapping_at(next.range.begin) : kernels::mapping{};
    next.shift = around.shift;
    if (around.host + around.bytes < next.range.end) {
      const std::size_t lead = next.range.begin % kept_alignment;
      if (next.buffer == nullptr)
        next.buffer = port.allocate(lead + next.range.bytes(), device_port::lifetime::this_call);
      next.shift = address_of(next.buffer->data) + lead - next.range.begin;
    }
    port.upload(next.original->data, reinterpret_cast<std::byte*>(next.range.begin + next.shift),
                next.range.bytes());
  }
}

const written_copies::copy& written_copies::copy_at(std::uintptr_t address) const {
  return *std::ranges::find_if(copies_, [&](const copy& next) { return next.range.holds(address); });
}

void written_copies::write_back(device_port& port) const {
  if (empty()) return;
  const host_storage fetched(std::min(written_.bytes(), fetched_bytes));
  for (const address_range range : written_) {
    const copy& whole = copy_at(range.begin);
    for (std::uintptr_t start = range.begin; start < range.end; start += fetched_bytes) {
      const std::size_t count = std::min(fetched_bytes, range.end - start);
      port.download(reinterpret_cast<const std::byte*>(start + whole.shift), fetched.data, count);
      share_bytes_out(count, [&](std::size_t offset, std::size_t bytes) {
        store_changes(reinterpret_cast<std::byte*>(start + offset),
                      whole.original->data + (start - whole.range.begin) + offset, fetched.data + offset,
                      bytes, write_granule_);
      });
    }
  }
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
