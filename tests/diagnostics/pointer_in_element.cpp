#include <ufunc/ufunc.hpp>

struct link {
  const int* target;
};

UFUNC int follow(link from) {
  return *from.target;  // error: a pointer that comes from an element
}

auto run(const std::vector<link>& links) { return ufunc::vectorize<follow>()(links); }
