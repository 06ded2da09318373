// See build_sites.hpp.
#include "build_sites.hpp"

#include "../ir/math_functions.hpp"
#include "../ir/system_symbols.hpp"
#include "../sites/extract_site.hpp"
#include "../sites/normalise_site.hpp"
#include "../sites/site_module.hpp"
#include "reproducible.hpp"

#include <fmt/format.h>

#include <future>

namespace ufunc::tool {
namespace {

// Numerical libraries reuse the C library's names that no standard reserves, such as gamma.
bool may_be_exported(const Function& function) {
  const bool is_unknown_math =
      !function.getName().starts_with("_") && !function.isIntrinsic() && !function.arg_empty() &&
      function.getArg(0)->getType()->isDoubleTy() && function.getReturnType()->isDoubleTy() &&
      math_function_of(function) == nullptr && !is_complex_function(function.getName());
  return function.isDeclaration() && (is_unknown_math || !is_system_symbol(function.getName()));
}

}  // namespace

built_site take_site(const found_site& found, file_facts& facts, call_target_finder& finder,
                     step_runner& steps) {
  built_site site;
  site.found = found;
  std::unique_ptr<Module> module;
  steps.run(step::extract, found.facts.name, [&] {
    llvm::ValueToValueMapTy copies;
    return (module = extract_site(found, facts, finder, copies, &site.facts)).get();
  });
  for (const llvm::GlobalValue& symbol : module->global_values())
    site.symbols.push_back(symbol.getName().str());
  for (Function& function : *module) {
    site.calls_other_files |= may_be_exported(function);
    site.calls_through_pointers |= !calls_to_guess(function).empty();
  }
  steps.run(step::normalise, found.facts.name, *module, [&] {
    normalise_site(*module);
    site.bitcode = to_bitcode(*module);
  });
  return site;
}

void lower_sites(std::span<built_site> sites, const kernel_compiler& compiler, bool is_forced,
                 step_runner& steps) {
  for (const auto [index, site] : llvm::enumerate(sites)) {
    if (compiler.is_available() || is_forced) {
      site.lowered = lower_site(site.bitcode, fmt::format("site{}", index), compiler.parameter_room(), steps);
    } else {
      site.lowered.refusal = problem{.message = compiler.reason(), .fix = {}, .location = {}, .chain = {}};
    }
    if (site.facts.is_reproducible)
      llvm::append_range(site.lowered.messages,
                         what_cannot_be_reproduced(site.bitcode, !site.earlier_record.empty()));
  }
}

std::vector<lowered_site> lowered_of(std::span<const built_site> sites) {
  std::vector<lowered_site> lowered;
  for (const built_site& site : sites) lowered.push_back(site.lowered);
  return lowered;
}

std::vector<kernel_module> compile_sites(std::span<built_site> sites, const kernel_compiler& compiler,
                                         const std::string& file_name, step_runner& steps) {
  const std::vector<lowered_site> lowered = lowered_of(sites);
  // NVRTC needs nothing from LLVM, so it works meanwhile.
  std::vector<kernel_module> kernels;
  std::future<std::string> compiling = std::async(std::launch::async, [&] {
    return steps.write(step::nvrtc, file_name,
                       [&] { return sizes_in_words(kernels = compiler.compile(lowered)); });
  });
  for (const auto [index, site] : llvm::enumerate(sites)) {
    site.blocks = site.needs_debug_blocks ? plan_debug_blocks(site.bitcode, steps)
                                          : build_blocks(site.bitcode, suffix_for_site(index), steps,
                                                         site.earlier_record, !site.lowered.refusal);
  }
  compiling.get();
  return kernels;
}

}  // namespace ufunc::tool
