// Written by runtime/math/fits/run from inverse_trigonometric.sollya, which says what each number is.
#pragma once

namespace ufunc::detail::math {

template <class T>
extern const T right_angle;
template <>
inline constexpr float right_angle<float> = 0x1.921fb6p0F;
template <>
inline constexpr double right_angle<double> = 0x1.921fb54442d18p0;

template <class T>
extern const T right_angle_tail;
template <>
inline constexpr float right_angle_tail<float> = 0x1.21fb54p-4F;
template <>
inline constexpr double right_angle_tail<double> = 0x1.21fb54442d184p-4;

template <class T>
extern const T right_angle_factors[];
template <>
inline constexpr float right_angle_factors<float>[] = {0x1.15998p0F, 0x1.72d5dp0F};
template <>
inline constexpr double right_angle_factors<double>[] = {0x1.32de217c5b82cp0, 0x1.4f7751ea26e56p0};

template <class T>
extern const T arcsine_terms[];
template <>
// Its error is below 2^-27.
inline constexpr float arcsine_terms<float>[] = {0x1.5555c8p-3F, 0x1.330206p-4F, 0x1.747b72p-5F,
                                                 0x1.8c415ap-6F, 0x1.5959aap-5F};
template <>
// Its error is below 2^-55.
inline constexpr double arcsine_terms<double>[] = {
    0x1.555555555539p-3,  0x1.333333336e80fp-4, 0x1.6db6db427a4f8p-5,  0x1.f1c72c38fb342p-6,
    0x1.6e89f440197a7p-6, 0x1.1c6be1a687738p-6, 0x1.c6fdc1aaa5333p-7,  0x1.8ec2fca604435p-7,
    0x1.abcf5cd7c44fp-8,  0x1.3ff4a990b2876p-6, -0x1.09d32833a0d88p-6, 0x1.056d6c8139f23p-5};

template <class T>
extern const T arctangent_terms[];
template <>
// Its error is below 2^-25.
inline constexpr float arctangent_terms<float>[] = {-0x1.5554dcp-2F, 0x1.9978eep-3F,  -0x1.230abp-3F,
                                                    0x1.b4dfdcp-4F,  -0x1.3553f4p-4F, 0x1.61f756p-5F,
                                                    -0x1.0c23fep-6F, 0x1.7ec1c4p-9F};
template <>
// Its error is below 2^-57.
inline constexpr double arctangent_terms<double>[] = {
    -0x1.5555555555526p-2, 0x1.99999999955b4p-3,  -0x1.249249237f57dp-3,  0x1.c71c717fcf76dp-4,
    -0x1.745d11ae74c7ap-4, 0x1.3b13669a2a047p-4,  -0x1.110e5126fd02dp-4,  0x1.e1bba66c1a4b8p-5,
    -0x1.ae5e72c0e6984p-5, 0x1.82dad79d1736p-5,   -0x1.59a3ff2ac6667p-5,  0x1.2c2e5ccfd4e26p-5,
    -0x1.e9fa0da6643e9p-6, 0x1.683cc98472e13p-6,  -0x1.c78fcd542af16p-7,  0x1.d7b927bbdceedp-8,
    -0x1.7a399ad4364a2p-9, 0x1.b3facbcd7bb8ap-11, -0x1.3f364d4b9695cp-13, 0x1.bbed9f7b04237p-17};

}  // namespace ufunc::detail::math
