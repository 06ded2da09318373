// The functions and sizes of the applied suite, as an application would write them. ufunc and the OpenMP
// loops call the very same functions. applied_peers.py repeats the data's formula, so that the checksums
// agree.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <span>

#ifndef UFUNC
#define UFUNC
#endif

namespace bench {

inline constexpr std::int64_t items = 1 << 26;
inline constexpr std::int64_t bodies = 16384;
inline constexpr std::int64_t points = 1 << 20;
inline constexpr std::int64_t centres = 256;
inline constexpr std::int64_t cells = 1 << 20;
inline constexpr std::int64_t matrices = 1 << 22;
inline constexpr std::int64_t samples = 5000;

using row = std::span<const float>;
using triple = std::array<float, 3>;
using complex = std::complex<float>;

// From 0.5 to 1.5.
UFUNC inline float noise(std::int64_t index, std::uint32_t seed) {
  std::uint32_t bits = static_cast<std::uint32_t>(index) * 2654435761U + seed * 40503U;
  bits = (bits ^ (bits >> 15)) * 1540483477U;
  return 0.5F + static_cast<float>(bits >> 8) * 0x1p-24F;
}

UFUNC inline std::int64_t cell_of(float position) {
  return std::min(static_cast<std::int64_t>((position - 0.5F) * cells), cells - 1);
}

UFUNC inline void softmax(row scores, std::span<float> shares) {
  float top = scores[0];
  for (const float score : scores) top = std::max(top, score);
  float total = 0;
  for (const float score : scores) total += std::exp(score - top);
  for (std::size_t i = 0; i < scores.size(); ++i) shares[i] = std::exp(scores[i] - top) / total;
}

UFUNC inline float cosine(row a, row b) {
  float both = 0;
  float first = 0;
  float second = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    both += a[i] * b[i];
    first += a[i] * a[i];
    second += b[i] * b[i];
  }
  return both / std::sqrt(first * second);
}

UFUNC inline void layer_norm(row values, row gains, std::span<float> result) {
  const auto count = static_cast<float>(values.size());
  float sum = 0;
  for (const float value : values) sum += value;
  const float mean = sum / count;
  float squares = 0;
  for (const float value : values) squares += (value - mean) * (value - mean);
  const float scale = 1 / std::sqrt(squares / count + 1e-5F);
  for (std::size_t i = 0; i < values.size(); ++i) result[i] = (values[i] - mean) * scale * gains[i];
}

UFUNC inline float spread(row values) {
  float low = values[0];
  float high = values[0];
  for (const float value : values) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  return high - low;
}

UFUNC inline double entropy(std::span<const double> shares) {
  double sum = 0;
  for (const double share : shares) sum -= share * std::log(share);
  return sum;
}

UFUNC inline void smooth(row values, std::span<float> result) {
  for (std::size_t i = 0; i < result.size(); ++i)
    result[i] = 0.25F * (values[i] + 2 * values[i + 1] + values[i + 2]);
}

UFUNC inline float diffuse_2d(float here, float up, float down, float left, float right) {
  return here + 0.2F * (up + down + left + right - 4 * here);
}

UFUNC inline float diffuse_3d(float here, float front, float back, float up, float down, float left,
                              float right) {
  return here + 0.1F * (front + back + up + down + left + right - 6 * here);
}

inline float interpolate(row table, float position) {
  const float place = (position - 0.5F) * static_cast<float>(table.size() - 1) * 0.999F;
  const int below = static_cast<int>(place);
  const float* pair = &table[static_cast<std::size_t>(below)];
  return pair[0] + (place - static_cast<float>(below)) * (pair[1] - pair[0]);
}

struct force {
  float x, y, z;
};

UFUNC inline force attraction(triple from, triple to) {
  const force way{to[0] - from[0], to[1] - from[1], to[2] - from[2]};
  const float nearness = 1 / std::sqrt(way.x * way.x + way.y * way.y + way.z * way.z + 0.01F);
  const float strength = nearness * nearness * nearness;
  return {way.x * strength, way.y * strength, way.z * strength};
}

UFUNC inline force add_forces(force a, force b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }

UFUNC inline float squared_distance(triple a, triple b) {
  const triple way{a[0] - b[0], a[1] - b[1], a[2] - b[2]};
  return way[0] * way[0] + way[1] * way[1] + way[2] * way[2];
}

UFUNC inline float bell(float x, float sample) { return std::exp(-50 * (x - sample) * (x - sample)); }

UFUNC inline float density(float x, row all) {
  float sum = 0;
  for (const float sample : all) sum += bell(x, sample);
  return sum;
}

UFUNC inline complex complex_product(complex a, complex b) { return a * b; }
UFUNC inline complex complex_exp(complex z) { return std::exp(z); }

UFUNC inline triple transform(const std::array<triple, 3>& matrix, triple vector) {
  triple result{};
  for (std::size_t i = 0; i < 3; ++i) {
    for (std::size_t j = 0; j < 3; ++j) result[i] += matrix[i][j] * vector[j];
  }
  return result;
}

}  // namespace bench
