// See arguments.hpp.
#include "arguments.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace ufunc::test {
namespace {

// clang-format off
constexpr std::array landmarks{
    // Where a series gives way to another formula, or an exponent is taken out.
    0.25, 0.34657359027997264, 0.41421356237309503, 0.29289321881345248, 0.5, 0.54930614433405489,
    0.66666666666666663, 0.69314718055994529, 0.70710678118654757, 0.75, 1.0, 1.0, 1.0, 1.3333333333333333,
    1.4142135623730951, 1.5, 2.0, 3.0, 0x1p17, 0x1p32,
    // Where results overflow, become subnormal and vanish: exp, exp2, exp10, sinh, erfc, tgamma and lgamma.
    88.722839052068352, 87.336544750553102, 103.97207708399179, 709.78271289338397, 708.39641853226408,
    745.13321910194122, 126.0, 128.0, 150.0, 1022.0, 1024.0, 1075.0, 38.531839444989586, 37.929779453661631,
    45.154499349597181, 308.25471555991675, 307.65265556858878, 323.60724533877976, 89.415986232628299,
    710.47586007394398, 9.1945, 10.0542, 26.5433, 27.2261, 35.040096, 171.62437695630272, 4.085003e36,
    2.5599833278516383e305,
    // Where tanh, expm1 and erf become constant.
    9.0109, 19.0615, 17.3287, 37.43, 3.9192, 5.9216,
    // The least of gamma, and the first zeros of lgamma below -2.
    1.4616321449683622, 2.4570247382208006, 2.7476826467274127, 3.1435808883499798, 3.9552942848585979,
    // Where numbers, or their squares, leave a format or have no fraction.
    0x1p-1022, 0x1p-511, 0x1p-126, 0x1p-63, 0x1p23, 0x1p31, 0x1p52, 0x1p63, 0x1p64, 0x1p127, 0x1p512, 0x1p1023,
    // The float and the double that are nearest to a multiple of pi / 2.
    0x1.f37c8ap95, 0x1.6ac5b262ca1ffp849};
// clang-format on

// No expression draws twice, since compilers differ in the order in which they evaluate operands.
template <class T>
class source {
  using limits = std::numeric_limits<T>;
  using bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  static constexpr int fraction_bits = limits::digits - 1;
  static constexpr int most_exponent = limits::max_exponent - 1;

 public:
  source(const math_function& function, std::uint64_t seed) : function_(function), state_(seed << 32) {}

  T typical() { return uniform(function_.low, function_.high); }

  // Neighbours are of one kind, so that whole vectors go without their rare branches.
  std::array<T, 3> hard(std::size_t position) {
    const std::size_t run = position / 32;
    const T x = of_kind(run);
    if (function_.takes == operands::one) return {x, 0, 0};
    if (function_.takes == operands::scaling) {
      const int reach = run % 3 == 0 ? 1 << between(0, 30) : 3 * most_exponent;
      return {x, static_cast<T>(between(-reach, reach)), 0};
    }
    if (run % 5 == 0) return cancelling();
    const T y = partner_of(x, run);
    return {x, y, function_.takes == operands::three ? of_kind(next()) : 0};
  }

 private:
  // SplitMix64.
  std::uint64_t next() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  int between(int least, int most) {
    const auto count = static_cast<std::uint64_t>(std::int64_t{most} - least + 1);
    return static_cast<int>(least + static_cast<std::int64_t>(next() % count));
  }

  // Every length up to `most_bits` is as likely as another.
  std::uint64_t short_integer(int most_bits) {
    const int length = between(0, most_bits);
    return next() & ((std::uint64_t{1} << length) - 1);
  }

  T either_sign(T x) { return next() % 2 == 0 ? x : -x; }

  // The sign of a NaN and its payload differ among machines, so there is only one.
  static T from_bits(bits pattern) {
    const T x = std::bit_cast<T>(pattern);
    return std::isnan(x) ? limits::quiet_NaN() : x;
  }

  T uniform(int low, int high) {
    constexpr std::int64_t unit = std::int64_t{1} << 55;
    const auto offset = static_cast<std::int64_t>(next() % static_cast<std::uint64_t>((high - low) * unit));
    return static_cast<T>(low * unit + offset) / unit;
  }

  T with_exponent(int least, int most) {
    const T significand = uniform(1, 2);
    return either_sign(std::ldexp(significand, between(least, most)));
  }

  T near(T x, int most_bits) {
    const auto steps = static_cast<bits>(short_integer(most_bits));
    return from_bits(std::bit_cast<bits>(x) + (next() % 2 == 0 ? steps : -steps));
  }

  T near_right_angles() {
    __extension__ using wide = unsigned __int128;
    constexpr std::uint64_t right_angle = 0xc90fdaa22168c235;  // times 2^63
    return near(std::ldexp(static_cast<T>(wide{right_angle} * (1 + short_integer(fraction_bits))), -63), 3);
  }

