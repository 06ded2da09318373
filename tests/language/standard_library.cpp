// The language and the standard library, in kernels, with no mark on callees.
#include "against_scalar.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <complex>
#include <cstring>
#include <functional>
#include <numbers>
#include <numeric>
#include <optional>
#include <variant>

using namespace ufunc::test;

namespace {

template <class T>
double every_complex_function(double x, double y) {
  const std::complex<T> a(static_cast<T>(4 * x - 2), static_cast<T>(4 * y - 2));
  const std::complex<T> b(static_cast<T>(y), 2);
  const std::array results{a * b / (a - b), std::exp(a),          std::log(a),
                           std::sqrt(a),    std::pow(a, b),       std::sin(a),
                           std::cos(a),     std::tan(a + b * b),  std::sinh(a),
                           std::cosh(a),    std::tanh(a + b * b), std::asin(a),
                           std::acos(a),    std::atan(a),         std::asinh(a),
                           std::acosh(a),   std::atanh(a),        std::polar(std::abs(a), std::arg(b))};
  const std::complex<T> chosen = results[static_cast<std::size_t>(x * 1e4) % results.size()];
  return static_cast<double>(chosen.real() + 3 * chosen.imag());
}

struct shape_base {
  virtual double area(double size) const = 0;
  virtual ~shape_base() = default;
};
struct square final : shape_base {
  double area(double size) const override { return size * size; }
};
struct disc final : shape_base {
  explicit disc(double factor) : pi(factor) {}
  double area(double size) const override { return pi * size * size; }
  double pi;
};

int partitions(int n, int largest) {  // NOLINT(misc-no-recursion)
  if (n <= 0 || largest == 0) return n == 0 ? 1 : 0;
  return partitions(n - largest, largest) + partitions(n, largest - 1);
}

struct point {
  float x, y, z;
};
struct colour {
  std::uint8_t r, g, b;
};
struct large {
  std::array<double, 6> items;
};
[[gnu::noinline]] point turned(point p, colour c) { return c.g > 100 ? point{p.z, p.x, p.y} : p; }
[[gnu::noinline]] large doubled_at(large values, std::size_t i) { return values.items[i] *= 2, values; }

constexpr auto cubes = [] {
  std::array<float, 32> table{};
  for (std::size_t i = 0; i < table.size(); ++i) table[i] = static_cast<float>(i * i * i);
  return table;
}();
constexpr std::array<const char*, 3> words{"one", "three", "eleven"};

// On AArch64 libgcc's division fuses its products whatever the flags, so there its method is written out.
std::complex<double> unfused_quotient(std::complex<double> a, std::complex<double> b) {
#ifdef __x86_64__
  return a / b;
#else
  if (std::abs(b.real()) < std::abs(b.imag())) {
    a = {a.imag(), -a.real()};
    b = {b.imag(), -b.real()};
  }
  const double ratio = b.imag() / b.real();
  const double norm = b.imag() * ratio + b.real();
  return {(a.real() + a.imag() * ratio) / norm, (a.imag() - a.real() * ratio) / norm};
#endif
}

}  // namespace

TEST_EVERYWHERE("cmath in both precisions") {
  const auto all = []<class T>(T x, T y) {
    int exponent = 0;
    int quotient = 0;
    T whole = 0;
    const T split = std::frexp(9 * x, &exponent) + std::modf(9 * y, &whole) + std::remquo(x, y, &quotient);
    return std::sin(x) + std::cos(y) + std::tan(x) + std::asin(x) + std::acos(y) + std::atan(x) +
           std::atan2(x, y) + std::sinh(x) + std::cosh(y) + std::tanh(x) + std::asinh(x) + std::acosh(1 + y) +
           std::atanh(x) + std::exp(x) + std::exp2(y) + std::expm1(x) + std::log(x) + std::log2(y) +
           std::log10(x) + std::log1p(y) + std::pow(x, y) + std::pow(T{2}, x) + std::cbrt(x) + std::sqrt(y) +
           std::hypot(x, y) + std::erf(x) + std::erfc(y) + std::tgamma(1 + x) + std::lgamma(y) +
           std::fma(x, y, x) + std::fmod(x, y) + std::remainder(x, y) + std::floor(9 * x) + std::ceil(9 * y) +
           std::trunc(9 * x) + std::round(9 * y) + std::nearbyint(9 * x) + std::fdim(x, y) + std::fmin(x, y) +
           std::fmax(x, y) + std::copysign(x, -y) + std::ldexp(x, 3) + std::logb(y) + std::nextafter(x, y) +
           split + whole +
           static_cast<T>(std::lround(9 * x) + std::lrint(9 * y) + std::ilogb(x) + exponent + quotient % 2 +
                          std::isnormal(x) + std::isfinite(y) + std::signbit(x - y) + std::fpclassify(x));
  };
  check_against_scalar([all] UFUNC(double x, double y) { return all(x, y); }, 1e-14);
  check_against_scalar(
      [all] UFUNC(double x, double y) { return all(static_cast<float>(x), static_cast<float>(y)); }, 1e-5);
}

TEST_EVERYWHERE("the special functions of C++17") {
  check_against_scalar(
      [] UFUNC(double x, double y) {
        return std::cyl_bessel_j(1.5, 9 * x) + std::legendre(3, y) + std::beta(1 + x, y) +
               std::comp_ellint_1(x) + std::expint(y) + std::hermite(4, x) + std::riemann_zeta(2 + y) +
               std::hypot(x, y, 1.0) + std::lerp(x, y, 0.25);
      },
      1e-12);
}

TEST_EVERYWHERE("std::complex") {
  check_against_scalar([] UFUNC(double x, double y) { return every_complex_function<double>(x, y); }, 1e-13);
  check_against_scalar([] UFUNC(double x, double y) { return every_complex_function<float>(x, y); }, 2e-5);
  const auto x = random_values<double>(301, 0.001, 0.999, 1);
  const auto y = random_values<double>(301, 0.001, 0.999, 2);
  const auto divide = ufunc::vectorize([] UFUNC(double a, double b) {
    return (std::complex(a, b) * std::complex(b, 2.0) / std::complex(b, a)).imag();
  });
  CHECK(divide(x, y).to_vector() == tabulate(301, [&](std::size_t i) {
          return unfused_quotient(std::complex(x[i], y[i]) * std::complex(y[i], 2.0), {y[i], x[i]}).imag();
        }));
}

TEST_EVERYWHERE("std::complex at the ends of its range") {
  using number = std::complex<float>;
  const auto apply = [] UFUNC(int which, number z) {
    if (which < 2) return which == 0 ? std::atanh(z) : std::sinh(z);
    return which == 2 ? std::exp(z) : (which == 3 ? std::asin(z) : std::tanh(z));
  };
  constexpr float least = std::numeric_limits<float>::denorm_min();
  const std::vector which{0, 0, 1, 1, 2, 3, 4};
  const std::vector<number> given{{1, 1e-39F},  {0, NAN}, {88, least},  {89, 1},
                                  {180, least}, {0, NAN}, {0, INFINITY}};
  const std::vector<number> found = ufunc::vectorize(apply)(here.put(which), here.put(given)).to_vector();
  const auto agrees = [](float a, float b) {
    return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a / b - 1) < 1e-5F;
  };
  for (std::size_t i = 0; i < given.size(); ++i) {
    CAPTURE(i);
    CHECK(agrees(found[i].real(), apply(which[i], given[i]).real()));
    CHECK(agrees(found[i].imag(), apply(which[i], given[i]).imag()));
  }
}

