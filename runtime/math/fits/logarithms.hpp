// Written by runtime/math/fits/run from logarithms.sollya, which says what each number is.
#pragma once

namespace ufunc::detail::math {

template <class T>
extern const T root_of_half;
template <>
inline constexpr float root_of_half<float> = 0x1.6a09e6p-1F;
template <>
inline constexpr double root_of_half<double> = 0x1.6a09e667f3bcdp-1;

template <class T>
extern const T log_terms[];
template <>
// Its error is below 2^-24.
inline constexpr float log_terms<float>[] = {-0x1.fffffap-2F, 0x1.5556f2p-2F,  -0x1.0004bp-2F,
                                             0x1.98d336p-3F,  -0x1.535a34p-3F, 0x1.317e1p-3F,
                                             -0x1.251474p-3F, 0x1.6610f8p-4F};
template <>
// Its error is below 2^-59.
inline constexpr double log_terms<double>[] = {
    0x1.5555555555592p-1, 0x1.999999997ff5dp-2, 0x1.24924941dbe8fp-2, 0x1.c71c521961c9ap-3,
    0x1.74663bd2b7f5cp-3, 0x1.39a205fa31cfap-3, 0x1.2f0292c61a3bap-3};

template <class T>
extern const T log1p_terms[];
template <>
// Its error is below 2^-25.
inline constexpr float log1p_terms<float>[] = {-0x1.000014p-1F, 0x1.5555e6p-2F,  -0x1.ffdde2p-3F,
                                               0x1.992194p-3F,  -0x1.58846ep-3F, 0x1.32da42p-3F,
                                               -0x1.ee5f04p-4F, 0x1.bbbe9cp-5F};
template <>
// Its error is below 2^-55.
inline constexpr double log1p_terms<double>[] = {
    0x1.5555555555773p-1, 0x1.99999998f1715p-2, 0x1.249249b1b1f96p-2, 0x1.c71c01a6b34cfp-3,
    0x1.7474d8d523693p-3, 0x1.385390f337f18p-3, 0x1.3ab8d26100811p-3};

template <class T>
extern const T wide_log_terms[];
template <>
// Its error is below 2^-37.
inline constexpr float wide_log_terms<float>[] = {-0x1.01f818p-25F, 0x1.999a7ap-2F, 0x1.2438f2p-2F,
                                                  0x1.e2f354p-3F};
template <>
// Its error is below 2^-66.
inline constexpr double wide_log_terms<double>[] = {
    -0x1.7194c48de69e6p-56, 0x1.9999999999e01p-2, 0x1.249249242b191p-2, 0x1.c71c72592c201p-3,
    0x1.745cde2742c64p-3,   0x1.3b20adff1861p-3,  0x1.0f5c9254f65f5p-3, 0x1.0f6501ff4ce3bp-3};

template <class T>
extern const T wide_log_slope[];
template <>
// Its error is below 2^-9.
inline constexpr float wide_log_slope<float>[] = {0x1.ffe24ap-1F, -0x1.05cbdp0F, 0x1.09bcd4p0F};
template <>
// Its error is below 2^-13.
inline constexpr double wide_log_slope<double>[] = {0x1.fff140fce5b89p-1, -0x1.ffc4596f42cf7p-1,
                                                    0x1.07c097120cffep0, -0x1.0bb9390c86bd1p0};

}  // namespace ufunc::detail::math
