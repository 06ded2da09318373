// Written by runtime/math/fits/run from exponentials.sollya, which says what each number is.
#pragma once

namespace ufunc::detail::math {

template <class T>
extern const T exp_terms[];
template <>
// Its error is below 2^-28.
inline constexpr float exp_terms<float>[] = {0x1.fffffap-2F, 0x1.555492p-3F, 0x1.555a28p-5F, 0x1.12398ap-7F,
                                             0x1.694aa4p-10F};
template <>
// Its error is below 2^-57.
inline constexpr double exp_terms<double>[] = {
    0x1.000000000000ap-1,  0x1.55555555554fep-3,  0x1.55555555506aap-5,  0x1.1111111126b2dp-7,
    0x1.6c16c1847d458p-10, 0x1.a01a012ffba3ap-13, 0x1.a0199949ba188p-16, 0x1.71df18b2f58bfp-19,
    0x1.28ae137d1fb6ep-22, 0x1.ad938308114d9p-26};

template <class T>
extern const T expm1_terms[];
template <>
// Its error is below 2^-26.
inline constexpr float expm1_terms<float>[] = {0x1.fffffep-2F, 0x1.5554bp-3F, 0x1.555716p-5F, 0x1.12279ep-7F,
                                               0x1.6b736ep-10F};
template <>
// Its error is below 2^-55.
inline constexpr double expm1_terms<double>[] = {
    0x1.0000000000005p-1,  0x1.555555555553bp-3,  0x1.55555555521p-5,   0x1.1111111118837p-7,
    0x1.6c16c17f33db8p-10, 0x1.a01a0177f2774p-13, 0x1.a019a68f9405p-16, 0x1.71de80fcbe18bp-19,
    0x1.28a2a3bce963p-22,  0x1.ae77a851d295dp-26};

template <class T>
extern const T exp2_terms[];
template <>
// Its error is below 2^-28.
inline constexpr float exp2_terms<float>[] = {0x1.62e43p-1F,  0x1.ebfbd8p-3F, 0x1.c6af74p-5F,
                                              0x1.3b3096p-7F, 0x1.5f0cbp-10F, 0x1.3fad8cp-13F};
template <>
// Its error is below 2^-57.
inline constexpr double exp2_terms<double>[] = {
    0x1.62e42fefa39efp-1,  0x1.ebfbdff82c5a6p-3,  0x1.c6b08d704a12bp-5,  0x1.3b2ab6fb9fd94p-7,
    0x1.5d87fe789ed35p-10, 0x1.4309130f72c99p-13, 0x1.ffcbfc65570bap-17, 0x1.62bfc64583c28p-20,
    0x1.b52525276cdadp-24, 0x1.e61d6c39439b5p-28, 0x1.e96f9e9107eb2p-32};

template <class T>
extern const T exp10_terms[];
template <>
// Its error is below 2^-28.
inline constexpr float exp10_terms<float>[] = {0x1.26bb1cp1F, 0x1.535248p1F,  0x1.046f9ap1F,
                                               0x1.2bdbdap0F, 0x1.156bb8p-1F, 0x1.a49834p-3F};
template <>
// Its error is below 2^-57.
inline constexpr double exp10_terms<double>[] = {
    0x1.26bb1bbb55516p1,  0x1.53524c73cea76p1,   0x1.0470591de2b43p1,  0x1.2bd7609fd5319p0,
    0x1.1429ffd2216efp-1, 0x1.a7ed70a1059c1p-3,  0x1.16e4dee46e904p-4, 0x1.41165fada98f8p-6,
    0x1.4899f613f7a64p-8, 0x1.2f730a9aedbffp-10, 0x1.f73a91add7cacp-13};

}  // namespace ufunc::detail::math
