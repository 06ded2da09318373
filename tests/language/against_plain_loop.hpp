// Checks a function of an int that reads the host's objects.
#pragma once

#include <support/sides.hpp>

namespace ufunc::test {

// The results for 0 to 63 must be exactly the plain loop's, and a GPU must have computed them all itself.
template <class Function, class... Tags>
void check_against_plain_loop(const side& here, const Function& function, Tags... tags) {
  const auto expected = tabulate(64, [&](std::size_t i) { return function(static_cast<int>(i)); });
  const auto got =
      vectorize(function, tags...)(tabulate(64, [](std::size_t i) { return static_cast<int>(i); }), here.on())
          .to_vector();
  CAPTURE(last_run().reason);
  CHECK(last_run().finished_on_cpu == 0);
  CHECK(got == expected);
}

}  // namespace ufunc::test
