#include <ufunc/ufunc.hpp>

int count_of(int n) {
  std::vector<int> items(n, 1);  // error: heap allocation
  items.push_back(n);
  return items[n / 2];
}

UFUNC int twice(int n) {
  return 2 * count_of(n);  // note: in count_of, called from twice
}

auto result = ufunc::vectorize<twice>()(3);
