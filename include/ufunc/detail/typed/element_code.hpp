// Number types as DLPack codes them, and as NumPy names them.
#pragma once

#include <ufunc/detail/typed/signature.hpp>

#include <complex>
#include <string>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

struct element_code {
  enum : std::uint8_t { signed_integer = 0, unsigned_integer = 1, floating = 2, complex = 5, boolean = 6 };

  std::uint8_t kind;
  std::uint8_t bits;
  bool operator==(const element_code&) const = default;
};

template <class T>
constexpr element_code code_of() {
  static_assert((std::is_integral_v<T> || is_floating<T> || is_a<T, std::complex>) &&
                    sizeof(T) <= (is_a<T, std::complex> ? 16 : 8),
                "ufunc: other libraries' arrays hold bool, integers, floating-point or complex numbers");
  constexpr auto bits = static_cast<std::uint8_t>(8 * sizeof(T));
  if (std::is_same_v<T, bool>) return {element_code::boolean, bits};
  if (std::is_integral_v<T>)
    return {std::is_signed_v<T> ? element_code::signed_integer : element_code::unsigned_integer, bits};
  return {is_floating<T> ? element_code::floating : element_code::complex, bits};
}

inline std::string name_of(element_code code) {
  constexpr std::array<const char*, 6> kinds{"int", "uint", "float", "handle", "bfloat", "complex"};
  if (code.kind == element_code::boolean) return "bool";
  return (code.kind < kinds.size() ? kinds[code.kind] : "unknown") + std::to_string(code.bits);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
