// From a call site's host IR to header-free CUDA C++.
#pragma once

#include "../site.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ufunc::tool {

struct call_frame {
  std::string function;      // "angle", "the lambda"
  source_location location;  // inside `function`
};

// Why a site has no kernel, or a warning.
struct problem {
  std::string message;  // "heap allocation ('operator new') cannot run on the GPU"
  std::string fix;      // may be empty
  source_location location;
  // From the function that holds `location` out to the one given to vectorize; each frame after the first
  // is at the call of the frame before it. May be empty.
  std::vector<call_frame> chain;
  bool is_error = false;  // the chain passes through a function marked UFUNC, so the build must fail
};

struct lowered_failure {
  detail::failure_kind kind = detail::failure_kind::thrown;
  source_location location;
  std::string text;
};

// The fields of detail::capture.
struct lowered_capture {
  detail::capture_kind kind = detail::capture_kind::object;
  std::uint32_t pointer_offset = 0;
  std::uint32_t extent_offset = 0;
  std::uint32_t image_offset = 0;
  std::uint64_t bytes = 0;
  llvm::Function* address = nullptr;  // for a global: `const void* ()`, already added to the file's module
  std::string name;
};

struct lowered_site {
  std::optional<problem> refusal;  // if set, nothing else is
  std::vector<problem> warnings;
  // The bodies, in their namespace, as kernel_source.hpp wants them. They follow the prelude.
  std::string cuda;
  std::string name_space;
  std::vector<lowered_failure> failures;
  std::vector<lowered_capture> captures;
  std::uint32_t image_bytes = 0;
  std::uint32_t stack_bytes = 0;
  bool image_in_memory = false;
  float operations = 0;
};

// Call it before any LLVM pass has run on the file's module.
lowered_site lower_site(const site& call_site, file_facts& facts, const std::string& name_space);

// What printed code needs before it, once in a source. It compiles under NVRTC, with --fmad=false and
// --device-int128, and for the host, with -ffp-contract=off. Its names are in namespace ufunc_prelude.
std::string_view cuda_prelude();

}  // namespace ufunc::tool
