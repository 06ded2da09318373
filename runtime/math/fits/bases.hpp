// Written by runtime/math/fits/run from bases.sollya, which says what each number is.
#pragma once

namespace ufunc::detail::math {

template <class T>
extern const T ln_2;
template <>
inline constexpr float ln_2<float> = 0x1.62e43p-1F;
template <>
inline constexpr double ln_2<double> = 0x1.62e42fefa39efp-1;

template <class T>
extern const T ln_10;
template <>
inline constexpr float ln_10<float> = 0x1.26bb1cp1F;
template <>
inline constexpr double ln_10<double> = 0x1.26bb1bbb55516p1;

template <class T>
extern const T log2_e;
template <>
inline constexpr float log2_e<float> = 0x1.715476p0F;
template <>
inline constexpr double log2_e<double> = 0x1.71547652b82fep0;

template <class T>
extern const T log10_e;
template <>
inline constexpr float log10_e<float> = 0x1.bcb7b2p-2F;
template <>
inline constexpr double log10_e<double> = 0x1.bcb7b1526e50ep-2;

template <class T>
extern const T log2_10;
template <>
inline constexpr float log2_10<float> = 0x1.a934fp1F;
template <>
inline constexpr double log2_10<double> = 0x1.a934f0979a371p1;

template <class T>
extern const T ln_2_high;
template <>
inline constexpr float ln_2_high<float> = 0x1.62e4p-1F;
template <>
inline constexpr double ln_2_high<double> = 0x1.62e42fefa38p-1;

template <class T>
extern const T ln_2_low;
template <>
inline constexpr float ln_2_low<float> = 0x1.7f7d1cp-20F;
template <>
inline constexpr double ln_2_low<double> = 0x1.ef35793c7673p-45;

template <class T>
extern const T log10_2_high;
template <>
inline constexpr float log10_2_high<float> = 0x1.344p-2F;
template <>
inline constexpr double log10_2_high<double> = 0x1.34413509f78p-2;

template <class T>
extern const T log10_2_low;
template <>
inline constexpr float log10_2_low<float> = 0x1.3509f8p-18F;
template <>
inline constexpr double log10_2_low<double> = 0x1.fef311f12b358p-46;

}  // namespace ufunc::detail::math
