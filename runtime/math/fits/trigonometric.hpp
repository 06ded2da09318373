// Written by runtime/math/fits/run from trigonometric.sollya, which says what each number is.
#pragma once

namespace ufunc::detail::math {

template <class T>
extern const T half_turns_per_radian;
template <>
inline constexpr float half_turns_per_radian<float> = 0x1.45f306p-2F;
template <>
inline constexpr double half_turns_per_radian<double> = 0x1.45f306dc9c883p-2;

template <class T>
extern const T half_turn_parts[];
template <>
inline constexpr float half_turn_parts<float>[] = {0x1.921fb4p1F, 0x1.4442dp-23F, 0x1.846988p-47F};
template <>
inline constexpr double half_turn_parts<double>[] = {0x1.921fb54442d18p1, 0x1.1a62633145c06p-53,
                                                     0x1.c1cd129024e08p-106};

template <class Word>
extern const Word inverse_pi_words[];
template <>
inline constexpr unsigned inverse_pi_words<unsigned>[] = {0,           1367130551U, 656542356U,  4262702056U,
                                                          4204424928U, 1840335564U, 2653014048U, 4280857045U};
template <>
inline constexpr unsigned long long inverse_pi_words<unsigned long long>[] = {0,
                                                                              5871781006564002452U,
                                                                              18308165927316385504U,
                                                                              7904181063698728992U,
                                                                              18386141011142107824U,
                                                                              15821769039155751280U,
                                                                              226472410124699918U,
                                                                              9155525084211106719U,
                                                                              8377006445469475394U,
                                                                              8416726409370648352U,
                                                                              11297538173999619322U,
                                                                              5639122210317440029U,
                                                                              10375251204153461767U,
                                                                              17840878831444244111U,
                                                                              13158180450388509915U,
                                                                              12079533480525952278U,
                                                                              13444332734028904637U,
                                                                              11422145685100251509U,
                                                                              3890458997777936004U,
                                                                              3098925296816862677U};

template <class T>
extern const T sine_terms[];
template <>
// Its error is below 2^-27.
inline constexpr float sine_terms<float>[] = {-0x1.55554cp-3F, 0x1.110ed6p-7F, -0x1.9f6fbcp-13F,
                                              0x1.5db32p-19F};
template <>
// Its error is below 2^-61.
inline constexpr double sine_terms<double>[] = {
    -0x1.5555555555555p-3,  0x1.11111111110c9p-7,  -0x1.a01a01a014eb7p-13, 0x1.71de3a52aac68p-19,
    -0x1.ae6454d968e21p-26, 0x1.6123ce53b3304p-33, -0x1.ae43dd5400926p-41, 0x1.883c3136c14ddp-49};

template <class T>
extern const T cotangent_terms[];
template <>
// Its error is below 2^-27.
inline constexpr float cotangent_terms<float>[] = {-0x1.555542p-2F, -0x1.6c28f8p-6F, -0x1.12bedcp-9F,
                                                   -0x1.046b1ap-12F};
template <>
// Its error is below 2^-57.
inline constexpr double cotangent_terms<double>[] = {
    -0x1.555555555556bp-2,  -0x1.6c16c16c116b9p-6,  -0x1.1566abc3b4d94p-9,
    -0x1.bbd776c2e4626p-13, -0x1.66a96931e089dp-16, -0x1.2272d09d86345p-19,
    -0x1.d8c1e60d33bf3p-23, -0x1.6949d64a3cd03p-26, -0x1.aa4f678e0e075p-29};

}  // namespace ufunc::detail::math
