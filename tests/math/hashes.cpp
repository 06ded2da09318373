// Each function gives the same bits on every machine that has a fused multiply-add. This program needs no
// MPFR, so it can be built for another machine. If a function was changed on purpose, put the table that the
// failure prints in recorded_hashes.inc.
#include "sites.hpp"

#include <support/sides.hpp>

#include <algorithm>
#include <bit>
#include <cinttypes>
#include <cstdio>

using namespace ufunc::test;

namespace {

struct hashes {
  std::string name;
  std::uint64_t of_floats;
  std::uint64_t of_doubles;

  bool operator==(const hashes&) const = default;
};

// Machines differ in the NaNs that they make, so all count as one.
template <class T>
std::uint64_t hash_of(const side& here, const math_function& function) {
  std::uint64_t hash = 0;
  for (const T result : results_of(function.id, hard_arguments<T>(function, 20'480), here.where)) {
    hash ^= std::isnan(result) ? ~std::uint64_t{0} : std::bit_cast<std::uint64_t>(double{result});
    hash = std::rotl(hash * 0x9e3779b97f4a7c15, 29) + 1;
  }
  return hash;
}

}  // namespace

TEST_EVERYWHERE("each math function has its recorded bits") {
  const std::string_view instructions = ufunc::detail::isa_name(ufunc::detail::widest_isa());
  if (!here.where.is_gpu() && instructions == "sse2")
    SKIP("without fused multiply-adds the last bits differ");
  const std::vector<hashes> recorded{
#include "recorded_hashes.inc"
  };
  std::vector<hashes> found;
  std::string changed;
  for (const math_function& function : math_functions) {
    found.push_back({function.name, hash_of<float>(here, function), hash_of<double>(here, function)});
    if (std::ranges::count(recorded, found.back()) == 0) changed += std::string(" ") + function.name;
  }
  CHECK(changed == "");
  if (changed.empty()) return;
  for (const auto& [name, of_floats, of_doubles] : found)
    std::printf("{\"%s\", 0x%016" PRIx64 ", 0x%016" PRIx64 "},\n", name.c_str(), of_floats, of_doubles);
}
