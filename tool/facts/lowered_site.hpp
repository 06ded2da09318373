// What the GPU's steps find out about a site: its CUDA, what the runtime must know to launch that, and what
// the user should be told.
#pragma once

#include "../ir/constant_words.hpp"
#include "site_facts.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ufunc::tool {

struct call_frame {
  std::string function;      // "angle", "the lambda"
  source_location location;  // inside `function`
};

enum class severity : std::uint8_t { note, warning, error };

// Something in a site that the GPU cannot do, or does in its own way.
struct problem {
  std::string message;  // "inline assembly cannot run on the GPU"
  std::string fix;      // may be empty
  source_location location;
  // From the function that holds `location` out to the one given to vectorize; each frame after the first
  // is at the call of the frame before it. May be empty.
  std::vector<call_frame> chain;
  bool is_marked = false;      // the chain passes through a function marked UFUNC
  bool may_be_linked = false;  // exported code, which only the link sees, may remove it
  severity level = severity::warning;
};

struct lowered_stop {
  detail::stop_kind kind = detail::stop_kind::thrown;
  source_location location;
  std::string text;
  std::string guard;  // the symbol, for a static that is not initialised
};

struct lowered_capture {
  detail::capture form;  // but for its address
  std::string name;
  std::string symbol = {};                   // of a global, in the program
  std::vector<constant_word> contents = {};  // of a constant that the program does not have
};

// Most of it becomes a detail::gpu_code.
struct lowered_site {
  std::vector<problem> messages;   // for the user, in order
  std::optional<problem> refusal;  // why there is no kernel; if it is set, nothing below is
  std::string name;                // of the user's function
  detail::family kind = detail::family::map;
  detail::algebra known = detail::algebra::unknown;
  std::string cuda;  // the bodies and the kernels; they follow the skeletons and the prelude
  std::string name_space;
  std::vector<lowered_stop> stops;
  std::vector<lowered_capture> captures;
  std::int32_t snapshot_promise = detail::no_capture;
  std::uint32_t packet_bytes = 0;
  std::uint32_t links_at = detail::not_in_packet;
  std::uint32_t unstaged_operands = 0;
  std::uint32_t stack_bytes = 0;
  float operations = 0;
  bool uses_own_math = false;  // its code must then follow the text of runtime/math
  detail::gpu_traits traits;
  detail::row_traits rows;
};

}  // namespace ufunc::tool
