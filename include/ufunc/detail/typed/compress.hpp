// The typed part of compress and flatnonzero.
#pragma once

#include <ufunc/detail/typed/ready_made.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

template <class Values, class Mask>
struct compress_state {
  Values values;
  Mask mask;
};

template <class Values, class Mask>
struct kept_value_body {
  using item = value_of<Values>;
  static constexpr auto slots = join_slots(std::array{slot_for<item>(slot_use::write)}, Values::slots);
  static constexpr bool masked = false;
  static constexpr bool serial = false;

  static bool run(const void* state, void* const* locals) {
    ::new (locals[0])
        item(static_cast<const compress_state<Values, Mask>*>(state)->values.evaluate(locals + 1));
    return true;
  }
};

template <class Values, class Mask>
struct is_kept_body {
  static constexpr auto slots = join_slots(Mask::slots, std::array{slot_for<bool>(slot_use::write)});
  static constexpr bool masked = false;
  static constexpr bool serial = false;

  static bool run(const void* state, void* const* locals) {
    *static_cast<bool*>(locals[slots.size() - 1]) =
        static_cast<bool>(static_cast<const compress_state<Values, Mask>*>(state)->mask.evaluate(locals));
    return true;
  }
};

inline constexpr unsigned compress_options = option::on | option::stream;

inline namespace UFUNC_DETAIL_MODE {

template <class Mask, class Operand, class... Options>
auto compress_call(const char* name, Mask& mask, Operand& operand, Options&... options) {
  using values = node_for<any_parameter, Operand>;
  using marks = node_for<any_parameter, Mask>;
  using state = compress_state<values, marks>;
  constexpr std::size_t count = 1 + values::slots.size() + marks::slots.size();
  static_assert(count <= max_operands, "ufunc: a call takes at most 32 arrays, its result included");
  record named = record_of<state, family::scatter, algebra::compress, kept_value_body<values, marks>,
                           is_kept_body<values, marks>>();
  named.name = name;

  std::array<argument, count> arguments;
  argument_list list(arguments, name);
  list.add_new_result(kept_value_body<values, marks>::slots[0]);
  const state bound{detail::bind<any_parameter>(operand, list),
                    (list.begin(role::mask, 1), detail::bind<any_parameter>(mask, list))};
  call call{.code = named, .state = &bound, .arguments = arguments, .settings = read_options(options...)};
  UFUNC_DETAIL_ENGINE::run_compress(call);
  return take_array<value_of<values>>(arguments[0]);
}

}  // namespace UFUNC_DETAIL_MODE
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
