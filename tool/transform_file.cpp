// The steps that concern the whole file. lower_site.cpp and build_blocks.cpp have those of the two targets.
#include "transform_file.hpp"

#include "cpu/build_blocks.hpp"
#include "emit_records.hpp"
#include "gpu/compile_kernels.hpp"
#include "isolate_closures.hpp"
#include "report.hpp"
#include "sites/extract_site.hpp"
#include "sites/normalise_site.hpp"
#include "sites/site_module.hpp"

#include <fmt/format.h>

#include <future>

namespace ufunc::tool {
namespace {

// Returns the bitcode of each site.
std::vector<std::string> make_site_modules(Module& file, std::span<const found_site> sites, file_facts& facts,
                                           step_runner& steps) {
  call_target_finder finder(file);
  std::vector<std::string> modules;
  for (const found_site& site : sites) {
    std::unique_ptr<Module> module;
    steps.run(step::extract, site.facts.name,
              [&] { return (module = extract_site(site, facts, finder)).get(); });
    steps.run(step::normalise, site.facts.name, *module, [&] {
      normalise_site(*module);
      modules.push_back(to_bitcode(*module));
    });
  }
  return modules;
}

verdict run_steps(Module& file, file_facts& facts, const options& chosen, step_runner& steps) {
  const std::string file_name = file.getSourceFileName();
  std::vector<found_site> sites;
  steps.run(step::find_sites, file_name, file, [&] { sites = find_sites(file, facts); });
  const std::vector<std::string> modules = make_site_modules(file, sites, facts, steps);

  const kernel_compiler compiler(chosen);
  std::vector<lowered_site> lowered(sites.size());
  for (std::size_t index = 0; index < sites.size(); ++index) {
    if (compiler.is_available() || chosen.emit_cuda) {
      lowered[index] = lower_site(modules[index], fmt::format("site{}", index), steps);
    } else {
      lowered[index].refusal = problem{.message = compiler.reason(), .fix = {}, .location = {}, .chain = {}};
    }
  }
  if (!report_problems(lowered)) return verdict::fail;
  if (chosen.emit_cuda) {
    fmt::print("{}", cuda_program(lowered));
    return verdict::stop;
  }

  // NVRTC needs nothing from LLVM, so it works meanwhile.
  std::vector<kernel_module> kernels;
  std::future<std::string> compiling = std::async(std::launch::async, [&] {
    return steps.write(step::nvrtc, file_name,
                       [&] { return sizes_in_words(kernels = compiler.compile(lowered)); });
  });
  std::vector<built_blocks> blocks;
  for (std::size_t index = 0; index < sites.size(); ++index)
    blocks.push_back(build_blocks(modules[index], fmt::format("ufunc.cpu{}.", index), steps));
  if (chosen.report) report_sites(sites, lowered, blocks, compiler.targets_in_words());
  compiling.get();

  steps.run(step::emit, file_name, file, [&] {
    isolate_closures(file, facts);
    emit_records(file, sites, lowered, blocks, kernels);
  });
  return verdict::emit;
}

}  // namespace

// No exception may pass through Clang, which is built without them.
verdict transform_file(Module& file, file_facts& facts, const options& chosen) {
  try {
    step_runner steps(chosen.watch);
    const verdict next = run_steps(file, facts, chosen, steps);
    steps.report_times();
    return next;
  } catch (const std::exception& failure) {
    fmt::print(stderr, "ufuncc: error: {}\n", failure.what());
    return verdict::fail;
  }
}

}  // namespace ufunc::tool
