// Errors that have nothing to do with ufunc, in a file that uses it.
#include "given.hpp"

#include <algorithm>

#define HALF(x) ((x) / undeclared)

void to(int, int);

template <class T>
int member_of(T value) {
  return value.member;
}

int own_errors() {
  of_int(ints);
  int unused;
  to("a");
  std::sort(linked.begin(), linked.end());
  const auto f = ufunc::vectorize([](int n) { return n + nowhere; });
  return member_of(1.5) + HALF(3) + floats.sise()
}
