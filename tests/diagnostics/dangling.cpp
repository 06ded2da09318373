#include <ufunc/ufunc.hpp>

#include <ranges>
#include <span>

using ints = std::vector<int>;

auto lazy_of_local() {
  const ints local(9);
  return ufunc::add.lazy(1, local);  // warning: local variable 'local'
}

ufunc::view<int> view_of_local() {
  std::array<int, 3> local{};
  return local;  // warning: local variable 'local'
}

ufunc::view<int> view_of_range(ints& named) {
  std::ranges::subrange part(named.begin(), named.end() - 1);
  return part;
}

std::size_t size_of(const ufunc::view<const int>& items) { return items.size(); }

std::size_t sizes(ints& named) {
  const ufunc::view<const int> gone = ints(9);  // warning: will be destroyed
  // None of these dangles.
  const ufunc::view<int> of_span = std::span(named);
  const ufunc::view<int> of_array = ufunc::zeros<int>({9});
  const auto owner = ufunc::add.lazy(ufunc::add.lazy(named, ints(9)), 1);
  return gone.size() + of_span.size() + of_array.size() + size_of(ints(9)) + sizeof owner;
}
