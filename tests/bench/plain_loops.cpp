// The CPU workloads as plain loops, to be built with each peer's flags. Usage: plain_loops PEER
#include "cpu_workloads.hpp"

namespace {

template <auto Function, class Result, class... Inputs>
[[gnu::noinline]] void loop(std::size_t count, Result* __restrict result,
                            const Inputs* __restrict... inputs) {
#ifdef _OPENMP
#pragma omp parallel for schedule(dynamic, count / 512 + 1)
#endif
  for (std::size_t i = 0; i < count; ++i) result[i] = Function(inputs[i]...);
}

[[gnu::noinline]] void polar_loop(std::size_t count, float* __restrict radii, float* __restrict angles,
                                  const float* y, const float* x) {
#ifdef _OPENMP
#pragma omp parallel for
#endif
  for (std::size_t i = 0; i < count; ++i) {
    radii[i] = bench::radius(y[i], x[i]);
    angles[i] = bench::angle(y[i], x[i]);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  bench::for_each_workload([&](auto workload, auto result, const auto& first, const auto&... rest) {
    bench::report_workload(workload.name, argv[1], first.size(), [&] {
      if constexpr (requires { result.second; }) {
        polar_loop(first.size(), result.first.data(), result.second.data(), first.data(), rest.data()...);
      } else {
        loop<workload.function>(first.size(), result.data(), first.data(), rest.data()...);
      }
      asm volatile("" : : "r"(&result) : "memory");
    });
  });
}
