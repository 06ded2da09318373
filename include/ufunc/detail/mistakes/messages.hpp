// What the compiler says of each mistake in a call.
//
// A mistake is a class that cannot be instantiated. The checks only name it, and the public function that the
// user called then instantiates it, so that any compiler shows the user's line two steps from the message.
// ufuncc moves the message to that line, and adds the arguments for `Where`, `Given` and `Wanted` to it.
#pragma once

#include <ufunc/detail/abi.hpp>

#include <cstddef>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::mistake {

// Parts of a call, for `Where`.
template <std::size_t Number>
struct operand;
template <std::size_t Number>
struct lazy_operand;
template <std::size_t Number>
struct output;
struct result;
struct mask;
struct initial_value;
struct indices;
struct offsets;

// g++ goes on with the result of a refused call, and would add an error for each use of it.
struct any_result {
  template <class T>
  operator T() const;
  int item(auto... indices) const;
  int operator[](auto position) const;
  int size() const;
  any_result to_vector() const;
  any_result operator()(auto&&... arguments) const;
  any_result reduce(auto&&... arguments) const;
};

template <class...>
inline constexpr bool is_right = false;

// Operands

template <class Where, class Given>
struct pointer : any_result {
  static_assert(is_right<Given>,
                "ufunc: a pointer or an iterator has no length; write ufunc::view(pointer, {n}), or pass the "
                "container");
};
template <class Where, class Given>
struct scattered_range : any_result {
  static_assert(is_right<Given>,
                "ufunc: this container is not known to be contiguous; use a std::vector, or for Eigen, "
                "mdspan or Thrust include ufunc's header of that name");
};
template <class Where, class Given>
struct nested_containers : any_result {
  static_assert(is_right<Given>,
                "ufunc: the elements are themselves containers; keep all rows in one vector, and write "
                "ufunc::view(all.data(), {rows, columns})");
};
template <class Where, class Given>
struct not_an_element : any_result {
  static_assert(is_right<Given>,
                "ufunc: elements must be trivial to copy-construct and to destroy; use numbers, or structs "
                "and std::arrays of them");
};
template <class Where, class Given, class Wanted>
struct floating_to_integer : any_result {
  static_assert(is_right<Given>,
                "ufunc: floating-point values do not convert to integers implicitly; use ufunc::cast<T>, or "
                "change one of the two types");
};
template <class Where, class Given, class Wanted>
struct no_conversion : any_result {
  static_assert(is_right<Given>,
                "ufunc: the given type does not convert implicitly to the wanted one; use ufunc::cast<T>, or "
                "change one of the two types");
};
template <class Where, class Given>
struct not_in_memory : any_result {
  static_assert(is_right<Given>,
                "ufunc: an array in memory is needed here, which a scalar, a lazy operand, iota or a "
                "std::vector<bool> is not; make one with ufunc::to(place, operand)");
};
template <class Where, class Given, class Wanted>
struct inexact_elements : any_result {
  static_assert(is_right<Given>,
                "ufunc: a T& or std::span<T> parameter needs elements that are exactly T; change the "
                "parameter, or make such an array with ufunc::cast<T>");
};
template <class Where, class Given>
struct constant : any_result {
  static_assert(is_right<Given>,
                "ufunc: the call would write to something constant; take `const` off it, or add `const` to a "
                "parameter that is only read");
};
template <class Where>
struct lazy_writer : any_result {
  static_assert(is_right<Where>,
                "ufunc: lazy is not for a function with writable or std::span parameters; call it instead");
};

// Functions

