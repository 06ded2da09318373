// Memory that an element allocates, and frees before it ends.
#include "counting.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <numeric>
#include <unordered_map>

using namespace ufunc;
using namespace ufunc::test;

TEST_EVERYWHERE("a vector grows with the data") {
  check_counting(here, 1000, 0, [](int n) {
    std::vector<int> orbit{n};
    while (n > 1) orbit.push_back(n = n % 2 != 0 ? 3 * n + 1 : n / 2);
    return orbit[orbit.size() / 2];
  });
}

TEST_EVERYWHERE("ordered, hashed and linked containers serve as scratch space") {
  check_counting(here, 40, 0, [](int n) {
    std::map<int, int> counts;
    std::unordered_map<int, int> last;
    std::list<int> order;
    for (int k = 0; k <= n; ++k) {
      ++counts[k * k % 17];
      last[k % 23] = k;
      order.push_front(k);
      if (k % 5 == 4) counts.erase(k % 17);
    }
    int sum = last[n % 23] + order.back() + order.front();
    for (const auto& [key, count] : counts) sum = sum * 3 % 10'007 + key * count;
    return sum;
  });
}

TEST_EVERYWHERE("a long string is built and read") {
  check_counting(here, 64, 0, [](int n) {
    std::string text;
    for (int k = 0; k < n; ++k) text += std::to_string(k * n);
    return static_cast<int>(std::ranges::count(text, '1') + std::ssize(text));
  });
}

TEST_EVERYWHERE("space that is freed is used again") {
  check_counting(here, 32, 0, [](int n) {
    int sum = 0;
    for (int round = 0; round < 200; ++round) {
      std::vector<int> first(static_cast<std::size_t>(500 + n), round);
      const auto second = std::make_unique<std::vector<int>>(first);
      first = {};
      sum += (*second)[static_cast<std::size_t>(round)];
    }
    return sum;
  });
}

TEST_EVERYWHERE("an element that needs more than its scratch space ends on the CPU") {
  check_counting(here, 64, 4, [](int n) {
    std::vector<int> items(n % 16 == 0 ? 100'000 : 100);
    std::iota(items.begin(), items.end(), n);
    return items[static_cast<std::size_t>(n)] + items.back();
  });
  if (here.where.is_gpu()) CHECK(last_run().reason.c_str() == doctest::Contains("scratch"));
}

TEST_EVERYWHERE("memory that an element returns is the host's") {
  const auto made = run_counting(here, 16, 8, [](int n) { return n % 2 == 0 ? new int(n) : nullptr; });
  for (int n = 0; n < 16; n += 2) {
    const std::unique_ptr<int> owned(made[static_cast<std::size_t>(n)]);
    CHECK(*owned == n);
  }
}

TEST_EVERYWHERE("a captured container is copied and changed") {
  const std::vector<int> table = random_values<int>(50, 0, 1000);
  check_counting(here, 50, 0, [&](int n) {
    std::vector<int> copy = table;
    std::nth_element(copy.begin(), copy.begin() + n, copy.end());
    return copy[static_cast<std::size_t>(n)];
  });
}
