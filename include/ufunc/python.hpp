// Exports ufuncs to Python through nanobind, for the arrays of NumPy, CuPy, PyTorch and JAX.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/detail/python/package.hpp>
#include <ufunc/ufunc.hpp>

#include <nanobind/stl/string.h>

namespace ufunc::inline UFUNC_DETAIL_ABI::python {

// Names the axes that std::span and std::array parameters take, as in "(n),(m)->()". Without it, all spans of
// a call must have one length.
struct core_dimensions {
  const char* text;
};

// The value from which `reduce` starts, and so that of a fold of nothing.
template <class Number>
struct identity {
  explicit identity(Number given) : value(given) {}
  Number value;
};

// def<float(float, float), double(double, double)>(module, "hypot", ufunc::vectorize(...), options...).
// The options are a docstring, core_dimensions and identity, in any order.
template <class... Signatures, class Function, class... Options>
void def(nanobind::module_& module, const char* name, const vectorized<Function>& made,
         const Options&... options) {
  static_assert(sizeof...(Signatures) > 0, "ufunc: list the signatures to export, as in def<float(float)>");
  nanobind::dict named;
  if constexpr (detail::has_identity<Function>) {
    named["identity"] = Function::identity;
    named["widens"] = true;
  }
  [[maybe_unused]] const auto add_option = [&]<class Option>(const Option& option) {
    if constexpr (std::is_same_v<Option, core_dimensions>) {
      named["core_dimensions"] = option.text;
    } else if constexpr (detail::is_a<Option, identity>) {
      named["identity"] = option.value;
    } else {
      static_assert(
          std::is_convertible_v<const Option&, const char*>,
          "ufunc: only a docstring, core_dimensions and identity may follow the ufunc; tags such as "
          "ufunc::associative go to vectorize");
      named["doc"] = static_cast<const char*>(option);
    }
  };
  (add_option(options), ...);
  auto compiled = std::make_unique<detail::python::exported>();
  compiled->name = name;
  (compiled->overloads.push_back(detail::python::overload_maker<Function, Signatures>::make(
       detail::access::function_of(made), compiled->name.c_str())),
   ...);
  detail::python::add_ufunc(module, std::move(compiled), named);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::python
