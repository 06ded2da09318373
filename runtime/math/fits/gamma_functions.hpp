// Written by runtime/math/fits/run from gamma_functions.sollya, which says what each number is.
#pragma once

namespace ufunc::detail::math {

template <class T>
struct gamma_fit;

template <>
struct gamma_fit<float> {
  static inline constexpr float limit = 0x1.5ap5F;
  static inline constexpr float typical_ratio = 0x1.cp-2F;
  // Its error is below 2^-26.
  static inline constexpr float ratio[] = {
      -0x1.e23406p-7F, -0x1.9ae642p-4F, 0x1.0e0df4p-5F,  -0x1.95d90ep-7F,  0x1.471f5p-8F,   -0x1.1323cep-9F,
      0x1.ef2bbp-11F,  -0x1.c53a5p-12F, 0x1.11992cp-13F, -0x1.7fd198p-15F, 0x1.48285ap-14F, -0x1.5943fep-15F};
  // Its error is below 2^-28.
  static inline constexpr float remainder[] = {0x1.555542p-4F, -0x1.6b68d4p-9F, 0x1.6cd46cp-11F};
  static inline constexpr float offset_high = 0x1.acfe3ap-2F;
  static inline constexpr float offset_low = -0x1.e6d052p-27F;
  // Its error is below 2^-27.
  static inline constexpr float sine[] = {-0x1.a51a5ap0F, 0x1.9f993ep-1F, -0x1.86082p-3F, 0x1.9507acp-6F};
  static inline constexpr float lift = 0x1p32F;
  static inline constexpr float log_lift_high = 0x1.62e43p4F;
  static inline constexpr float log_lift_low = -0x1.05c61p-24F;
};

template <>
struct gamma_fit<double> {
  static inline constexpr double limit = 0x1.748p7;
  static inline constexpr double typical_ratio = 0x1.cp-2;
  // Its error is below 2^-57.
  static inline constexpr double ratio[] = {
      -0x1.e233f1bed863fp-7,  -0x1.9ae6509ea109cp-4,  0x1.0e0c9df2935dcp-5,  -0x1.95ce223a9d8ebp-7,
      0x1.4797485394eb7p-8,   -0x1.145121f91e328p-9,  0x1.dfebcf9f2a79ap-11, -0x1.a96a40588f832p-12,
      0x1.7ed730400a8a4p-13,  -0x1.5c86aad758affp-14, 0x1.402f7c276f5dap-15, -0x1.28517ceae6d11p-16,
      0x1.13db91d254b0bp-17,  -0x1.021c6fe890e5fp-18, 0x1.e644b85b6c91cp-20, -0x1.cbcc2a0a6433p-21,
      0x1.a8df8b9799c7fp-22,  -0x1.8be77e2d325fp-23,  0x1.c0bac0813743cp-24, -0x1.d29c72e574a34p-25,
      0x1.84c6538d049f9p-28,  0x1.4d67413e37e2dp-30,  0x1.18cfd3845563p-26,  -0x1.5aaca72ee77e8p-27,
      -0x1.2bf5a99171c6ep-28, 0x1.877fecb7c05d6p-29,  0x1.b30edb27e14dep-30, -0x1.e11fd8b1d102ap-31};
  // Its error is below 2^-58.
  static inline constexpr double remainder[] = {
      0x1.5555555555546p-4,  -0x1.6c16c16bb4242p-9,  0x1.a01a00233a235p-11, -0x1.3812d54d3d504p-11,
      0x1.b9260adb22349p-11, -0x1.f329e50a1ddc1p-10, 0x1.8c15615dcf601p-8,  -0x1.700b45f780d48p-6,
      0x1.3ceafd7530debp-4,  -0x1.880166153ef75p-3,  0x1.e193c01882738p-3};
  static inline constexpr double offset_high = 0x1.acfe390c97d69p-2;
  static inline constexpr double offset_low = 0x1.3494bc9001442p-56;
  // Its error is below 2^-60.
  static inline constexpr double sine[] = {
      -0x1.a51a6625307d2p0,  0x1.9f9cb402bc383p-1,  -0x1.86a8e47205422p-3,  0x1.ac6805ca4d03ap-6,
      -0x1.3381690774028p-9, 0x1.374678ee98cabp-13, -0x1.d3daabe1e5047p-18, 0x1.068af08d3beefp-22};
  static inline constexpr double lift = 0x1p61;
  static inline constexpr double log_lift_high = 0x1.52417db067f38p5;
  static inline constexpr double log_lift_low = -0x1.08725f1a63879p-55;
};

}  // namespace ufunc::detail::math
