// The options that follow a call's operands.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/place.hpp>
#include <ufunc/shape.hpp>

#include <tuple>
#include <utility>

struct CUstream_st;  // what cudaStream_t and CUstream point to

namespace ufunc::inline UFUNC_DETAIL_ABI {

namespace detail {

// Options are made for one call and borrow from their caller: an lvalue is kept by reference.
template <class... Targets>
struct out_option {
  std::tuple<Targets...> targets;
};
template <class Mask>
struct where_option {
  Mask mask;
};
template <class Value>
struct initial_option {
  Value value;
};
struct on_option {
  place where;
};
struct stream_option {
  void* given = nullptr;
  bool names_legacy = false;

  // Null means that no stream was given. The legacy one therefore goes by CUDA's other name for it.
  void* handle() const {
    return names_legacy ? reinterpret_cast<void*>(1) : given;
  }  // NOLINT(performance-no-int-to-ptr)
};
struct axis_option {
  shape axes;
};
struct keepdims_option {};
struct in_order_option {};
struct associative_option {};
struct fast_math_option {};
struct frozen_option {};
struct no_simd_option {};
struct reproducible_option {};

}  // namespace detail

template <class... Targets>
detail::out_option<Targets...> out(Targets&&... targets) {
  return {std::tuple<Targets...>(std::forward<Targets>(targets)...)};
}

template <class Mask>
detail::where_option<Mask> where(Mask&& mask) {
  return {std::forward<Mask>(mask)};
}

template <class Value>
constexpr detail::initial_option<Value> initial(Value value) {
  return {value};
}

constexpr detail::on_option on(place where) { return {where}; }

// Null is the legacy default stream.
constexpr detail::stream_option stream(CUstream_st* handle) { return {handle, handle == nullptr}; }

template <std::integral... Axes>
constexpr detail::axis_option axis(Axes... axes) {
  return {shape(axes...)};
}

// For axes that are known only at run time.
constexpr detail::axis_option axis(const shape& axes) { return {axes}; }

inline constexpr detail::keepdims_option keepdims{};

// Gives a fold or `at` the result of a serial loop from first to last. The function need not be associative.
inline constexpr detail::in_order_option in_order{};

// Tags, which follow vectorize's function in any order.

// Promises that f(f(a, b), c) is f(a, f(b, c)), but for rounding. Python's folds may then run as a parallel
// tree.
inline constexpr detail::associative_option associative{};

// Allows fused multiply-add and approximate math.
inline constexpr detail::fast_math_option fast_math{};

// Has the GPU give the very bits that the CPU does, in maps and in `reduce`.
inline constexpr detail::reproducible_option reproducible{};

// Keeps the CPU's loops scalar, for a function that is slower in vectors than ufuncc expects.
inline constexpr detail::no_simd_option no_simd{};

// Promises that, from the first call on, nothing that the function reads through its captures or through
// globals changes while the ufunc or a copy of it lives. The GPU's copy of that data is then made once.
inline constexpr detail::frozen_option frozen{};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI
