// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): random bits from a counter, so that each element can
// have a stream of its own at no cost to set up.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>
// The check above must come first.
#include <ufunc/detail/abi.hpp>

#include <array>
#include <cstdint>

namespace ufunc::inline UFUNC_DETAIL_ABI {

// A uniform random bit generator, for the distributions of <random>. The seed is the key; the stream is the
// counter's upper half, and the number of blocks drawn its lower half.
class philox {
 public:
  using result_type = std::uint32_t;

  constexpr explicit philox(std::uint64_t seed = 0, std::uint64_t stream = 0)
      : seed_(seed), stream_(stream) {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return 0xffffffff; }

  constexpr result_type operator()() {
    if (unused_ == 0) refill();
    --unused_;
    // Shifting, rather than indexing, keeps the words in a GPU's registers.
    const result_type next = words_[0];
    words_ = {words_[1], words_[2], words_[3], 0};
    return next;
  }

  // Skips values, in constant time.
  constexpr void discard(std::uint64_t count) {
    for (; count > 0 && unused_ > 0; --count) (*this)();
    next_block_ += count / 4;
    for (count %= 4; count > 0; --count) (*this)();
  }

  // The bijection itself.
  static constexpr std::array<std::uint32_t, 4> block(std::array<std::uint32_t, 4> counter,
                                                      std::array<std::uint32_t, 2> key) {
    for (int round = 0; round < 10; ++round) {
      const std::uint64_t first = std::uint64_t{0xD2511F53} * counter[0];
      const std::uint64_t second = std::uint64_t{0xCD9E8D57} * counter[2];
      counter = {high(second) ^ counter[1] ^ key[0], low(second), high(first) ^ counter[3] ^ key[1],
                 low(first)};
      key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
    }
    return counter;
  }

  friend constexpr bool operator==(const philox&, const philox&) = default;

 private:
  static constexpr std::uint32_t low(std::uint64_t value) { return static_cast<std::uint32_t>(value); }
  static constexpr std::uint32_t high(std::uint64_t value) { return static_cast<std::uint32_t>(value >> 32); }

  constexpr void refill() {
    words_ =
        block({low(next_block_), high(next_block_), low(stream_), high(stream_)}, {low(seed_), high(seed_)});
    ++next_block_;
    unused_ = 4;
  }

  std::uint64_t seed_;
  std::uint64_t stream_;
  std::uint64_t next_block_ = 0;
  std::array<std::uint32_t, 4> words_{};
  int unused_ = 0;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI
