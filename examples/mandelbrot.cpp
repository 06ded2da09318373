// Draws the Mandelbrot set. Usage: mandelbrot [PICTURE.ppm]
#include <ufunc/ufunc.hpp>

#include <complex>
#include <cstdio>
#include <fstream>

struct pixel {
  std::uint8_t red, green, blue;
};

UFUNC inline pixel shade(float row, float column) {
  const std::complex<float> c(column / 500 - 2.2F, row / 500 - 1.2F);
  std::complex<float> z = 0;
  for (int step = 0; step < 255; ++step) {
    z = z * z + c;
    if (std::norm(z) <= 4) continue;
    const auto channel = [step](int speed) {
      return static_cast<std::uint8_t>(step * speed < 255 ? step * speed : 255);
    };
    return {channel(3), channel(7), channel(16)};
  }
  return {0, 0, 0};
}

int main(int argc, char** argv) {
  constexpr int height = 1200;
  constexpr int width = 1500;
  const char* const path = argc > 1 ? argv[1] : "mandelbrot.ppm";
  const ufunc::array<pixel> picture =
      ufunc::vectorize<shade>().outer(ufunc::iota(height), ufunc::iota(width));

  std::ofstream file(path, std::ios::binary);
  file << "P6\n" << width << ' ' << height << "\n255\n";
  file.write(reinterpret_cast<const char*>(picture.data()), sizeof(pixel) * height * width);
  if (!file.flush()) return std::fprintf(stderr, "cannot write %s\n", path), 1;
  std::printf("wrote %s, drawn on %s\n", path, to_string(ufunc::last_run().place).c_str());
  // 0 is inside the set, and the corner is outside.
  return picture(600, 1100).blue == 0 && picture(0, 1499).blue > 0 ? 0 : 1;
}