TEST_EVERYWHERE("std::array with algorithms") {
  check_against_scalar([] UFUNC(double x, double y) {
    std::array<double, 20> values{};
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = std::fmod(x * static_cast<double>(i * i + 1), y);
    std::sort(values.begin(), values.end());
    const auto below = std::lower_bound(values.begin(), values.end(), y / 2) - values.begin();
    return std::accumulate(values.begin(), values.begin() + 3, std::clamp(values[9], 0.1, 0.4)) +
           static_cast<double>(below);
  });
}

TEST_EVERYWHERE("optional, variant, tuple, function, chrono, bit and numbers") {
  check_against_scalar([] UFUNC(double x, double y) {
    const std::optional<double> gap = x > y ? std::optional(x - y) : std::nullopt;
    std::variant<int, float, std::pair<short, double>> held = static_cast<int>(9 * x);
    if (y > 0.3) held = static_cast<float>(y);
    if (y > 0.6) held = std::pair<short, double>{2, x};
    const auto [size, index] =
        std::tuple{std::visit([](auto value) { return sizeof value; }, held), held.index()};
    const std::function<double(double)> scaled = [x](double v) { return v * x; };
    const auto elapsed = std::chrono::duration_cast<std::chrono::minutes>(
        std::chrono::duration<double, std::ratio<3600>>(99 * y));
    const auto bits = std::bit_cast<std::uint64_t>(x);
    const int counts = std::popcount(bits) + std::countl_zero(static_cast<std::uint16_t>(bits)) +
                       std::countr_zero(std::rotl(bits, 7));
    return gap.value_or(-1) + std::optional(y).value() + scaled(std::numbers::pi) + counts +
           static_cast<double>(size + index) +
           static_cast<double>(elapsed.count() + __builtin_bswap32(static_cast<std::uint32_t>(bits)));
  });
}

TEST_EVERYWHERE("random engines and distributions") {
  check_against_scalar(
      [] UFUNC(double x, double y) {
        std::minstd_rand engine(static_cast<unsigned>(1e6 * x) + 1);
        const double normal = std::normal_distribution(y, 2.0)(engine);
        return normal + std::gamma_distribution(2.0, y)(engine);
      },
      1e-13);
  check_against_scalar(
      [] UFUNC(double x, double y) {
        std::mt19937 engine(static_cast<unsigned>(1e6 * x));
        const int die = std::uniform_int_distribution(1, 6)(engine);
        return die + std::exponential_distribution(y)(engine);
      },
      1e-13);
  check_against_scalar(
      [] UFUNC(double x, double y) {
        ufunc::philox engine(7, static_cast<std::uint64_t>(1e6 * x));
        const int count = std::poisson_distribution(30 * y)(engine);
        return count + std::uniform_real_distribution(0.0, y)(engine);
      },
      1e-13);
}

// From the known-answer tests of Random123, by Salmon, Moraes, Dror and Shaw.
TEST_EVERYWHERE("philox gives the published values") {
  using block = std::array<std::uint32_t, 4>;
  using key = std::array<std::uint32_t, 2>;
  const std::vector<block> counters{
      {0, 0, 0, 0}, {~0U, ~0U, ~0U, ~0U}, {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}};
  const std::vector<key> keys{{0, 0}, {~0U, ~0U}, {0xa4093822, 0x299f31d0}};
  const std::vector<block> expected{{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8},
                                    {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd},
                                    {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}};
  const auto draw = ufunc::vectorize([] UFUNC(block counter, key seed) {
    ufunc::philox engine(std::bit_cast<std::uint64_t>(seed),
                         std::bit_cast<std::array<std::uint64_t, 2>>(counter)[1]);
    for (int word = 0; word < 4; ++word)
      engine.discard(std::bit_cast<std::array<std::uint64_t, 2>>(counter)[0] / 4 * 4);
    engine.discard(std::uint64_t{counter[0]} % 4 * 4);
    return block{engine(), engine(), engine(), engine()};
  });
  CHECK(draw(counters, keys).to_vector() == expected);
}