  T of_kind(std::uint64_t kind) {
    switch (kind % 8) {
      case 0: return from_bits(static_cast<bits>(next()));
      case 1: return typical();
      case 2: return with_exponent(-limits::digits, 10);
      case 3: return with_exponent(-3, 2);
      case 4: {
        const double landmark = landmarks[next() % landmarks.size()];
        return signed_near(landmark > limits::max() ? limits::max() : static_cast<T>(landmark));
      }
      case 5: return signed_near(static_cast<T>(short_integer(9)) / 2);
      case 6: return next() % 4 == 0 ? signed_near(0) : with_exponent(3, 34);
      default: return near_right_angles();
    }
  }

  T signed_near(T x) { return near(either_sign(x), fraction_bits - 2); }

  T partner_of(T x, std::size_t run) {
    if (run % 5 == 1) return of_kind(run);
    if (run % 5 == 2) return signed_near(x);
    if (run % 5 == 3) return of_kind(next());
    // The distance of the bits from those of 1 is about log2(x), so these powers span all finite results.
    const bits size = std::bit_cast<bits>(std::fabs(x));
    const bits one = std::bit_cast<bits>(T{1});
    const auto length = static_cast<int>(std::bit_width(size > one ? size - one : one - size));
    const int most = static_cast<int>(std::bit_width(unsigned{most_exponent})) + fraction_bits - length;
    const T exponent = with_exponent(most - 2, most);
    return x < 0 ? std::trunc(exponent) : exponent;
  }

  // x is nearly a multiple of half of y, or with three operands z is nearly -x * y.
  std::array<T, 3> cancelling() {
    const auto factor = static_cast<std::int64_t>(short_integer(31));
    const auto other = static_cast<std::int64_t>(short_integer(31));
    const int scale = between(limits::min_exponent - limits::digits, most_exponent - 31);
    const T product = near(std::ldexp(static_cast<T>(factor * other), scale), 1);
    const T scaled = std::ldexp(static_cast<T>(factor), scale);
    if (function_.takes == operands::three) return {scaled, -static_cast<T>(other), product};
    return {product, either_sign(2 * scaled), 0};
  }

  math_function function_;
  std::uint64_t state_;
};

template <class T>
std::vector<T> special_values() {
  using limits = std::numeric_limits<T>;
  std::vector<T> values{limits::quiet_NaN()};
  for (const T size : {T{0}, limits::denorm_min(), limits::min(), T{0.5}, T{1}, T{2}, T{2.5}, T{3},
                       2 / limits::epsilon() - 1, limits::max(), limits::infinity()}) {
    values.insert(values.end(), {size, -size});
  }
  return values;
}

template <class T>
arguments<T> special_arguments(const math_function& function) {
  std::vector<T> seconds{0};
  std::vector<T> thirds{0};
  if (function.takes == operands::scaling) {
    seconds = {0, 1, -1, 127, -149, 277, -278, 1023, -1074, 2098, -2099, 0x1p30, -0x1p31};
    if (function.id == function_id::scalbln) seconds.insert(seconds.end(), {0x1p32, -0x1p32, -0x1p63});
  } else if (function.takes != operands::one) {
    seconds = special_values<T>();
  }
  if (function.takes == operands::three) thirds = seconds;
  arguments<T> made;
  for (const T x : special_values<T>()) {
    for (const T y : seconds) {
      for (const T z : thirds) made.add(x, y, z);
    }
  }
  return made;
}

}  // namespace

template <class T>
arguments<T> typical_arguments(const math_function& function, std::size_t count) {
  source<T> numbers(function, 0);
  arguments<T> made(count);
  for (T& x : made.x) x = numbers.typical();
  if (function.takes != operands::one) std::ranges::generate(made.y, [&] { return numbers.typical(); });
  if (function.takes == operands::three) std::ranges::generate(made.z, [&] { return numbers.typical(); });
  return made;
}

template <class T>
arguments<T> hard_arguments(const math_function& function, std::size_t count, std::uint64_t seed) {
  source<T> numbers(function, seed);
  arguments<T> made = seed == 0 ? special_arguments<T>(function) : arguments<T>();
  for (std::size_t position = 0; position < count; ++position) {
    const auto [x, y, z] = numbers.hard(position);
    made.add(x, std::isnan(y) ? std::numeric_limits<T>::quiet_NaN() : y, z);
  }
  return made;
}

template arguments<float> typical_arguments(const math_function&, std::size_t);
template arguments<double> typical_arguments(const math_function&, std::size_t);
template arguments<float> hard_arguments(const math_function&, std::size_t, std::uint64_t);
template arguments<double> hard_arguments(const math_function&, std::size_t, std::uint64_t);

}  // namespace ufunc::test
