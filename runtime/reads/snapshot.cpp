// See snapshot.hpp.
#include "snapshot.hpp"

#include "host_memory.hpp"

#include <algorithm>
#include <cstring>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

// A stretch of the snapshot's buffer, and where its bytes come from.
struct stretch {
  enum class source : std::uint8_t { list, range, margin };

  std::size_t offset;
  std::size_t bytes;
  std::uintptr_t from;
  source kind;
};

// Returns false if a range could not be read. A margin that cannot be read is beyond every object.
bool fill_piece(const std::vector<stretch>& stretches, std::size_t offset, std::byte* to, std::size_t bytes) {
  bool is_whole = true;
  auto next = std::prev(std::ranges::upper_bound(stretches, offset, {}, &stretch::offset));
  for (; next != stretches.end() && next->offset < offset + bytes; ++next) {
    const std::size_t begin = std::max(offset, next->offset);
    const std::size_t count = std::min(offset + bytes, next->offset + next->bytes) - begin;
    const std::uintptr_t from = next->from + (begin - next->offset);
    std::byte* const target = to + (begin - offset);
    if (next->kind == stretch::source::list) {
      std::memcpy(target, reinterpret_cast<const void*>(from), count);
    } else if (!read_host_memory(from, target, count)) {
      std::memset(target, 0, count);
      is_whole &= next->kind == stretch::source::margin;
    }
  }
  return is_whole;
}

}  // namespace

std::shared_ptr<const snapshot> snapshot::take(device_port& port, wanted_memory wanted,
                                               device_port::lifetime how_long) {
  constexpr std::size_t margin = kernels::snapshot_margin_bytes;
  auto made = std::make_shared<snapshot>();
  made->contents_ = std::move(wanted);
  const address_ranges& host = made->contents_.host;
  const address_ranges& resident = made->contents_.resident;
  const auto count =
      static_cast<std::size_t>((host.end() - host.begin()) + (resident.end() - resident.begin()));
  if (count == 0) return made;
  for (const address_range range : resident) {
    if (host.holds(range.begin) || host.holds(range.end - 1)) return nullptr;
  }

  // The list is padded, so that each copy is aligned as its original is.
  std::vector<kernels::mapping> list(count + margin / sizeof(kernels::mapping) + 1);
  std::size_t bytes = (count * sizeof(kernels::mapping) + margin - 1) / margin * margin;
  std::vector<stretch> stretches{{0, bytes, address_of(list.data()), stretch::source::list}};
  const auto append = [&](std::uintptr_t from, std::size_t length, stretch::source kind) {
    stretches.push_back({bytes, length, from, kind});
    return std::exchange(bytes, bytes + length);
  };
  for (const address_range range : host) {
    append(range.begin - margin, margin, stretch::source::margin);
    const std::size_t offset = append(range.begin, range.bytes(), stretch::source::range);
    append(range.end, margin, stretch::source::margin);
    made->mappings_.push_back({range.begin, range.bytes(), offset - range.begin});
  }
  made->buffer_ = port.allocate(bytes, how_long);
  for (kernels::mapping& next : made->mappings_) next.shift += address_of(made->buffer_->data);
  for (const address_range range : resident) made->mappings_.push_back({range.begin, range.bytes(), 0});
  std::ranges::sort(made->mappings_, {}, &kernels::mapping::host);
  std::ranges::copy(made->mappings_, list.begin());

  std::atomic<bool> is_whole{true};
  port.upload(
      [&](std::size_t offset, std::byte* to, std::size_t length) {
        if (!fill_piece(stretches, offset, to, length)) is_whole = false;
      },
      made->buffer_->data, bytes);
  return is_whole ? made : nullptr;
}

void snapshot::describe(kernels::links& links) const {
  if (mappings_.empty()) return;
  links.snapshot = reinterpret_cast<const kernels::mapping*>(buffer_->data);
  links.snapshot_count = static_cast<kernels::u32>(mappings_.size());
  links.largest = std::ranges::max(mappings_, {}, &kernels::mapping::bytes);
}

kernels::mapping snapshot::mapping_at(std::uintptr_t address) const {
  const auto after = std::ranges::upper_bound(mappings_, address, {}, &kernels::mapping::host);
  if (after == mappings_.begin()) return {};
  const kernels::mapping found = *std::prev(after);
  return address - found.host < found.bytes ? found : kernels::mapping{};
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
