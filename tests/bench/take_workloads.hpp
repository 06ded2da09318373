// The indices and sizes for which `take` is timed. expressions_peers.py repeats them.
#pragma once

#include "applied_workloads.hpp"

namespace bench {

inline constexpr std::array<std::int64_t, 3> taken_widths{1, 3, 64};

// The checksum covers the end of a result. All of it would take longer than the benchmark.
inline constexpr std::int64_t checked_items = 1 << 20;

// Sorted indices skip some rows and repeat others.
UFUNC inline int taken_row(std::int64_t position, std::int64_t rows, bool is_sorted) {
  std::uint32_t bits = static_cast<std::uint32_t>(position) * 2654435761U;
  bits = (bits ^ (bits >> 15)) * 1540483477U;
  const std::int64_t random = (bits ^ (bits >> 13)) % rows;
  return static_cast<int>(is_sorted ? (position + 1 < rows ? position + random % 2 : position) : random);
}

}  // namespace bench
