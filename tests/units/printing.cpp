// Arrays as text. The expected strings are NumPy's.
#include <support/sides.hpp>
#include <ufunc/format.hpp>

namespace {

template <class T>
ufunc::array<T> array_of(std::initializer_list<T> values) {
  return ufunc::to(ufunc::cpu, values);
}

}  // namespace

TEST_CASE("arrays print as NumPy prints them") {
  CHECK(to_string(ufunc::add(ufunc::arange<int>(12), -3).reshape({2, 2, 3})) ==
        "[[[-3 -2 -1]\n"
        "  [ 0  1  2]]\n"
        "\n"
        " [[ 3  4  5]\n"
        "  [ 6  7  8]]]");
  CHECK(to_string(array_of({1.5, -20.0, double{NAN}, 0.125})) == "[  1.5   -20.        nan   0.125]");
  CHECK(to_string(array_of({1e-5, 2.25, 1e120})) == "[1.00e-005 2.25e+000 1.00e+120]");
  CHECK(to_string(array_of({1.0F / 3, 2.0F})) == "[0.33333334 2.        ]");
  CHECK(to_string(array_of({true, false})) == "[ True False]");
  CHECK(to_string(array_of<std::complex<double>>({{1, 2.5}, {-3, -1}})) == "[ 1.+2.5j -3.-1.j ]");
  CHECK(to_string(ufunc::multiply(ufunc::arange<int>(30), 1000)) ==
        "[    0  1000  2000  3000  4000  5000  6000  7000  8000  9000 10000 11000\n"
        " 12000 13000 14000 15000 16000 17000 18000 19000 20000 21000 22000 23000\n"
        " 24000 25000 26000 27000 28000 29000]");
  CHECK(to_string(ufunc::arange<int>(2000).reshape({100, 20})) ==
        "[[   0    1    2 ...   17   18   19]\n"
        " [  20   21   22 ...   37   38   39]\n"
        " [  40   41   42 ...   57   58   59]\n"
        " ...\n"
        " [1940 1941 1942 ... 1957 1958 1959]\n"
        " [1960 1961 1962 ... 1977 1978 1979]\n"
        " [1980 1981 1982 ... 1997 1998 1999]]");
  CHECK(to_string(ufunc::full({}, 2.0)) == "2.0");
  CHECK(to_string(ufunc::empty<int>({0, 3})) == "[]");
}

TEST_CASE("only a GPU takes an ordinal") {
  CHECK(to_string(ufunc::gpu(2)) == "gpu(2)");
  CHECK_THROWS_WITH_AS(ufunc::cpu(1), doctest::Contains("only a GPU has an ordinal"), ufunc::error);
}

TEST_CASE("streams and fmt take arrays, shapes and places") {
  const auto a = array_of({1, 20});
  CHECK((std::ostringstream() << a << a.shape() << a.place()).str() == "[ 1 20](2)cpu");
  CHECK(fmt::format("{} {} {} {}", a, a.flip(0), a.shape(), ufunc::gpu(1)) == "[ 1 20] [20  1] (2) gpu(1)");
}
