// Functions whose code is in an archive and in a shared library.
#include "counting.hpp"
#include "exported/models.hpp"
#include "exported/series.h"

#include <algorithm>
#include <numeric>

using namespace ufunc;
using namespace ufunc::test;

namespace {

std::vector<int> reported_codes;
void note_error(const char* /*reason*/, int code) { reported_codes.push_back(code); }
void throw_error(const char* reason, int /*code*/) { throw std::domain_error(reason); }

double power_law(double x, const void* parameters) { return *static_cast<const double*>(parameters) * x * x; }

}  // namespace

TEST_EVERYWHERE("an exported function sees the static tables that its host code has set") {
  for (const double scale : {1.0, 4.0}) {
    set_scale(scale);
    check_counting(here, 100, 0, [](int i) { return scaled_series(i / 8.0); });
  }
}

TEST_EVERYWHERE("statics of one name in two exported files stay apart") {
  offset_in_series(-7);
  offset_in_errors(-900);
  const auto results =
      run_counting(here, 50, 0, [](int i) { return offset_in_series(i) + offset_in_errors(i); });
  CHECK(results == tabulate(50, [](std::size_t i) { return 3 * static_cast<int>(i) + 907; }));
}

TEST_EVERYWHERE("a library's error handler runs once for each element that calls it") {
  const auto root = [](int i) { return checked_root(i % 100 == 99 ? -i : i * i); };
  const auto expected =
      tabulate(1000, [](std::size_t i) { return i % 100 == 99 ? -1 : static_cast<double>(i); });
  reported_codes.clear();
  set_error_handler(note_error);
  CHECK(run_counting(here, 1000, 10, root) == expected);
  std::ranges::sort(reported_codes);
  CHECK(reported_codes == tabulate(10, [](std::size_t k) { return 100 * static_cast<int>(k) - 999; }));

  set_error_handler(throw_error);
  CHECK_FAILS(std::domain_error, "negative", vectorize(root)(numbers_below(1000), here.on()));
  ignore_errors();
  CHECK(run_counting(here, 1000, 0, root) == expected);
}

TEST_EVERYWHERE("after a library's lazy initialisation the other elements go back to the GPU") {
  forget_squares();
  check_counting(here, 20'000, 1, [](int i) { return lazy_square(i); });
  CHECK(times_squares_were_made() == 1);
}

TEST_EVERYWHERE("a library calls back a function of the user's") {
  check_counting(here, 64, 0, [](int i) {
    const double factor = i;
    return integrate(power_law, &factor, 2);
  });
}

TEST_EVERYWHERE("a library allocates, sorts and frees") {
  check_counting(here, 64, 0, [](int i) { return median_of_cosines(i + 1); });
}

TEST_EVERYWHERE("a pointer into a library's constants is the host's") {
  check_counting(here, 8, 0, [](int i) { return name_of_sign(i - 4); });
}

TEST_EVERYWHERE("elements that count in a library's static each get a number of their own") {
  const int first = next_ticket() + 1;
  auto tickets = run_counting(here, 40'000, 10'000, [](int i) { return i % 4 == 0 ? next_ticket() : -1; });
  std::erase(tickets, -1);
  std::ranges::sort(tickets);
  CHECK(tickets == tabulate(10'000, [&](std::size_t k) { return first + static_cast<int>(k); }));
}

TEST_EVERYWHERE("a library's thread_local and its unexported callee are left to the CPU") {
  check_counting(here, 128, 4, [](int i) { return per_thread_value(i); });
  check_counting(here, 128, 8, [](int i) { return through_unexported(i); });
  if (here.where.is_gpu()) CHECK(last_run().reason.c_str() == doctest::Contains("'unexported'"));
}

TEST_EVERYWHERE("virtual calls reach classes that only a shared library knows") {
  std::vector<std::unique_ptr<model>> models;
  for (int kind = 0; kind < 3; ++kind) models.push_back(make_model(kind));
  check_counting(here, 64, 0, [&](int i) { return models[static_cast<std::size_t>(i % 3)]->value(i); });
}

TEST_EVERYWHERE("a shared library's member function reads its object, and throws") {
  const table small(10);
  const auto item = [&](int i) { return small.at(i); };
  CHECK_FAILS(std::out_of_range, "no item 10", vectorize(item)(numbers_below(11), here.on()));
  check_counting(here, 10, 0, item);
  const auto results = vectorize([](int i) { return table::usual().at(i); })(numbers_below(64), here.on());
  CHECK(results.to_vector() == tabulate(64, [](std::size_t i) { return 3 * static_cast<int>(i); }));
  CHECK(last_run().finished_on_cpu <= 1);
}

TEST_EVERYWHERE("the program and a shared library see one global") {
  shared_bias = 100;
  check_counting(here, 20, 0, [](int i) { return biased_prime(i) + shared_bias + primes[i % 5]; });
}

TEST_EVERYWHERE("a fold calls exported code") {
  set_scale(2);
  double expected = 0;
  for (int i = 0; i < 32; ++i) expected += scaled_series(i);
  const auto series = vectorize([](int i) { return scaled_series(i); });
  CHECK(add.reduce(series.lazy(numbers_below(32)), here.on()) == expected);
}

TEST_EVERYWHERE("two files may give one object different types") {
  const auto results =
      run_counting(here, 40, 0, [](int i) { return scale_twice(i % 8, i * i * i * i * i % 8); });
  CHECK(results[3] == 8);
  CHECK(results[2] == 3);
}

TEST_EVERYWHERE("a library's function is used though the C library has one of its name") {
  const auto results = run_counting(here, 40, 0, [](int i) { return gamma(i); });
  CHECK(results[5] == 20);
}

TEST_EVERYWHERE("elements take turns at a buffer that the C library writes, and at a captured workspace") {
  CHECK(run_counting(here, 40'000, 10'000, [](int i) { return through_shared_buffer(i); }) ==
        numbers_below(40'000));
  cursor shared{};
  CHECK(run_counting(here, 40'000, 5000, [&](int i) { return move_cursor(&shared, i); }) ==
        numbers_below(40'000));
}

TEST_EVERYWHERE("a variadic logger that is switched off stops no element") {
  check_counting(here, 40, 0, [](int i) { return logged(i); });
}

TEST_EVERYWHERE("a loop writes through a library, and takes turns at the library's own variables") {
  std::vector<cursor> cursors(5000);
  for_each(
      cursors.size(), [&] UFUNC(std::size_t i) { move_cursor(&cursors[i], static_cast<int>(8 * i)); },
      here.on());
  CHECK(last_run().finished_on_cpu == 0);
  CHECK(tabulate(5000, [&](std::size_t i) { return cursors[i].last / 8; }) == numbers_below(5000));

  const int first = next_ticket() + 1;
  std::vector<int> tickets(40'000);
  for_each(tickets.size(), [&](std::size_t i) { tickets[i] = i % 4 == 0 ? next_ticket() : -1; }, here.on());
  std::erase(tickets, -1);
  std::ranges::sort(tickets);
  CHECK(tickets == tabulate(10'000, [&](std::size_t k) { return first + static_cast<int>(k); }));
}
