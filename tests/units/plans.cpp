// The parts of a call that need no function: overlap, plans, boxes, division, and the count of cores.
#include <runtime/launch/arguments.hpp>
#include <runtime/staging/boxes.hpp>
#include <support/sides.hpp>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

using namespace ufunc::detail;

namespace {

std::array<std::byte, 4096> memory;

layout random_layout(std::mt19937& bits) {
  layout array;
  array.data = memory.data() + 2000 + bits() % 40;
  for (std::size_t axis = 0, rank = bits() % 4; axis < rank; ++axis) {
    array.extents.push_back(1 + static_cast<std::int64_t>(bits() % 4));
    array.stride_bytes[axis] = static_cast<std::int64_t>(bits() % 81) - 40;
  }
  return array;
}

// In row-major order.
std::vector<const std::byte*> bytes_of(const std::byte* data, std::span<const std::int64_t> extents,
                                       const std::int64_t* strides, std::int64_t item_bytes) {
  std::vector<const std::byte*> all;
  for (std::int64_t i = 0; i < (extents.empty() ? item_bytes : extents[0]); ++i) {
    const auto part = extents.empty()
                          ? std::vector{data + i}
                          : bytes_of(data + i * *strides, extents.subspan(1), strides + 1, item_bytes);
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

std::vector<const std::byte*> bytes_of(const layout& array, std::int64_t item_bytes) {
  return bytes_of(array.data, array.extents, array.stride_bytes.data(), item_bytes);
}

}  // namespace

TEST_CASE("overlap is exact") {
  std::mt19937 bits(1);
  for (int round = 0; round < 5000; ++round) {
    const layout a = random_layout(bits);
    const layout b = random_layout(bits);
    const auto of_a = bytes_of(a, 3);
    const std::set distinct(of_a.begin(), of_a.end());
    REQUIRE(overlaps_itself(a, 3, full_search) == (distinct.size() < of_a.size()));
    REQUIRE(share_bytes(a, 3, b, 2, full_search) ==
            std::ranges::any_of(bytes_of(b, 2), [&](auto* byte) { return distinct.contains(byte); }));
  }
}

TEST_CASE("in-place use and interleaved views are not copied") {
  std::array<float, 100> data{};
  const ufunc::view whole(data);
  const auto is_copied = [](const ufunc::view<float>& input, const ufunc::view<float>& output) {
    std::array arguments{argument{layout_of(input), slot_for<float>(slot_use::read)},
                         argument{layout_of(output), slot_for<float>(slot_use::write)}};
    const record code;
    const call call{code, nullptr, arguments, {}};
    const ufunc::shape extents = output.shape();
    stand_ins(call).protect_inputs(&extents);
    return arguments[0].array.data != layout_of(input).data;
  };
  CHECK(!is_copied(whole, whole));
  CHECK(!is_copied(whole.slice(0, 0, ufunc::end, 2), whole.slice(0, 1, ufunc::end, 2).flip(0)));
  CHECK(is_copied(whole.slice(0, 1), whole.slice(0, 0, -1)));
}

TEST_CASE("a plan pairs the same elements as the arrays do, in fewer loops") {
  std::mt19937 bits(2);
  for (int round = 0; round < 2000; ++round) {
    const layout a = random_layout(bits);
    const layout b = transposed(row_major(memory.data(), transposed(a).extents, 1));
    const std::array arguments{argument{a, {}}, argument{b, {.use = slot_use::write}}};
    plan loops;
    make_plan(loops, arguments, a.extents);
    const auto pairs = [](const auto& first, const auto& second) {
      std::set<std::pair<const std::byte*, const std::byte*>> all;
      for (std::size_t i = 0; i < first.size(); ++i) all.emplace(first[i], second[i]);
      return all;
    };
    const auto planned = [&](std::size_t k) {
      return bytes_of(loops.operands[k].data,
                      std::span(loops.shape).first(static_cast<std::size_t>(loops.rank)),
                      loops.operands[k].stride_bytes.data(), 1);
    };
    REQUIRE((pairs(planned(0), planned(1)) == pairs(bytes_of(a, 1), bytes_of(b, 1))));
    make_plan(loops, std::span(arguments).last(1), a.extents);
    REQUIRE(loops.rank == 1);
  }
}

TEST_CASE("boxes cover a plan in order") {
  const plan loops{.rank = 3, .operand_count = 0, .shape = {3, 11, 7}, .operands = {}};
  for (std::int64_t most = 1; most < 300; ++most) {
    const cuda::box_cutter boxes(loops, most, 2);
    std::int64_t covered = 0;
    for (std::int64_t index = 0; index < boxes.count(); ++index) {
      const cuda::box part = boxes[index];
      REQUIRE(part.first_element == covered);
      REQUIRE((part.first[0] * 11 + part.first[1]) * 7 + part.first[2] == covered);
      covered += part.extents[0] * part.extents[1] * part.extents[2];
      REQUIRE(covered - part.first_element <= most);
    }
    REQUIRE(covered == loops.size());
  }
}

TEST_CASE("dividers agree with division next to every multiple that matters") {
  for (const std::uint64_t extent :
       {1ULL, 2ULL, 3ULL, 7ULL, 641ULL, 16001ULL, (1ULL << 30) + 1, (1ULL << 31) - 1}) {
    const auto narrow = cuda::make_divider<std::uint32_t>(static_cast<std::int64_t>(extent));
    const auto wide = cuda::make_divider<std::uint64_t>(static_cast<std::int64_t>(extent));
    for (const std::uint64_t most : {(1ULL << 31) - 1, (1ULL << 63) - 1}) {
      for (const std::uint64_t n :
           {extent - 1, extent, most / extent * extent - 1, most / extent * extent, most}) {
        if (n < 1ULL << 31)
          CHECK((static_cast<std::uint32_t>((n * narrow.magic >> 32) + n) >> narrow.shift) == n / extent);
        CHECK(((static_cast<std::uint64_t>(static_cast<unsigned __int128>(n) * wide.magic >> 64) + n) >>
               wide.shift) == n / extent);
      }
    }
  }
}

TEST_CASE("the tightest cgroup quota and the affinity mask limit the threads") {
  const std::filesystem::path mount =
      std::filesystem::temp_directory_path() / ("ufunc_cgroup_" + std::to_string(getpid()));
  std::filesystem::create_directories(mount / "job/step");
  std::filesystem::create_directories(mount / "cpu/old");
  std::ofstream(mount / "job/cpu.max") << "250000 100000\n";
  std::ofstream(mount / "job/step/cpu.max") << "max 100000\n";
  std::ofstream(mount / "cpu/old/cpu.cfs_quota_us") << "400000\n";
  std::ofstream(mount / "cpu/old/cpu.cfs_period_us") << "100000\n";
  CHECK(cgroup_cores("0::/job/step\n", mount) == 3);
  CHECK(cgroup_cores("5:memory:/job\n4:cpu,cpuacct:/old\n", mount) == 4);
  CHECK(cgroup_cores("0::/\n", mount) == 0);
  std::filesystem::remove_all(mount);

  cpu_set_t all;
  cpu_set_t one;
  REQUIRE(process_affinity(all));
  CPU_ZERO(&one);
  CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
  sched_setaffinity(0, sizeof one, &one);
  CHECK(usable_cores() == 1);
  sched_setaffinity(0, sizeof all, &all);
}
