// Builds the text of an error, away from the paths that succeed.
#pragma once

#include <ufunc/place.hpp>
#include <ufunc/shape.hpp>

#include <string>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

inline void append(std::string& text, const char* piece) { text += piece; }
inline void append(std::string& text, const std::string& piece) { text += piece; }
inline void append(std::string& text, const shape& piece) { text += to_string(piece); }
inline void append(std::string& text, place piece) { text += to_string(piece); }
template <std::integral Integer>
void append(std::string& text, Integer piece) {
  text += std::to_string(piece);
}

template <class... Pieces>
[[gnu::cold, gnu::noinline]] std::string message(const Pieces&... pieces) {
  std::string text;
  (append(text, pieces), ...);
  return text;
}

template <class Error, class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Pieces&... pieces) {
  throw Error(message(pieces...));
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
