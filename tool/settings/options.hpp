// ufuncc's own options, which come before the compiler.
#pragma once

#include "steps.hpp"

#include <runtime/modules/nvrtc.hpp>

#include <span>
#include <string>
#include <vector>

namespace ufunc::tool {

struct options {
  enum class request : std::uint8_t { build, help, version, policy, runtime, doctor };

  request action = request::build;
  std::string architectures = "80-real,90-real,75-virtual";
  bool exports = false;
  bool emit_cuda = false;
  bool report = false;
  bool require_gpu = false;
  bool reproducible = false;
  bool adds_libraries = true;  // to a link; CMake adds them itself
  bool links_at_once = false;  // the command that compiles is also the link
  step_watch watch;
  std::vector<std::string> command;
};

extern const char* const usage;

// Throws std::runtime_error for what it does not understand.
options parse_options(std::span<char* const> arguments);

// `supported` is what NVRTC can build, in rising order.
std::vector<detail::cuda::compile_target> parse_architectures(const std::string& list,
                                                              const std::vector<int>& supported);

}  // namespace ufunc::tool
