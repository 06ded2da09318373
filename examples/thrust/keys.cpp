// Built with ufuncc, which makes the kernels.
#include "keys.hpp"

ufunc::function<std::uint32_t(float, float)> morton_key() {
  return ufunc::vectorize([] UFUNC(float x, float y) {
    const auto column = static_cast<std::uint32_t>(x * 65535);
    const auto row = static_cast<std::uint32_t>(y * 65535);
    std::uint32_t key = 0;
    for (int bit = 0; bit < 16; ++bit)
      key |= (column >> bit & 1) << 2 * bit | (row >> bit & 1) << (2 * bit + 1);
    return key;
  });
}
