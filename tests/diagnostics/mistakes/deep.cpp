// Mistakes that no check in the headers foresees, and so only ufuncc can shorten.
#include "given.hpp"

constexpr auto x_of = ufunc::vectorize([](auto p) { return p.x; });                // error: not a structure
constexpr auto y_of = ufunc::vectorize([](auto p) -> float { return p.y; });       // error: not a structure
constexpr auto zero = ufunc::vectorize([](auto& x) { x = 0; }, ufunc::fast_math);  // error: cannot assign

// The second step of the fold gives another type than the first.
struct drifting {
  int operator()(char a, char b) const { return a + b; }
  double operator()(int a, int b) const { return a + b; }
};

struct unrelated {
  int operator()(char a, char b) const;
  void* operator()(int a, int b) const;
};

// Its result is declared, so Clang instantiates it at the end of the file, and has forgotten the call.
struct late {
  template <class T>
  T operator()(T a, T) const {
    return a.z;  // error: not a structure
  }
};

template <class T>
void through_template(const T& operand) {
  of_int(operand);  // error: floating-point
}

void deep() {
  x_of(floats);                                                  // note: requested here
  y_of(ints);                                                    // note: requested here
  zero(floats);                                                  // note: requested here
  through_template(floats);                                      // note: requested here
  of_int(doubles);                                               // error: floating-point
  of_int(doubles);                                               // The same mistake is not reported twice.
  ufunc::vectorize(drifting{}).reduce(std::string());            // error: implicitly; use ufunc::cast<T>$
  ufunc::zeros<std::string>({3});                                // error: copy-construct and to destroy$
  ufunc::vectorize([](std::array<int, 0>) { return 0; })(ints);  // error: 1 to 4 levels
  ufunc::view<std::string> words;                                // error: copy-construct and to destroy$
  ufunc::vectorize(unrelated{}).reduce(std::string());           // error: an element does not convert
  ufunc::vectorize(late{}).reduce(ints);                         // note: in this call of ufunc
  ufunc::full({3}, 1.0F).field(&point::x);                       // error: does not compile for the types
}

auto late_mark = [](int n) UFUNC { return n; };  // error: right after a lambda's captures
