// ufuncc: a compiler launcher that gives ufunc's call sites GPU kernels and tuned CPU loops.
#include "driver/build.hpp"

#include <runtime/policy/policy.hpp>
#include <ufunc/gpu.hpp>

#include <fmt/format.h>
#include <llvm/Config/llvm-config.h>
#include <sys/resource.h>

namespace {

using ufunc::tool::options;

// Clang recurses deeply in templates.
void raise_stack_limit() {
  constexpr rlim_t wanted = rlim_t{64} << 20;
  rlimit limit{};
  if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur >= wanted) return;
  limit.rlim_cur = std::min(wanted, limit.rlim_max);
  setrlimit(RLIMIT_STACK, &limit);
}

int run(const options& chosen) {
  switch (chosen.action) {
    case options::request::help: fmt::print("{}", ufunc::tool::usage); return 0;
    case options::request::version:
      fmt::print("ufuncc {} (Clang {})\n", UFUNC_VERSION, LLVM_VERSION_STRING);
      return 0;
    case options::request::policy:
      fmt::print("{}", ufunc::detail::cuda::policy_in_words(ufunc::detail::cuda::known_architectures));
      return 0;
    case options::request::runtime:
      fmt::print("{}\n", ufunc::tool::runtime_library_for(chosen.command));
      return 0;
    case options::request::doctor:
      ufunc::detail::install_runtime();
      fmt::print("{}", ufunc::doctor());
      return 0;
    case options::request::build: break;
  }
  raise_stack_limit();
  return ufunc::tool::build(chosen) == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(ufunc::tool::parse_options({argv + 1, argv + argc}));
  } catch (const std::exception& failure) {
    fmt::print(stderr, "ufuncc: error: {}\n", failure.what());
    return 1;
  }
}
