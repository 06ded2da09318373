// A copy is a map over the widest words that its addresses allow.
#include "../kernels/copy_sites.hpp"
#include "arguments.hpp"

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
const gpu_code& copy_code(std::size_t k) {
  static std::array<void*, copy_site_count> loaded{};
  static const auto codes = [] {
    std::array<gpu_code, copy_site_count> made{};
    for (std::size_t index = 0; index < copy_site_count; ++index) {
      made[index].module = &copy_module;
      made[index].kernel_prefix = copy_site_names[index];
      made[index].loaded = &loaded[index];
      made[index].operations = copy_operations;
    }
    return made;
  }();
  return codes[k];
}

void launch_copy(launch_queue& queue, const plan& given, std::size_t item_bytes) {
  plan loops = given;
  const std::span sides(loops.operands.data(), 2);
  auto bytes = static_cast<std::int64_t>(item_bytes);
  const auto last = static_cast<std::size_t>(loops.rank - 1);
  if (sides[0].stride_bytes[last] == bytes && sides[1].stride_bytes[last] == bytes) {
    bytes *= loops.shape[last];
    --loops.rank;
  }
  auto bits = static_cast<std::uintptr_t>(bytes) | vector_bytes;
  for (const operand& side : sides) {
    bits |= reinterpret_cast<std::uintptr_t>(side.data);
    for (int axis = 0; axis < loops.rank; ++axis)
      bits |= static_cast<std::uintptr_t>(side.stride_bytes[static_cast<std::size_t>(axis)]);
  }
  const auto k = static_cast<std::size_t>(std::countr_zero(bits));
  const std::int64_t word_bytes = std::int64_t{1} << k;
  alignas(16) const std::array<std::byte, 16> no_state{};
  const auto launch = [&] {
    launch_map(queue, copy_site(k), copy_code(k), loops, {.state = no_state.data()});
  };
  if (loops.rank == max_axes) {
    // With no axis to spare, each word of the items is a copy of its own.
    for (std::int64_t word = 0; word < bytes / word_bytes; ++word) {
      launch();
      for (operand& side : sides) side.data += word_bytes;
    }
    return;
  }
  if (bytes > word_bytes || loops.rank == 0) {
    const auto added = static_cast<std::size_t>(loops.rank++);
    loops.shape[added] = bytes / word_bytes;
    for (operand& side : sides) side.stride_bytes[added] = word_bytes;
  }
  launch();
}

void launch_listed_copy(launch_queue& queue, const listed_copy& listed) {
  static void* loaded = nullptr;
  static const gpu_code code = [] {
    gpu_code made{};
    made.module = &copy_module;
    made.kernel_prefix = listed_site_name;
    made.loaded = &loaded;
    made.operations = listed_operations;
    return made;
  }();
  const auto loops = std::make_unique<plan>();
  loops->rank = loops->operand_count = 1;
  loops->shape[0] = listed.count;
  loops->operands[0].data = reinterpret_cast<std::byte*>(const_cast<listed_piece*>(listed.pieces));
  loops->operands[0].stride_bytes[0] = sizeof(listed_piece);
  loops->operands[0].device = listed.device;
  alignas(16) const std::array<std::uintptr_t, 2> state{reinterpret_cast<std::uintptr_t>(listed.buffer),
                                                        listed.fills_buffer ? 1U : 0U};
  launch_map(queue, listed_site, code, *loops, {.state = state.data()});
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
