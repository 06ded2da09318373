// The launch policy: what it says of each architecture, and the teams that it chooses for rows.
#include <runtime/launch/teams.hpp>
#include <support/sides.hpp>

using namespace ufunc::detail;
using namespace ufunc::detail::cuda;

namespace {

constexpr device_limits h100{.architecture = 90, .multiprocessors = 132, .memory_bytes_a_second = 3.35e12};
constexpr row_traits one_free_loop{
    .loops = 1, .has_teams = true, .shared_item_operations = 4, .repeated_operations = 5};

row_sizes rows_of_floats(std::int64_t count, std::int64_t width) {
  return {.count = count, .most_items = width, .longest_bytes = 4 * width, .read_bytes = 4 * width};
}

std::int64_t team_size(const row_traits& loops, std::int64_t count, std::int64_t width) {
  return choose_teams(policy_for(90), h100, loops, rows_of_floats(count, width))
      .value_or(team_choice{.size = 0})
      .size;
}

}  // namespace

TEST_CASE("an architecture without figures of its own gets those of the nearest older one") {
  CHECK(policy_for(87).resident_threads == policy_for(86).resident_threads);
  CHECK(policy_for(103).reread_bytes == policy_for(100).reread_bytes);
  CHECK(policy_for(130).operations_a_second == policy_for(120).operations_a_second);
  CHECK(policy_for(75).resident_threads == 1024);
}

TEST_CASE("what is fitted to one card is off for the others") {
  for (const int architecture : known_architectures)
    CHECK((policy_for(architecture).idle_shared_bytes > 0) == (architecture == 90));
}

TEST_CASE("the cost model's rates follow the card") {
  const cost_policy large = costs_of(policy_for(90), h100);
  CHECK(large.operations_a_second == doctest::Approx(cost_policy{}.operations_a_second).epsilon(0.02));
  const cost_policy small = costs_of(policy_for(75), {.architecture = 75, .multiprocessors = 40});
  CHECK(small.operations_a_second < large.operations_a_second / 5);
  CHECK(small.bus_bytes_a_second < large.bus_bytes_a_second);
}

TEST_CASE("teams grow with the rows, and as the rows get fewer") {
  CHECK(team_size(one_free_loop, 1 << 20, 4) == 0);
  CHECK(team_size(one_free_loop, 1 << 20, 8) == 1);
  CHECK(team_size(one_free_loop, 1 << 20, 64) == 4);
  CHECK(team_size(one_free_loop, 1 << 14, 4096) == 128);
  CHECK(team_size(one_free_loop, 64, 1 << 20) == 1024);
  CHECK(team_size(one_free_loop, 1, 1 << 28) == 0);
}

TEST_CASE("a team is small where most of it would wait, or repeat the others' work") {
  row_traits ordered = one_free_loop;
  ordered.keeps_order = true;
  CHECK(team_size(ordered, 1 << 20, 4096) == policy_for(90).ordered_team);
  CHECK(team_size(ordered, 22'000, 3000) * 22'000 <= 1024 * h100.multiprocessors);
  row_traits repeating = one_free_loop;
  repeating.repeated_item_operations = 100;
  CHECK(team_size(repeating, 1 << 20, 4096) == 1);
}

TEST_CASE("every choice of teams can be launched on every architecture") {
  std::mt19937 bits(5);
  for (int turn = 0; turn < 20'000; ++turn) {
    const row_traits loops{.loops = static_cast<std::uint8_t>(1 + bits() % 3),
                           .has_teams = bits() % 8 != 0,
                           .keeps_order = bits() % 2 == 0,
                           .shared_item_operations = static_cast<float>(bits() % 50),
                           .repeated_operations = static_cast<float>(bits() % 500)};
    const auto any_size = [&] { return 1 + static_cast<std::int64_t>(bits() % (1U << bits() % 24)); };
    const std::int64_t count = any_size();
    const device_limits gpu{.multiprocessors = static_cast<int>(1 + bits() % 200)};
    const auto teams = choose_teams(policy_for(known_architectures[bits() % known_architectures.size()]), gpu,
                                    loops, rows_of_floats(count, any_size()));
    if (!teams) continue;
    const std::int64_t threads = teams->size * teams->block_teams;
    REQUIRE((threads % 32 == 0 && threads <= 1024 && teams->most_blocks > 0));
  }
}
