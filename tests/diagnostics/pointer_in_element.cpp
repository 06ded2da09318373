#include <ufunc/ufunc.hpp>

struct reference {
  const int* target;
};

UFUNC int follow(reference from) {
  return *from.target;  // error: a pointer that comes from an element
}

auto run(const std::vector<reference>& links) { return ufunc::vectorize<follow>()(links); }
