// The end of a CPU block whose vector math differs from libm's in the last bit. The last few elements are
// padded to a whole group with copies of a real one, so they get the same bits as all the others, and no lane
// faults.
#include <ufunc/detail/layouts/scratch.hpp>
#include <ufunc/detail/seams/record.hpp>

#include <cstring>

// `facts` is the lanes, the number of slots, a bit for each one that is written, and each one's local bytes.
extern "C" void ufunc_run_padded(const void* state, void* const* locals, std::int64_t count, bool* stored,
                                 std::int64_t done, ufunc::detail::cpu_block_function block,
                                 const std::uint32_t* facts) {
  using ufunc::detail::scratch;
  constexpr std::size_t most_lanes = 64;
  const std::size_t lanes = facts[0];
  const std::size_t slots = facts[1];
  const std::uint32_t* const bytes = facts + 3;
  const auto left = static_cast<std::size_t>(count - done);
  const auto rest_of = [&](std::size_t k) {
    return static_cast<std::byte*>(locals[k]) + static_cast<std::size_t>(done) * bytes[k];
  };

  std::size_t total = 0;
  for (std::size_t k = 0; k < slots; ++k) total += scratch::padded(lanes * bytes[k]);
  const scratch room(total);
  std::array<void*, ufunc::detail::max_operands> padded;
  std::byte* next = room.data();
  for (std::size_t k = 0; k < slots; next += scratch::padded(lanes * bytes[k]), ++k) {
    padded[k] = next;
    std::memcpy(next, rest_of(k), left * bytes[k]);
    for (std::size_t filled = left; filled < lanes; filled *= 2) {
      std::memcpy(next + filled * bytes[k], next,
                  (filled < lanes - filled ? filled : lanes - filled) * bytes[k]);
    }
  }
  std::array<bool, most_lanes> selected;
  block(state, padded.data(), static_cast<std::int64_t>(lanes), selected.data());
  if (stored != nullptr) std::memcpy(stored + done, selected.data(), left);
  for (std::size_t k = 0; k < slots; ++k) {
    if ((facts[2] >> k & 1) == 0) continue;
    if (stored == nullptr) std::memcpy(rest_of(k), padded[k], left * bytes[k]);
    for (std::size_t lane = 0; stored != nullptr && lane < left; ++lane) {
      if (selected[lane])
        std::memcpy(rest_of(k) + lane * bytes[k], static_cast<std::byte*>(padded[k]) + lane * bytes[k],
                    bytes[k]);
    }
  }
}
