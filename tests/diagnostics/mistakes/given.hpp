// What the mistaken calls work with.
#pragma once

#include <ufunc/ufunc.hpp>

#include <deque>
#include <list>
#include <span>

struct point {
  float x, y;
};

UFUNC inline int same_int(int n) { return n; }
UFUNC inline float sum_of(float a, float b) { return a + b; }

inline constexpr auto of_int = ufunc::vectorize<same_int>();
inline constexpr auto of_two = ufunc::vectorize<sum_of>();
inline constexpr auto halve = ufunc::vectorize([](float& x) { x /= 2; });
inline constexpr auto first_in_row = ufunc::vectorize([](std::span<const float> row) { return row[0]; });

inline std::vector<int> ints;
inline std::vector<float> floats;
inline std::vector<double> doubles;
inline std::vector<point> points;
inline const std::vector<float> constants;
inline std::list<float> linked;
inline float* pointer;
