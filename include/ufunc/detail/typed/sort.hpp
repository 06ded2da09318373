// The typed part of sort and argsort.
#pragma once

#include <ufunc/detail/typed/ready_made.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

template <class T>
concept sortable = std::is_arithmetic_v<T> || is_half<T>;

template <class T>
constexpr number_form form_of_number() {
  if constexpr (!is_floating<T>) return {sizeof(T), std::is_signed_v<T>, 0};
  // The standard library may not describe _Float16 and __float128.
  if constexpr (std::numeric_limits<T>::is_specialized)
    return {sizeof(T), true, std::numeric_limits<T>::digits};
  return {sizeof(T), true, is_half<T> ? 11 : 113};
}

struct no_state {};

template <std::uint8_t Bytes, bool IsSigned, std::uint8_t Precision>
struct sort_key_body {
  using bits = unsigned_of<Bytes>;
  static constexpr std::array slots{slot_for<bits>(slot_use::read), slot_for<bits>(slot_use::write)};
  static constexpr bool masked = false;
  static constexpr bool serial = true;

  static bool run(const void* /*state*/, void* const* locals) {
    const key_order<bits> key_of({Bytes, IsSigned, Precision});
    *static_cast<bits*>(locals[1]) = key_of(*static_cast<const bits*>(locals[0]));
    return true;
  }
};

inline constexpr unsigned sort_options = option::axis | option::on | option::stream;

inline namespace UFUNC_DETAIL_MODE {

// Types of one form share their kernels.
template <number_form Form, algebra Known>
const record& sort_record() {
  return record_of<no_state, family::map, Known, sort_key_body<Form.bytes, Form.is_signed, Form.precision>>();
}

template <algebra Known, class Operand, class... Options>
auto sort_call(Operand& operand, Options&... options) {
  using item = item_of<Operand>;
  using result = std::conditional_t<Known == algebra::argsort, std::int64_t, item>;
  constexpr number_form form = form_of_number<item>();
  const call_settings settings = read_options(options...);
  std::array<argument, 2> arguments;
  argument_list list(arguments, "sort");
  if constexpr (in_memory<Operand> || is_bit_vector<std::remove_const_t<Operand>>) {
    list.add(operand, slot_for<item>(slot_use::read));
  } else {
    const auto values = map_with(settings, copy_function{}, std::tie(operand));
    list.add(values, slot_for<item>(slot_use::read));
  }
  list.add_new_result(slot_for<result>(slot_use::write));
  record named = sort_record<form, Known>();
  named.name = Known == algebra::argsort ? "argsort" : "sort";
  const no_state state;
  call call{.code = named, .state = &state, .arguments = arguments, .settings = settings};
  UFUNC_DETAIL_ENGINE::run_sort<unsigned_of<form.bytes>>(call, form);
  return take_array<result>(arguments[1]);
}

}  // namespace UFUNC_DETAIL_MODE
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
