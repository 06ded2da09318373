// Written by runtime/math/fits/run from hyperbolic.sollya, which says what each number is.
#pragma once

namespace ufunc::detail::math {

template <class T>
extern const T coth_terms[];
template <>
// Its error is below 2^-28.
inline constexpr float coth_terms<float>[] = {0x1.55551ep-2F, -0x1.6aa3d4p-6F};
template <>
// Its error is below 2^-60.
inline constexpr double coth_terms<double>[] = {0x1.555555555553ep-2, -0x1.6c16c16bebc0fp-6,
                                                0x1.1566aaf215acep-9, -0x1.bbd41ba12abep-13,
                                                0x1.63763f3019acp-16};

template <class T>
extern const T atanh_terms[];
template <>
// Its error is below 2^-30.
inline constexpr float atanh_terms<float>[] = {0x1.555546p-2F, 0x1.99a922p-3F, 0x1.222584p-3F,
                                               0x1.0911d8p-3F};
template <>
// Its error is below 2^-60.
inline constexpr double atanh_terms<double>[] = {
    0x1.555555555556cp-2, 0x1.9999999993b31p-3, 0x1.24924928cf568p-3,
    0x1.c71c6ecb1f955p-4, 0x1.745daf2a11596p-4, 0x1.3b0183df74a47p-4,
    0x1.1265fc24eb6b4p-4, 0x1.c42a5edf03f64p-5, 0x1.30414a95fdc74p-4};

}  // namespace ufunc::detail::math
