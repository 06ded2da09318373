// Written by runtime/math/fits/run from powers.sollya, which says what each number is.
#pragma once

namespace ufunc::detail::math {

template <class T>
extern const T inverse_cbrt_terms[];
template <>
// Its error is below 2^-14.
inline constexpr float inverse_cbrt_terms<float>[] = {0x1.8f052ap0F, -0x1.90ae1ap-1F, 0x1.ca8db4p-3F};
template <>
// Its error is below 2^-23.
inline constexpr double inverse_cbrt_terms<double>[] = {0x1.e0470846dbcd9p0, -0x1.e2a61176a31dcp0,
                                                        0x1.9f2a10594bf05p0, -0x1.8452107aca82dp-1,
                                                        0x1.2af00969f5e15p-3};

}  // namespace ufunc::detail::math
