// See stops.hpp.
#include "stops.hpp"

#include "address_ranges.hpp"

#include <ufunc/detail/process/message.hpp>

#include <algorithm>
#include <optional>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

const stop* stop_with_code(const gpu_code& code, std::uint64_t word) {
  static constexpr stop bad_index{stop_kind::bad_index, 0, "", "", nullptr};
  const std::uint64_t stop_code = word % (1 << kernels::stop_code_bits);
  return stop_code == kernels::bad_index_code ? &bad_index
                                              : code.stops + (stop_code >> kernels::stop_group_bits);
}

std::vector<std::uintptr_t> addresses_in(std::span<const kernels::u64> bins) {
  std::vector<std::uintptr_t> addresses;
  for (const kernels::u64 inverted : bins) {
    if (inverted != 0) addresses.push_back(~inverted);
  }
  std::ranges::sort(addresses);
  return addresses;
}

// A tag is an aligned address. Linux loads programs at addresses of up to 47 bits on x86-64, and 48 on
// AArch64.
constexpr std::uintptr_t tag_granule = alignof(gpu_code);
static_assert((std::uint64_t{1} << 48) / tag_granule <= std::uint64_t{1} << (64 - kernels::stop_code_bits),
              "a notice must have room for the tag beside the stop's code");

}  // namespace

stop_reader::stop_reader(device_port& port, const gpu_code& code, std::int64_t marked_elements)
    : port_(port),
      code_(code),
      head_bytes_(code.traits.can_miss ? sizeof(kernels::stop_board) : offsetof(kernels::stop_board, misses)),
      mark_words_(static_cast<std::size_t>(marked_elements + 31) / 32),
      list_room_(code.traits.needs_cpu ? mark_words_ / 4 : 0),
      memory_(port.take_board(bytes())) {}

kernels::stop_report stop_reader::report() const {
  port_.set_board_clean(false);
  kernels::stop_report made{};
  made.board = reinterpret_cast<kernels::stop_board*>(memory_.data);
  made.notice = reinterpret_cast<kernels::u64*>(memory_.notice);
  made.tag = 1;
  if (mark_words_ == 0) return made;
  made.marks[0] = reinterpret_cast<kernels::u32*>(memory_.data + head_bytes_);
  made.marks[1] = made.marks[0] + mark_words_;
  made.list = reinterpret_cast<kernels::u64*>(memory_.data + list_start());
  made.list_room = list_room_;
  return made;
}

std::optional<round_stops> stop_reader::collect() {
  port_.wait();
  if (std::atomic_ref(*memory_.notice).exchange(0) == 0) {
    port_.set_board_clean(true);
    return std::nullopt;
  }
  const auto board = std::make_unique<kernels::stop_board>();
  port_.download(memory_.data, board.get(), head_bytes_);
  round_stops stops{.first = {},
                    .misses = addresses_in(board->misses),
                    .strays = addresses_in(board->strays),
                    .failed_or_printed = {},
                    .others = {},
                    .for_cpu = {}};
  bool has_others = false;
  bool is_listed = board->listed < list_room_;
  for (std::size_t group = 0; group < stops.first.size(); ++group) {
    if (board->first[group] == 0) continue;
    const std::uint64_t word = ~board->first[group];
    stops.first[group] = {stop_with_code(code_, word),
                          static_cast<std::int64_t>(word >> kernels::stop_code_bits)};
    has_others |= group > kernels::printed;
    is_listed &= group == kernels::needs_cpu;
  }
  const auto download_plane = [&](std::size_t plane, element_marks& marks) {
    const std::size_t plane_bytes = mark_words_ * sizeof marks[0];
    marks.resize(mark_words_);
    port_.download(memory_.data + head_bytes_ + plane * plane_bytes, marks.data(), plane_bytes);
  };
  if (stops.has(kernels::failed) || stops.has(kernels::printed)) download_plane(0, stops.failed_or_printed);
  if (is_listed) {
    std::vector<std::uint64_t> elements(board->listed);
    port_.download(memory_.data + list_start(), elements.data(), elements.size() * sizeof elements[0]);
    stops.for_cpu = runs_of_list(std::move(elements), mark_words_ * 32);
  } else if (has_others) {
    download_plane(1, stops.others);
  }
  port_.zero(memory_.data, bytes());
  port_.wait();
  port_.set_board_clean(true);
  return stops;
}

kernels::stop_report late_report(device_port& port, const gpu_code& code) {
  kernels::stop_report made{};
  made.notice = reinterpret_cast<kernels::u64*>(port.late_notice());
  made.tag = address_of(&code) / tag_granule;
  return made;
}

void raise_late_stop(std::uint64_t* notice) {
  if (notice == nullptr || std::atomic_ref(*notice).load(std::memory_order_relaxed) == 0) return;
  const std::uint64_t word = std::atomic_ref(*notice).exchange(0);
  if (word == 0) return;
  const auto& code = *reinterpret_cast<const gpu_code*>((word >> kernels::stop_code_bits) * tag_granule);
  const stop& where = *stop_with_code(code, word);
  throw kernel_error(message(where.file, ":", where.line,
                             ": an earlier call, which did not wait for its kernel, failed on the GPU: ",
                             where.text, "; its results are incomplete, so look for an index out of range"),
                     where.file, where.line, -1);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
