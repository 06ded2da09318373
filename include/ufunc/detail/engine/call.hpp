// A call with its types erased: what the templates hand to the engine.
#pragma once

#include <ufunc/detail/layouts/argument.hpp>
#include <ufunc/detail/seams/backend.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

struct call_settings {
  place where = automatic;
  stream_handle stream = nullptr;
  const shape* axes = nullptr;
  bool keepdims = false;
  // A maker's own call: it leaves last_run alone, needs no kernel, and puts its result in `where`.
  bool is_internal = false;
};

enum class empty_fold : std::uint8_t { has_value, is_error };

// The value that leaves any other as it is when a function combines the two.
struct neutral_value {
  bool is_known = false;
  std::uint64_t bits = 0;
};

// The engine fills in the layouts of new results, and may put temporaries in the place of other arguments.
struct call {
  const record& code;
  const void* state;
  std::span<argument> arguments;  // the plan's operands, in order
  call_settings settings;

  // For the folds.
  empty_fold if_empty = empty_fold::is_error;
  bool is_masked = false;
  layout* offsets = nullptr;  // of std::int64_t, for segments
  bool numpy_rules = false;

  // For `at`. A neutral value is given for a minimum or a maximum of an array of the target's type.
  bool has_lazy_indices = false;
  neutral_value neutral{};
  serial_order in_order{};

  // For the cost model: what an element costs beside its bodies, and how many can run at once, if not all.
  float extra_cycles = 0;
  float extra_gpu_operations = 0;
  std::int64_t most_at_once = 0;

  const site& description() const { return *code.description; }
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