template <std::size_t Given, std::size_t Wanted>
struct operand_count : any_result {
  static_assert(is_right<operand_count>,
                "ufunc: the number of operands is wrong; give one for each of the function's parameters, and "
                "an output as ufunc::out(array)");
};
template <class... Given>
struct not_callable : any_result {
  static_assert(is_right<Given...>,
                "ufunc: the function cannot be called on such elements; check the number of operands and "
                "their types. A generic or overloaded function may only read its arguments");
};
template <class Given>
struct changes_itself : any_result {
  static_assert(is_right<Given>,
                "ufunc: the function may run on many threads at once, so it must not change itself: remove "
                "`mutable`, or make operator() const");
};
template <class Function>
struct loop_over_pointer : any_result {
  static_assert(is_right<Function>,
                "ufunc: a function pointer hides the function from the compiler; give for_each a lambda that "
                "calls it");
};
template <class Given>
struct loop_with_start : any_result {
  static_assert(
      is_right<Given>,
      "ufunc: for_each takes one count and starts from 0; add the start in the body, or give several "
      "extents in braces");
};
template <std::size_t Extents>
struct loop_parameters : any_result {
  static_assert(is_right<loop_parameters>,
                "ufunc: the function of for_each takes one integer, by value, for each of up to 16 extents");
};
template <class Where>
struct returns_nothing : any_result {
  static_assert(is_right<Where>, "ufunc: the function returns nothing, but a value is needed; return one");
};
template <class Given>
struct hidden_function : any_result {
  static_assert(is_right<Given>,
                "ufunc: a function pointer hides the function from the compiler; write "
                "ufunc::vectorize<name>()");
};
template <class Given>
struct not_a_function : any_result {
  static_assert(
      is_right<Given>,
      "ufunc: write ufunc::vectorize<name>() for a plain function, and ufunc::vectorize(object) for "
      "a lambda or a function object; call a member function from a lambda");
};
template <class Given>
struct not_a_tag : any_result {
  static_assert(is_right<Given>,
                "ufunc: only the tags associative, fast_math, frozen, no_simd and reproducible may follow "
                "the function; "
                "give operands and options to the result, as in ufunc::vectorize<f>()(a)");
};
template <class... Tags>
struct fast_and_reproducible : any_result {
  static_assert(
      is_right<Tags...>,
      "ufunc: fast_math gives other bits on each side, so it cannot be reproducible; drop one of the two");
};
template <class Given, class Wanted>
struct other_signature : any_result {
  static_assert(is_right<Given>,
                "ufunc: the function cannot be called with the parameters of this ufunc::function; make the "
                "two signatures agree");
};

// Options

template <class Given>
struct bare_place : any_result {
  static_assert(is_right<Given>, "ufunc: a place is not an option by itself; write ufunc::on(place)");
};
template <class Given>
struct tag_in_call : any_result {
  static_assert(is_right<Given>,
                "ufunc: a tag is not an option of a call; give it to vectorize, after the function");
};
template <class Given>
struct not_an_option : any_result {
  static_assert(is_right<Given>, "ufunc: operands come first and options last; move or drop this argument");
};
template <class Given>
struct bare_fold_argument : any_result {
  static_assert(is_right<Given>,
                "ufunc: a fold takes one operand, and then only options; write ufunc::axis(k), "
                "ufunc::initial(value) or ufunc::out(array)");
};
template <class Given>
struct repeated_option : any_result {
  static_assert(is_right<Given>,
                "ufunc: an option is given twice; give it once, as in ufunc::axis(0, 1) or ufunc::out(a, b)");
};
template <class Given>
struct option_of_folds : any_result {
  static_assert(is_right<Given>,
                "ufunc: axis, keepdims, initial and in_order are for folds; call reduce, or drop the option");
};
template <class Given>
struct unknown_option : any_result {
  static_assert(is_right<Given>, "ufunc: this option does not apply to this call; drop it");
};
template <std::size_t Given, std::size_t Wanted>
struct output_count : any_result {
  static_assert(is_right<output_count>,
                "ufunc: the number of outputs is wrong; give ufunc::out one array for each of the function's "
                "results");
};
template <class Given>
struct not_a_mask : any_result {
  static_assert(is_right<Given>,
                "ufunc: a where mask is of bool or an integer type; compare first, as in "
                "ufunc::where(is_positive.lazy(a))");
};

// Methods

template <class Given>
struct not_a_fold : any_result {
  static_assert(is_right<Given>,
                "ufunc: a fold's function is R(R, R); to fold elements of another type, turn each into an R "
                "first: f.reduce(to_r.lazy(a))");
};
template <class Given>
struct not_offsets : any_result {
  static_assert(is_right<Given>,
                "ufunc: offsets are an array of integers; pass one, or a list such as {0, 2, 5}");
};
template <class Given>
struct not_indices : any_result {
  static_assert(is_right<Given>,
                "ufunc: indices are integers; convert them with ufunc::cast<T>, or for a mask call the "
                "function with where and out");
};
template <class Given>
struct not_taken_indices : any_result {
  static_assert(is_right<Given>,
                "ufunc: take needs an array of integers, or one; convert them with ufunc::cast<T>, or for a "
                "mask use ufunc::compress");
};
template <class Given>
struct not_a_filter : any_result {
  static_assert(
      is_right<Given>,
      "ufunc: the mask comes first, and holds bools or numbers; write ufunc::compress(is_wanted.lazy(a), a)");
};
template <class Given>
struct not_sortable : any_result {
  static_assert(
      is_right<Given>,
      "ufunc: only numbers can be sorted; give ufunc::argsort a key, such as a.field(&T::member) or "
      "key_of.lazy(a)");
};
template <class Given>
struct written_values : any_result {
  static_assert(is_right<Given>,
                "ufunc: `at` can only read its values, one element at a time; take each parameter after the "
                "first by value");
};
template <class Given, class Wanted>
struct inexact_target : any_result {
  static_assert(is_right<Given>,
                "ufunc: `at` of a ufunc::function<R(R, R)> updates an array of exactly R; change one of the "
                "two types");
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::mistake
