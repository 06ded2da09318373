// The list of steps.
#include "transform_file.hpp"

#include "cpu/build_blocks.hpp"
#include "emit_records.hpp"
#include "find_sites.hpp"
#include "gpu/compile_kernels.hpp"
#include "isolate_closures.hpp"
#include "report.hpp"

#include <fmt/format.h>

#include <future>

namespace ufunc::tool {
namespace {

verdict run_steps(Module& file, file_facts& facts, const options& chosen) {
  const std::vector<site> sites = find_sites(file, facts);
  const kernel_compiler compiler(chosen);

  std::vector<lowered_site> lowered(sites.size());
  for (std::size_t index = 0; index < sites.size(); ++index) {
    if (compiler.is_available() || chosen.emit_cuda) {
      lowered[index] = lower_site(sites[index], facts, fmt::format("site{}", index));
    } else {
      lowered[index].refusal = problem{.message = compiler.reason(), .fix = {}, .location = {}, .chain = {}};
    }
  }
  if (!report_problems(lowered)) return verdict::fail;
  if (chosen.emit_cuda) {
    fmt::print("{}", cuda_program(sites, lowered));
    return verdict::stop;
  }

  // NVRTC needs nothing from LLVM, so it works meanwhile.
  std::future<std::vector<kernel_module>> kernels =
      std::async(std::launch::async, [&] { return compiler.compile(sites, lowered); });
  std::vector<built_blocks> blocks;
  for (const site& next : sites) blocks.push_back(build_blocks(next, facts));
  if (chosen.report) report_sites(sites, lowered, blocks, compiler.targets_in_words());

  isolate_closures(file, facts);
  emit_records(file, sites, lowered, blocks, kernels.get());
  return verdict::emit;
}

}  // namespace

// No exception may pass through Clang, which is built without them.
verdict transform_file(Module& file, file_facts& facts, const options& chosen) {
  try {
    return run_steps(file, facts, chosen);
  } catch (const std::exception& failure) {
    fmt::print(stderr, "ufuncc: error: {}\n", failure.what());
    return verdict::fail;
  }
}

}  // namespace ufunc::tool
