// The scalar functions that ufunc and its C++ and CUDA peers are timed on.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#ifdef __CUDACC__
#define WORKLOAD __host__ __device__ inline
#else
#define WORKLOAD inline
#endif

namespace bench {

template <class T>
WORKLOAD T axpy(T x, T y) {
  return T{2.5} * x + y;
}

template <class T>
WORKLOAD T angle(T y, T x) {
  return std::atan2(y, x);
}

WORKLOAD float radius(float y, float x) { return std::sqrt(x * x + y * y); }
inline std::pair<float, float> polar(float y, float x) { return {radius(y, x), angle(y, x)}; }

// A call's price, at a rate of 0.02 and a volatility of 0.3.
WORKLOAD float black_scholes(float spot, float strike, float years) {
  constexpr float root_half = 0.70710678F;
  const float spread = 0.3F * std::sqrt(years);
  const float d1 = (std::log(spot / strike) + 0.065F * years) / spread;
  return 0.5F * spot * std::erfc(-d1 * root_half) -
         0.5F * strike * std::exp(-0.02F * years) * std::erfc(-(d1 - spread) * root_half);
}

WORKLOAD std::uint8_t add_u8(std::uint8_t a, std::uint8_t b) {
  return static_cast<std::uint8_t>(a + b > 255 ? 255 : a + b);
}
WORKLOAD float rgb_norm(std::uint8_t pixel, float mean) {
  return (static_cast<float>(pixel) - mean) * 0.017F;
}
WORKLOAD float squared_difference(float x, float y) { return (x - y) * (x - y); }

WORKLOAD float gelu(float x) { return 0.5F * x * std::erfc(-0.70710678F * x); }
WORKLOAD float wave(float x, float y) { return std::pow(x, y) + std::sin(x * y); }
WORKLOAD double softplus(double x) { return std::log1p(std::exp(x)); }

// Kilometres from (0.9, 0.1), in radians.
WORKLOAD double haversine(double latitude, double longitude) {
  const double north = std::sin((latitude - 0.9) / 2);
  const double east = std::sin((longitude - 0.1) / 2);
  return 12742 * std::asin(std::sqrt(north * north + 0.6216099682706644 * std::cos(latitude) * east * east));
}

WORKLOAD int mandelbrot(float c_re, float c_im) {
  float re = 0;
  float im = 0;
  int step = 0;
  for (; step < 256 && re * re + im * im <= 4; ++step) {
    const float next = re * re - im * im + c_re;
    im = 2 * re * im + c_im;
    re = next;
  }
  return step;
}

// By Newton's method, for a year's call at a spot price of 1 and a rate of 0.
inline float implied_volatility(float price, float strike) {
  const float moneyness = -std::log(strike);
  float volatility = 0.5F;
  for (int step = 0; step < 50; ++step) {
    const float d1 = moneyness / volatility + volatility / 2;
    const float excess = 0.5F * std::erfc(-d1 * 0.70710678F) -
                         0.5F * strike * std::erfc((volatility - d1) * 0.70710678F) - price;
    if (std::abs(excess) < 1e-6F) break;
    volatility -= excess / (0.39894228F * std::exp(-d1 * d1 / 2));
  }
  return volatility;
}

// The eccentric anomaly, by Newton's method.
inline double kepler(double mean_anomaly, double eccentricity) {
  double anomaly = eccentricity < 0.8 ? mean_anomaly : 3.141592653589793;
  for (int step = 0; step < 50; ++step) {
    const double excess = anomaly - eccentricity * std::sin(anomaly) - mean_anomaly;
    if (std::abs(excess) < 1e-12) break;
    anomaly -= excess / (1 - eccentricity * std::cos(anomaly));
  }
  return anomaly;
}

// Names, and the bits of the greatest length.
inline constexpr std::array<std::pair<const char*, unsigned>, 3> segment_workloads{
    {{"segments_short", 6}, {"segments", 13}, {"segments_long", 22}}};

// Each number of bits is as common a length as the next.
inline std::vector<std::int64_t> segment_offsets(std::int64_t count, unsigned length_bits) {
  std::vector<std::int64_t> offsets{0};
  for (std::uint64_t k = 1; offsets.back() < count; ++k)
    offsets.push_back(offsets.back() + 1 +
                      static_cast<std::int64_t>(k * 2654435761 % (1U << k % (length_bits + 1))));
  offsets.back() = count;
  return offsets;
}

using flow_state = std::array<double, 5>;
using metric = std::array<std::array<double, 3>, 3>;
using fluxes = std::array<std::array<double, 5>, 3>;

// The memory traffic of examples/flux.cpp, 44 doubles a point, with its inviscid part.
inline void flux(const flow_state& u, const metric& smats, fluxes& f) {
  const double pressure = 0.4 * (u[4] - 0.5 * (u[1] * u[1] + u[2] * u[2] + u[3] * u[3]) / u[0]);
  for (std::size_t i = 0; i < 3; ++i) {
    const double speed = (smats[i][0] * u[1] + smats[i][1] * u[2] + smats[i][2] * u[3]) / u[0];
    for (std::size_t k = 0; k < 5; ++k) f[i][k] = 0.5 * f[i][k] + speed * u[k];
    for (std::size_t j = 0; j < 3; ++j) f[i][j + 1] += pressure * smats[i][j];
    f[i][4] += pressure * speed;
  }
}

}  // namespace bench
