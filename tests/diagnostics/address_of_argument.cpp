#include <ufunc/ufunc.hpp>

struct body {
  double mass;
  double pull_on(const body& other) const {
    return this == &other ? 0 : mass;  // warning: the address of a copy of the element
    // fix: pass ufunc::iota(n), and take the element from a captured array
  }
};

auto run(const std::vector<body>& bodies) {
  return ufunc::vectorize([&] UFUNC(const body& own) {
    double total = 0;
    for (const body& next : bodies) total += next.pull_on(own);
    return total;
  })(bodies);
}
