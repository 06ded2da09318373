// Written by runtime/math/fits/run from error_functions.sollya, which says what each number is.
#pragma once

namespace ufunc::detail::math {

template <class T>
struct error_fit;

struct reciprocal_fit {
  static inline constexpr float mirror = 0x1.e66818p126F;
  static inline constexpr float vertex = 0x1.803efep0F;
  static inline constexpr float least = 0x1.7f820ep-1F;
};

template <>
struct error_fit<float> {
  static inline constexpr float log2_e = 0x1.715476p0F;
  static inline constexpr float log_2 = 0x1.62e43p-1F;
  static inline constexpr float log_2_high = 0x1.62e4p-1F;
  static inline constexpr float log_2_low = 0x1.7f7d1cp-20F;
  // Its error is below 2^-25.
  static inline constexpr float growth[] = {0x1p-1F, 0x1.5554a8p-3F, 0x1.555568p-5F, 0x1.122de4p-7F,
                                            0x1.6cb87ap-10F};
  static inline constexpr float erf_limit = 0x1.f8p1F;
  // Its error is below 2^-27.
  static inline constexpr float decay[] = {0x1.06eba8p-3F,  0x1.45f3p-1F,     0x1.a4f8cp-4F,
                                           -0x1.39b756p-6F, -0x1.6411cep-13F, 0x1.b75c74p-10F,
                                           -0x1.4e47ep-11F, 0x1.f2d756p-14F,  -0x1.3b4ddap-17F};
  static inline constexpr float erfc_limit = 0x1.43p3F;
  static inline constexpr float pole = 0x1p1F;
  static inline constexpr float centre = 0x1p-2F;
  static inline constexpr float lift = 0x1.4p4F;
  // Its error is below 2^-25.
  static inline constexpr float gentle[] = {
      0x1.058672p-20F,  0x1.5fd38cp-19F, 0x1.1e2dcp-18F,  0x1.2a7d76p-19F,  -0x1.604b72p-18F,
      -0x1.a5f164p-18F, 0x1.8ecfeap-17F, 0x1.7ee7dcp-17F, -0x1.15c294p-15F, 0x1.7f10aep-17F};
};

template <>
struct error_fit<double> {
  static inline constexpr double log2_e = 0x1.71547652b82fep0;
  static inline constexpr double log_2 = 0x1.62e42fefa39efp-1;
  static inline constexpr double log_2_high = 0x1.62e42fefa38p-1;
  static inline constexpr double log_2_low = 0x1.ef35793c7673p-45;
  // Its error is below 2^-55.
  static inline constexpr double growth[] = {
      0x1.0000000000006p-1,  0x1.5555555555542p-3,  0x1.5555555551a79p-5,  0x1.1111111116973p-7,
      0x1.6c16c180c64c3p-10, 0x1.a01a01837cd63p-13, 0x1.a019a1f49c2dap-16, 0x1.71de646299aa2p-19,
      0x1.28a72bb1670e7p-22, 0x1.aea9ba683919ep-26};
  static inline constexpr double erf_limit = 0x1.7cp2;
  // Its error is below 2^-56.
  static inline constexpr double decay[] = {
      0x1.06eba8214db69p-3,   0x1.45f306dc9c866p-1,   0x1.a4f4e2a1b7158p-4,  -0x1.39668595854c8p-6,
      -0x1.b6b6825b12a68p-13, 0x1.bca6735a11439p-10,  -0x1.3564feea1062p-11, 0x1.b209866502ab2p-16,
      0x1.0e951a1d6d56bp-14,  -0x1.f35406953a915p-16, 0x1.d0ec5719bbba2p-19, 0x1.73a4465e0a0dap-19,
      -0x1.c2f8a1a653e6cp-20, 0x1.37e2c5c985c31p-22,  0x1.61cacc25a5a73p-23, -0x1.4d1935e16314fp-23,
      0x1.30ac072eaab49p-24,  -0x1.8409d6b672e72p-26, 0x1.7313137c93adep-28, -0x1.0f09f69e87c76p-30,
      0x1.2bcf562d888a5p-33,  -0x1.e7b8d5ea4a53p-37,  0x1.13896fc782cep-40,  -0x1.827701a4c9393p-45,
      0x1.fab08a42225bp-51};
  static inline constexpr double erfc_limit = 0x1.b4p4;
  static inline constexpr double pole = 0x1p2;
  static inline constexpr double centre = 0x1p-3;
  static inline constexpr double lift = 0x1.8p5;
  // Its error is below 2^-54.
  static inline constexpr double gentle[] = {
      0x1.18932bf08e154p-48,  0x1.f3fe31ecb49bfp-46, 0x1.8be202d26c796p-43,  0x1.14eacb1ad0391p-40,
      0x1.52cac2370ca14p-38,  0x1.645fd8a4b927cp-36, 0x1.38dbd2c9ed6b2p-34,  0x1.b00c052d0ac07p-33,
      0x1.908f467d910a5p-32,  0x1.269b528968b75p-33, -0x1.dd28087db0075p-30, -0x1.72cdc8ee5538cp-28,
      -0x1.e85682e1b2812p-31, 0x1.3c759972eed7p-25,  0x1.3b84e530a6ddp-24,   -0x1.7fa87ff519e7dp-23,
      -0x1.cb67f19818e87p-21, 0x1.6a90aa2993c88p-21, 0x1.188a4652ca65fp-17,  -0x1.37aa6ea5958c9p-18,
      -0x1.1d0635c66c705p-14, 0x1.990f8de30a1e8p-14, 0x1.836beaef41004p-14};
};

}  // namespace ufunc::detail::math
