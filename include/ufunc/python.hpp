// Exports ufuncs to Python through nanobind, for the arrays of NumPy, CuPy, PyTorch and JAX.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/detail/python/exported.hpp>
#include <ufunc/ufunc.hpp>

#include <nanobind/stl/string.h>

namespace ufunc::inline UFUNC_DETAIL_ABI {

namespace detail::python {
inline namespace UFUNC_DETAIL_MODE {

template <class Function, class Result, class... Parameters>
overload overload_for(const Function& function, Result (* /*signature*/)(Parameters...)) {
  static_assert(sizeof...(Parameters) > 0 && !(is_updated<Parameters> || ...),
                "ufunc: a function for Python takes numbers, and returns its results");
  const auto codes = []<class... Parts>(std::tuple<Parts...>* /*parts*/) {
    return std::vector{code_of<Parts>()...};
  };
  return {std::make_shared<const erased_model<Function, Result, Parameters...>>(function),
          {code_of<std::remove_cvref_t<Parameters>>()...},
          codes(static_cast<typename result_parts<Result, is_split<Result>>::type*>(nullptr)),
          is_fold_signature<Result, Parameters...>};
}

}  // namespace UFUNC_DETAIL_MODE

// nanobind tries the latest translator first.
inline void define_errors(nb::module_& module) {
  const nb::exception<error> base(module, "UfuncError", PyExc_RuntimeError);
  const nb::exception<shape_error> shapes(module, "ShapeError", PyExc_ValueError);
  const nb::exception<gpu_unavailable> unavailable(module, "GpuUnavailable", base);
  const nb::exception<kernel_error> kernel(module, "KernelError", base);
  const nb::exception<out_of_device_memory> memory(module, "OutOfDeviceMemory", base);
}

// Extension modules share one class and one set of exceptions: the first defines them, and the others name
// them.
inline void define_shared_names(nb::module_& module) {
  using nb::arg;
  module.def("last_run", [] { return to_string(last_run().place) + ": " + last_run().reason; });
  constexpr std::array error_names{"UfuncError", "ShapeError", "GpuUnavailable", "KernelError",
                                   "OutOfDeviceMemory"};
  if (const nb::handle known = nb::type<exported>(); known.is_valid()) {
    module.attr("Ufunc") = known;
    for (const char* name : error_names) module.attr(name) = known.attr(name);
    return;
  }
  define_errors(module);
  const auto optional = [](const char* name) { return arg(name).none() = nb::none(); };
  nb::class_<exported>(module, "Ufunc")
      .def("__call__", &exported::call, arg("operands"), optional("out"), optional("where"))
      .def("reduce", &exported::reduce, arg("array"), arg("axis").none() = 0, nb::kw_only(), optional("out"),
           arg("keepdims") = false, optional("initial"), optional("where"))
      .def("accumulate", &exported::accumulate, arg("array"), arg("axis") = 0, nb::kw_only(), optional("out"))
      .def_prop_ro("types", &exported::types);
  for (const char* name : error_names) module.attr("Ufunc").attr(name) = module.attr(name);
}

}  // namespace detail::python

namespace python {

// def<float(float, float), double(double, double)>(module, "hypot", ufunc::vectorize(...)).
// A call takes the first signature to which its operands cast safely.
template <class... Signatures, class Function>
void def(nanobind::module_& module, const char* name, const vectorized<Function>& made) {
  static_assert(sizeof...(Signatures) > 0, "ufunc: list the signatures to export, as in def<float(float)>");
  if (!nanobind::hasattr(module, "Ufunc")) detail::python::define_shared_names(module);
  // nanobind would move a value with the code of the module that defined the class.
  auto object = std::make_unique<detail::python::exported>(
      name, std::vector{detail::python::overload_for(detail::access::function_of(made),
                                                     static_cast<Signatures*>(nullptr))...});
  module.attr(name) = nanobind::cast(object.release(), nanobind::rv_policy::take_ownership);
}

}  // namespace python
}  // namespace ufunc::inline UFUNC_DETAIL_ABI
