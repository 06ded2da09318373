// The data of the sorting suite. sorting_peers.py repeats these formulas, so that the checksums agree.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define BENCH_ANYWHERE __host__ __device__
#else
#define BENCH_ANYWHERE
#endif

namespace bench {

inline constexpr std::int64_t gpu_items = 1 << 26;
inline constexpr std::int64_t cpu_items = 1 << 24;
// A checksum is of one result in so many, so that it depends on their order.
inline constexpr std::int64_t sample_step = 1021;

BENCH_ANYWHERE inline std::uint32_t random_bits(std::int64_t index, std::uint32_t seed) {
  std::uint32_t bits = static_cast<std::uint32_t>(index) * 2654435761U + seed * 40503U;
  bits = (bits ^ (bits >> 15)) * 1540483477U;
  return bits ^ (bits >> 13);
}

// From -1 to 1. Every byte of it varies.
BENCH_ANYWHERE inline double random_number(std::int64_t index) {
  return (random_bits(index, 1) + random_bits(index, 2) * 0x1p-32) * 0x1p-31 - 1;
}

}  // namespace bench
