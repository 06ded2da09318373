// Runs a few of a map's elements on the CPU, wherever their operands are. Only their own bytes cross the bus.
#pragma once

#include <ufunc/detail/arrays/copy_layout.hpp>
#include <ufunc/detail/cpu/map_loop.hpp>
#include <ufunc/detail/engine/call.hpp>
#include <ufunc/detail/engine/element_runs.hpp>

#include <cstring>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// The elements' locals lie in one buffer, an array for each slot. The items of a span on the GPU follow them.
class picked_elements {
 public:
  static constexpr std::size_t most_bytes = std::size_t{1} << 30;

  static std::size_t bytes_for_each(const call& call, const plan& loops) {
    std::size_t bytes = 0;
    for (int k = 0; k < loops.operand_count; ++k) {
      const slot& form = call.description().bodies[body_named::element].slots[k];
      bytes += form.local_bytes() + row_bytes(form, loops.operands[static_cast<std::size_t>(k)]);
    }
    return bytes;
  }

  picked_elements(const call& call, const plan& loops, const element_runs& runs)
      : call_(call), loops_(loops), element_(call.description().bodies[body_named::element]) {
    elements_.reserve(static_cast<std::size_t>(count_elements(runs)));
    for (const element_run& run : runs) {
      for (std::int64_t step = 0; step < run.count; ++step) elements_.push_back(run.first + step);
    }
    std::size_t bytes = 0;
    for (std::size_t k = 0; k < operand_count(); ++k) {
      starts_[k] = bytes;
      bytes += scratch::padded(elements_.size() * element_.slots[k].local_bytes()) +
               scratch::padded(elements_.size() * row_bytes(element_.slots[k], loops.operands[k]));
      if (loops.operands[k].device != on_host) device_ = loops.operands[k].device;
    }
    buffer_ = allocate(call.code.name, {bytes}, 1, on_host, nullptr);
  }

  void run() {
    move_pieces(true);
    const cpu_block& code = chosen_cpu_block(call_.code);
    const auto count = static_cast<std::int64_t>(elements_.size());
    const auto stored = std::make_unique<bool[]>(element_.masked ? elements_.size() : 0);
    stored_ = element_.masked ? stored.get() : nullptr;
    const auto run_range = [&](std::int64_t begin, std::int64_t end) {
      std::array<void*, max_operands> locals;
      for (std::size_t k = 0; k < operand_count(); ++k)
        locals[k] = local_of(k, static_cast<std::size_t>(begin));
      code.run(call_.state, locals.data(), end - begin, element_.masked ? stored_ + begin : nullptr);
    };
    {
      const elements_errno_scope scope;
      // Elements that write globals take turns anyway, and one thread gives them a plain loop's order.
      code.writes_globals ? run_range(0, count) : share_work({count, code.cycles, false}, run_range);
    }
    move_pieces(false);
  }

 private:
  static std::size_t row_bytes(const slot& form, const operand& array) {
    const bool is_copied = form.kind == slot_kind::span && array.device != on_host;
    return is_copied ? static_cast<std::size_t>(array.span_length) * form.item_bytes : 0;
  }

  std::size_t operand_count() const { return static_cast<std::size_t>(loops_.operand_count); }
  std::byte* local_of(std::size_t k, std::size_t index) const {
    return buffer_.data + starts_[k] + index * element_.slots[k].local_bytes();
  }

  // `move(in_array, in_buffer, bytes)` for each piece of an element's operand.
  template <class Move>
  void visit_pieces(std::size_t k, std::size_t index, const Move& move) const {
    const slot& form = element_.slots[k];
    const operand& array = loops_.operands[k];
    const patch place{address_of_element(loops_, array, elements_[index]), 0, 0};
    if (form.kind == slot_kind::memory) {
      return for_each_piece(form, array, place, local_of(k, index), 1,
                            [&](patch in_array, patch in_buffer, std::size_t bytes) {
                              move(in_array.data, in_buffer.data, bytes);
                            });
    }
    const std::size_t bytes = row_bytes(form, array);
    std::byte* const row =
        local_of(k, 0) + scratch::padded(elements_.size() * form.local_bytes()) + index * bytes;
    if (bytes != 0) move(place.data, row, bytes);
    gather(form, array, bytes != 0 ? patch{row, 0, 0} : place, 1, 1, local_of(k, index));
  }

  // Likewise for all the inputs, or all the stored results, that are on one side.
  template <class Move>
  void visit_side(bool is_host, bool are_inputs, const Move& move) const {
    for (std::size_t k = 0; k < operand_count(); ++k) {
      const slot& form = element_.slots[k];
      const operand& array = loops_.operands[k];
      const bool is_input = form.kind != slot_kind::memory || form.is_read();
      if ((array.device == on_host) != is_host || !(are_inputs ? is_input : form.is_written())) continue;
      const bool is_whole = form.kind == slot_kind::memory && is_local_in_place(form, array);
      const std::size_t bytes = form.local_bytes();
      std::byte* const locals = local_of(k, 0);
      for (std::size_t index = 0; index < elements_.size(); ++index) {
        if (!are_inputs && stored_ != nullptr && !stored_[index]) continue;
        if (is_whole)
          move(address_of_element(loops_, array, elements_[index]), locals + index * bytes, bytes);
        if (!is_whole) visit_pieces(k, index, move);
      }
    }
  }

  void move_pieces(bool are_inputs) const {
    std::vector<listed_piece> pieces;
    if (device_ != on_host) pieces.reserve(elements_.size() * operand_count());
    visit_side(false, are_inputs, [&](std::byte* in_array, const std::byte* in_buffer, std::size_t bytes) {
      pieces.push_back({in_array, static_cast<std::uint32_t>(in_buffer - buffer_.data),
                        static_cast<std::uint32_t>(bytes)});
    });
    if (!pieces.empty()) copy_on_gpu(pieces, are_inputs);
    // This comes second, since the GPU's copy overwrites all that lies between its pieces.
    visit_side(true, are_inputs, [&](std::byte* in_array, std::byte* in_buffer, std::size_t bytes) {
      std::memcpy(are_inputs ? in_buffer : in_array, are_inputs ? in_array : in_buffer, bytes);
    });
  }

  void copy_on_gpu(const std::vector<listed_piece>& pieces, bool are_inputs) const {
    void* const stream = call_.settings.stream;
    const std::size_t begin = pieces.front().offset;
    const layout used =
        row_major(buffer_.data + begin, {pieces.back().offset + pieces.back().bytes - begin}, 1);
    const layout list = copied_to(row_major(pieces.data(), {pieces.size()}, sizeof pieces[0]),
                                  sizeof pieces[0], device_, stream);
    const layout twin = are_inputs ? allocate(call_.code.name, used.extents, 1, device_, stream)
                                   : copied_to(used, 1, device_, stream);
    gpu_backend()->copy_listed(
        {offset_by(twin.data, -static_cast<std::int64_t>(begin)), are_inputs,
         reinterpret_cast<const listed_piece*>(list.data), static_cast<std::int64_t>(pieces.size()), device_},
        stream);
    if (are_inputs) copy_layout(twin, used, 1, stream);
  }

  const call& call_;
  const plan& loops_;
  const body& element_;
  std::vector<std::int64_t> elements_;
  std::array<std::size_t, max_operands> starts_{};
  int device_ = on_host;
  layout buffer_;
  bool* stored_ = nullptr;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
