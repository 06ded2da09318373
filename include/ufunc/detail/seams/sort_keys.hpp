// The order of a sort. A number's bits give an unsigned key of the same size, so both sides compare only
// integers: all NaNs have the highest key, and the two zeros share one.
#pragma once

#include <ufunc/detail/abi.hpp>

#include <cstddef>
#include <cstdint>
#include <tuple>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

__extension__ using widest_unsigned = unsigned __int128;

template <std::size_t Bytes>
using unsigned_of = std::tuple_element_t<
    std::size_t{__builtin_ctz(Bytes)},
    std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, widest_unsigned>>;

struct number_form {
  std::uint8_t bytes;
  bool is_signed;
  std::uint8_t precision;  // the bits of a floating-point significand; 0 for an integer
};

template <class Bits>
class key_order {
 public:
  constexpr explicit key_order(number_form form) {
    // x86's long double has 80 bits, and then padding.
    const std::size_t bits = form.precision == 64 ? 80 : 8 * sizeof(Bits);
    if (form.is_signed) sign_ = static_cast<Bits>(Bits{1} << (bits - 1));
    if (form.precision != 0) infinity_ = static_cast<Bits>(sign_ - (Bits{1} << (form.precision - 1)));
  }

  constexpr Bits operator()(Bits number) const {
    if (infinity_ == 0) return number ^ sign_;
    const auto highest = static_cast<Bits>(sign_ | (sign_ - 1));
    // With no branches, since signs are hard to predict.
    const auto negative = static_cast<Bits>(0 - static_cast<Bits>((number & sign_) != 0));
    const auto key = static_cast<Bits>(((number ^ (negative | sign_)) - negative) & highest);
    return (number & (sign_ - 1)) > infinity_ ? highest : key;
  }

  // The bits of floating-point numbers that have one sign rise or fall with their values, as those of
  // integers do. So if no zero and no NaN lies between these two keys, the order switches to the integers'
  // quicker formula. It then holds only between them, and both are changed to the new keys of the same
  // numbers.
  template <class Key>
  constexpr void narrow_to(Key& least, Key& greatest) {
    // That formula would not clear the padding of x86's long double.
    const bool has_padding = sign_ >> (8 * sizeof(Bits) - 1) == 0;
    const bool may_have_zero = least <= sign_ && sign_ <= greatest;
    if (infinity_ == 0 || has_padding || may_have_zero || greatest > Key{sign_} + infinity_) return;
    infinity_ = 0;
    if (least > sign_) return;
    sign_ = static_cast<Bits>(~Bits{0});
    --least;
    --greatest;
  }

 private:
  Bits sign_ = 0;
  Bits infinity_ = 0;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
