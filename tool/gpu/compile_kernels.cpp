// See compile_kernels.hpp.
#include "compile_kernels.hpp"

#include "../kernels/kernel_source.hpp"
#include "../math/library.hpp"
#include "../settings/installation.hpp"

#include <ufunc/detail/cpu/thread_pool.hpp>

#include <fmt/format.h>

#include <set>

namespace ufunc::tool {
namespace {

namespace cuda = detail::cuda;

// NVRTC's start-up is shared within a module; a program loads only the modules that it uses, and modules
// compile side by side.
constexpr std::size_t sites_per_module = 8;

std::string name_of(cuda::compile_target target) {
  return fmt::format("{}_{}", target.is_ptx ? "compute" : "sm", target.architecture);
}

// clang-format off
constexpr const char* math_builtins =
#include "tool/gpu/print/math_builtins.cuh.inc"
    ;
// clang-format on

std::string program_of(std::span<const lowered_site> lowered, std::span<const std::size_t> chosen) {
  std::set<detail::family> families;
  std::set<detail::algebra> algebras;
  std::string kernels;
  bool uses_own_math = false;
  for (const std::size_t index : chosen) {
    families.insert(lowered[index].kind);
    algebras.insert(lowered[index].known);
    kernels += lowered[index].cuda;
    uses_own_math |= lowered[index].uses_own_math;
  }
  return skeleton_source(families, algebras) + cuda_prelude() +
         (uses_own_math ? math_builtins + math_library_source() : "") + kernels;
}

std::vector<std::size_t> sites_with_kernels(std::span<const lowered_site> lowered) {
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < lowered.size(); ++index) {
    if (!lowered[index].refusal) indices.push_back(index);
  }
  return indices;
}

}  // namespace

std::string cuda_program(std::span<const lowered_site> lowered) {
  return program_of(lowered, sites_with_kernels(lowered));
}

std::string sizes_in_words(std::span<const kernel_module> modules) {
  std::string text;
  for (const kernel_module& module : modules) {
    for (const kernel_image& image : module.images)
      text += fmt::format("sites {}: {} bytes for {}\n", fmt::join(module.sites, ", "), image.bytes.size(),
                          name_of(image.target));
  }
  return text;
}

kernel_compiler::kernel_compiler(const options& chosen) {
  if (nvrtc_folder().empty()) {
    reason_ = "ufunc was built without the CUDA toolkit";
  } else if (nvrtc_.emplace(cuda::nvrtc_search{.folder = nvrtc_folder()}).is_loaded()) {
    targets_ = parse_architectures(chosen.architectures, nvrtc_->architectures());
  } else {
    reason_ = "at build time, " + nvrtc_->reason();
    if (!chosen.require_gpu)
      fmt::print(stderr, "ufuncc: note: building no GPU kernels: {}\n", nvrtc_->reason());
  }
  if (chosen.require_gpu && !is_available())
    throw std::runtime_error("GPU kernels are required, but " + reason_);
}

std::string kernel_compiler::targets_in_words() const {
  std::vector<std::string> names;
  for (const cuda::compile_target target : targets_) names.push_back(name_of(target));
  return fmt::to_string(fmt::join(names, ", "));
}

std::vector<kernel_module> kernel_compiler::compile(std::span<const lowered_site> lowered) const {
  std::vector<kernel_module> modules;
  for (const std::size_t index : sites_with_kernels(lowered)) {
    if (modules.empty() || modules.back().sites.size() == sites_per_module) modules.emplace_back();
    modules.back().sites.push_back(index);
  }
  for (kernel_module& module : modules) {
    module.source = program_of(lowered, module.sites);
    module.images.resize(targets_.size());
    module.toolkit_version = nvrtc_->version();
  }
  const auto count = static_cast<std::int64_t>(modules.size() * targets_.size());
  detail::parallel_for(count, std::min(detail::usable_cores(), 8), [&](std::int64_t task, int /*thread*/) {
    kernel_module& module = modules[static_cast<std::size_t>(task) / targets_.size()];
    const std::size_t which = static_cast<std::size_t>(task) % targets_.size();
    cuda::compile_result result = nvrtc_->compile(module.source, targets_[which]);
    if (!result.succeeded) {
      throw std::runtime_error(
          fmt::format("NVRTC refused the kernels of {} or of a call after it; this is a bug in ufunc, and "
                      "--emit-cuda prints them:\n{}",
                      lowered[module.sites[0]].name, result.log));
    }
    module.images[which] = {targets_[which], std::move(result.image)};
  });
  return modules;
}

}  // namespace ufunc::tool
