// Fills an 8 x 128 x 128 x 1024 field from its coordinates, with no memory beyond its own 512 MiB.
#include <ufunc/ufunc.hpp>

#include <cmath>
#include <cstdio>

UFUNC inline float wave_packet(float time, float z, float y, float x) {
  const float along = x / 64 - time - 4;
  const float across = ((y - 64) * (y - 64) + (z - 64) * (z - 64)) / 1024;
  return std::exp(-along * along - across) * std::cos(6 * along);
}

int main() {
  using ufunc::index;
  auto field = ufunc::empty<float>({8, 128, 128, 1024}, ufunc::automatic);
  ufunc::vectorize<wave_packet>()(index(0), index(1), index(2), index(3), ufunc::out(field));

  const float sample = field.item(3, 70, 60, 450);
  std::printf("filled %s on %s; at (3, 70, 60, 450) it is %f\n", to_string(field.shape()).c_str(),
              to_string(field.place()).c_str(), static_cast<double>(sample));
  return std::abs(sample - wave_packet(3, 70, 60, 450)) < 1e-6F ? 0 : 1;
}
