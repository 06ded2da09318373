// Spells the elements of one array alike, by NumPy's default print options.
#pragma once

#include <ufunc/detail/abi.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <complex>
#include <sstream>
#include <string>
#include <vector>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

inline void align_right(std::vector<std::string>& words) {
  std::size_t width = 0;
  for (const std::string& word : words) width = std::max(width, word.size());
  for (std::string& word : words) word.insert(0, width - word.size(), ' ');
}

struct number_parts {
  std::string whole;
  std::string fraction;
  std::string exponent;  // with its letter and its sign
};

// The fewest digits that tell the value from its neighbours, but at most `most_digits` after the point.
template <std::floating_point T>
number_parts split_number(T value, std::chars_format style, std::size_t most_digits) {
  std::array<char, 128> room{};
  std::string text(room.data(), std::to_chars(room.begin(), room.end(), value, style).ptr);
  const auto fraction_of = [&] {
    const std::size_t stop = std::min(text.find('e'), text.size());
    const std::size_t start = std::min(text.find('.'), stop - 1) + 1;
    return text.substr(start, stop - start);
  };
  if (fraction_of().size() > most_digits) {
    text.assign(room.data(),
                std::to_chars(room.begin(), room.end(), value, style, static_cast<int>(most_digits)).ptr);
  }
  std::string fraction = fraction_of();
  fraction.erase(fraction.find_last_not_of('0') + 1);
  return {text.substr(0, text.find_first_of(".e")), fraction,
          text.substr(std::min(text.find('e'), text.size()))};
}

template <std::floating_point T>
std::string special_value(T value) {
  if (std::isnan(value)) return "nan";
  return value < 0 ? "-inf" : "inf";
}

template <std::floating_point T>
std::string spell_alone(T value) {
  if (!std::isfinite(value)) return special_value(value);
  const bool is_plain =
      value == 0 || (std::abs(value) >= T{1e-4} && std::abs(value) < (sizeof(T) == 4 ? T{1e6} : T{1e16}));
  const number_parts parts =
      split_number(value, is_plain ? std::chars_format::fixed : std::chars_format::scientific, 30);
  if (parts.fraction.empty()) return parts.whole + (is_plain ? ".0" : parts.exponent);
  return parts.whole + "." + parts.fraction + parts.exponent;
}

// Their points line up. `shows_plus` is for imaginary parts.
template <std::floating_point T>
std::vector<std::string> spell_together(const std::vector<T>& values, bool shows_plus) {
  T largest = 0;
  T least = INFINITY;
  for (const T value : values) {
    if (!std::isfinite(value) || value == 0) continue;
    largest = std::max(largest, std::abs(value));
    least = std::min(least, std::abs(value));
  }
  const bool is_plain =
      largest < (sizeof(T) == 4 ? T{1e6} : T{1e8}) && least >= T{1e-4} && !(largest / least > 1000);
  std::vector<number_parts> parts;
  std::size_t digits = 0;
  std::size_t exponent_width = 0;
  for (const T value : values) {
    parts.push_back(split_number(std::isfinite(value) ? value : 0,
                                 is_plain ? std::chars_format::fixed : std::chars_format::scientific, 8));
    digits = std::max(digits, parts.back().fraction.size());
    exponent_width = std::max(exponent_width, parts.back().exponent.size());
  }
  std::vector<std::string> words;
  for (number_parts& part : parts) {
    const T value = values[words.size()];
    part.fraction.resize(digits, is_plain ? ' ' : '0');
    if (!is_plain) part.exponent.insert(2, exponent_width - part.exponent.size(), '0');
    const std::string word =
        std::isfinite(value) ? part.whole + "." + part.fraction + part.exponent : special_value(value);
    words.push_back(shows_plus && word[0] != '-' ? "+" + word : word);
  }
  align_right(words);
  return words;
}

template <class T>
std::vector<std::string> in_common_style(const std::vector<T>& values, bool is_alone) {
  std::vector<std::string> words;
  if constexpr (std::is_floating_point_v<T>) {
    return is_alone ? std::vector{spell_alone(values[0])} : spell_together(values, false);
  } else {
    for (const T& value : values) {
      if constexpr (std::is_same_v<T, bool>) {
        words.push_back(value ? std::string(is_alone ? "" : " ") + "True" : "False");
      } else if constexpr (std::is_integral_v<T>) {
        words.push_back(std::to_string(value));
      } else {
        words.push_back((std::ostringstream() << value).str());
      }
    }
    align_right(words);
    return words;
  }
}

template <class T>
std::vector<std::string> in_common_style(const std::vector<std::complex<T>>& values, bool /*is_alone*/) {
  std::vector<T> real;
  std::vector<T> imaginary;
  for (const std::complex<T>& value : values) {
    real.push_back(value.real());
    imaginary.push_back(value.imag());
  }
  std::vector<std::string> words = spell_together(real, false);
  auto next = words.begin();
  for (std::string& part : spell_together(imaginary, true))
    *next++ += part.insert(part.find_last_not_of(' ') + 1, "j");
  return words;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
