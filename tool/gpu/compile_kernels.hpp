// Puts the sites' printed bodies together with the kernel skeletons, and compiles them with NVRTC.
#pragma once

#include "../settings/options.hpp"
#include "lower_site.hpp"

#include <optional>
#include <span>

namespace ufunc::tool {

struct kernel_image {
  detail::cuda::compile_target target;
  std::string bytes;
};

struct kernel_module {
  std::vector<std::size_t> sites;
  std::string source;
  std::vector<kernel_image> images;
  std::int32_t toolkit_version = 0;
};

// One program with the kernels of all the sites that have any.
std::string cuda_program(std::span<const lowered_site> lowered);

// A line for each image.
std::string sizes_in_words(std::span<const kernel_module> modules);

class kernel_compiler {
 public:
  // Throws if the architectures are not understood, or the GPU is required and NVRTC is missing.
  explicit kernel_compiler(const options& chosen);

  bool is_available() const { return reason_.empty(); }
  const std::string& reason() const { return reason_; }
  std::string targets_in_words() const;
  // The most bytes that a kernel's parameters may have.
  std::size_t parameter_room() const { return is_available() && nvrtc_->version() < 12010 ? 4096 : 32764; }
  // Two compilers with the same one make the same images.
  std::string identity() const {
    return is_available() ? std::to_string(nvrtc_->version()) + targets_in_words() : reason_;
  }

  // Uses several threads, and no IR.
  std::vector<kernel_module> compile(std::span<const lowered_site> lowered) const;

 private:
  std::optional<detail::cuda::nvrtc> nvrtc_;
  std::vector<detail::cuda::compile_target> targets_;
  std::string reason_;
};

}  // namespace ufunc::tool