TEST_EVERYWHERE("128-bit integers, halves, enums, unions, bit-fields and switches") {
  check_against_scalar([] UFUNC(double x, double y) {
    const auto a = static_cast<std::uint64_t>(1e19 * x);
    const auto wide = static_cast<__int128>(a) * static_cast<std::int64_t>(-1e18 * y);
    const __int128 quotient = wide / 1000003;
    return static_cast<double>(wide % (a + 3)) + static_cast<double>(wide >> 75) +
           static_cast<double>(quotient);
  });
  check_against_scalar([] UFUNC(double x, double y) {
    const auto product =
        static_cast<_Float16>(static_cast<_Float16>(x) * static_cast<_Float16>(static_cast<float>(y)));
    return static_cast<_Float16>(product + static_cast<_Float16>(1));
  });
  check_against_scalar([] UFUNC(double x, double y) {
    enum class step : std::uint8_t { keep, grow, shrink, flip, other };
    union {
      float real;
      std::uint32_t bits;
    } punned{static_cast<float>(y)};
    struct {
      int low : 5;
      unsigned high : 19;
    } fields{static_cast<int>(30 * x) - 15, punned.bits >> 13};
    switch (static_cast<step>(5 * x)) {
      case step::keep: return y;
      case step::grow: fields.high += 7; [[fallthrough]];
      case step::shrink: return fields.high * 0.5;
      case step::flip: return -y * fields.low;
      default: return x;
    }
  });
}

TEST_EVERYWHERE("structs by value, constant tables, recursion and virtual calls") {
  check_against_scalar([] UFUNC(double x, double y) {
    const point p =
        turned({static_cast<float>(x), 2, static_cast<float>(y)}, {1, static_cast<std::uint8_t>(255 * y), 3});
    return p.x * p.y - p.z + doubled_at({{x, y, 3, 4, 5, 6}}, static_cast<std::size_t>(6 * x)).items[1];
  });
  check_against_scalar([] UFUNC(double x, double y) {
    return cubes[static_cast<std::size_t>(32 * x)] +
           static_cast<double>(std::strlen(words[static_cast<std::size_t>(3 * y)]));
  });
  check_against_scalar(
      [] UFUNC(double x, double y) { return partitions(static_cast<int>(14 * x), static_cast<int>(9 * y)); });
  check_against_scalar([] UFUNC(double x, double y) {
    const square first;
    const disc second(3 + x);
    return (x > 0.5 ? static_cast<const shape_base&>(first) : second).area(y);
  });
}

TEST_EVERYWHERE("fast math is close, and may fuse") {
  const auto formula = []
      UFUNC(float x) { return std::exp(-x) * std::sin(x) / std::sqrt(x) + std::log(x) * std::pow(x, 1.5F); };
  const auto x = random_values<float>(100, 0.5, 3);
  const auto results = ufunc::vectorize(formula, ufunc::fast_math)(x);
  for (std::size_t i = 0; i < x.size(); ++i)
    CHECK(results[i] == doctest::Approx(formula(x[i])).epsilon(1e-5));
  const auto fused = ufunc::vectorize([] UFUNC(float a, float c) { return a * a + c; }, ufunc::fast_math);
  const std::string_view set = ufunc::detail::isa_name(ufunc::detail::widest_isa());
  const bool has_fma = HAS_KERNELS && (here.where.is_gpu() || set != "sse2");
  CHECK(fused(std::vector(3, 1 + 0x1p-12F), -(1 + 0x1p-11F)).item(2) == (has_fma ? 0x1p-24F : 0));
}

TEST_EVERYWHERE("printf prints") {
  const auto printed = output_of([] {
    ufunc::vectorize([] UFUNC(int i, double x) {
      if (i == 2) std::printf("%s %d is %.1f\n", "element", i, x);
    })(ufunc::iota(5), 0.5);
    ufunc::synchronize();
  });
  CHECK(printed == "element 2 is 0.5\n");
}
