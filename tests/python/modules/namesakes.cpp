// Functions with the names, the types and the meanings of NumPy's ufuncs, so that NumPy's own give the right
// results.
#include <ufunc/python.hpp>

#include <cmath>
#include <complex>
#include <numeric>

namespace {

namespace nb = nanobind;
using ufunc::associative;
using ufunc::vectorize;
using ufunc::python::def;
using ufunc::python::identity;

template <class... Types>
struct types {
  template <class... Others>
  constexpr types<Types..., Others...> operator+(types<Others...> /*others*/) const {
    return {};
  }
};
constexpr types<bool> truths;
constexpr types<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t,
                std::int64_t, std::uint64_t>
    integers;
constexpr types<_Float16, float, double> reals;
constexpr types<std::complex<float>, std::complex<double>> complexes;

template <class T>
using unary = T(T);
template <class T>
using binary = T(T, T);
template <class T>
struct comparing : std::type_identity<bool(T, T)> {};
template <class A, class B>
struct comparing<std::pair<A, B>> : std::type_identity<bool(A, B)> {};
template <class T>
using comparison = typename comparing<T>::type;
template <class T>
using running = void(std::span<const T>, std::span<T>);
template <class T>
using splitting = std::pair<T, T>(T);
template <class T>
using scaling = T(T, std::int64_t);
template <class T>
using product = T(std::span<const T>, std::span<const T>);

template <template <class> class Signature, class... Types, class... Rest>
void def_each(types<Types...> /*types*/, nb::module_& module, const char* name, const Rest&... rest) {
  def<Signature<Types>...>(module, name, rest...);
}

// <cmath> has nothing for halves.
template <class T>
auto widened(T value) {
  return static_cast<std::conditional_t<std::is_same_v<T, _Float16>, float, T>>(value);
}

// NumPy orders complex numbers by their real parts first.
template <class T>
auto key(T value) {
  if constexpr (requires { value.imag(); }) {
    return std::pair{value.real(), value.imag()};
  } else {
    return value;
  }
}

template <bool IsGreatest>
constexpr auto extreme = [](auto a, auto b) {
  if (a != a || b != b) return a != a ? a : b;
  return (IsGreatest ? key(a) < key(b) : key(b) < key(a)) ? b : a;
};

constexpr auto less = []<class A, class B>(A a, B b) {
  if constexpr (std::is_same_v<A, B>) {
    return a < b;
  } else {
    return std::cmp_less(a, b);
  }
};

// Wraps, where a signed type would overflow.
template <class T>
T difference(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<std::uint64_t>(a) - static_cast<std::uint64_t>(b));
  } else {
    return a - b;
  }
}

constexpr auto dot = []<class T>(std::span<const T> a, std::span<const T> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), T{});
};

using triple = std::array<double, 3>;
triple cross(triple a, triple b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

constexpr auto cumsum = [](auto a, auto sums) { std::partial_sum(a.begin(), a.end(), sums.begin()); };

}  // namespace

NB_MODULE(namesakes, module) {
  constexpr auto numbers = integers + reals + complexes;
  def_each<binary>(truths + numbers, module, "add", ufunc::add);
  def_each<binary>(truths + numbers, module, "multiply", ufunc::multiply);
  def_each<binary>(truths + numbers, module, "maximum", vectorize(extreme<true>, associative));
  def_each<binary>(truths + numbers, module, "minimum", vectorize(extreme<false>, associative));
  def_each<binary>(truths + integers, module, "bitwise_and",
                   vectorize([](auto a, auto b) { return a & b; }, associative), identity(-1));
  def_each<binary>(numbers, module, "subtract", vectorize([](auto a, auto b) { return difference(a, b); }));
  def_each<binary>(types<float, double>{} + complexes, module, "divide",
                   vectorize([](auto a, auto b) { return a / b; }));
  def_each<binary>(reals, module, "hypot",
                   vectorize([](auto a, auto b) { return std::hypot(widened(a), widened(b)); }), identity(0));
  def_each<unary>(numbers, module, "negative", vectorize([]<class T>(T a) {
                    if constexpr (std::is_integral_v<T>)
                      return difference(T{}, a);
                    else
                      return static_cast<T>(-a);
                  }));
  def_each<unary>(reals + complexes, module, "sqrt", vectorize([](auto x) { return std::sqrt(widened(x)); }));
  def_each<unary>(reals + complexes, module, "sin", vectorize([](auto x) { return std::sin(widened(x)); }));
  def_each<comparison>(
      truths + integers +
          types<std::pair<std::int64_t, std::uint64_t>, std::pair<std::uint64_t, std::int64_t>>{} + reals,
      module, "less", vectorize(less));
  def_each<splitting>(reals, module, "modf", vectorize([]<class T>(T x) {
                        auto whole = widened(x);
                        const auto fraction = std::modf(widened(x), &whole);
                        return std::pair{static_cast<T>(fraction), static_cast<T>(whole)};
                      }));
  def_each<scaling>(reals, module, "ldexp",
                    vectorize([](auto x, std::int64_t n) { return std::scalbln(widened(x), n); }));
  def_each<product>(types<std::int64_t, double>{}, module, "inner1d", vectorize(dot));
  def<triple(triple, triple)>(module, "cross1d", vectorize<cross>());
  def_each<running>(types<std::int64_t, double>{}, module, "cumsum", vectorize(cumsum));
}
