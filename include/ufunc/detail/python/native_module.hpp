// The module `native`, through which the Python package reaches the compiled code. package/native.pyi says
// what each name does.
#pragma once

#include <ufunc/detail/python/quick_call.hpp>
#include <ufunc/detail/python/twin.hpp>

#include <nanobind/ndarray.h>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {
namespace UFUNC_DETAIL_PER_MODULE python {
inline namespace UFUNC_DETAIL_MODE {

inline PyObject* call_slot(PyObject* self, PyObject* operands, PyObject* keywords) noexcept {
  try {
    try {
      nb::object result = quick_call(self).try_to_run(operands, keywords);
      if (result.is_valid()) return result.release().ptr();
      const nb::object call = nb::getattr(self, "_call");
      return sleeping_at_exit([&] { return PyObject_Call(call.ptr(), operands, keywords); });
    } catch (...) {
      // Only nanobind's own functions apply its translators, among which are the user's.
      nb::cpp_function([] { throw; })();
    }
  } catch (nb::python_error& failure) {
    failure.restore();
  }
  return nullptr;
}

inline nb::object make_base_type() {
  const destructor destroy = [](PyObject* self) {
    PyTypeObject* const type = Py_TYPE(self);
    delete reinterpret_cast<ufunc_object*>(self)->compiled;
    reinterpret_cast<freefunc>(PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
  };
  const newfunc refuse = [](PyTypeObject*, PyObject*, PyObject*) -> PyObject* {
    PyErr_SetString(PyExc_TypeError, "ufunc: only ufunc::python::def, in C++, makes these objects");
    return nullptr;
  };
  std::array slots{PyType_Slot{Py_tp_call, reinterpret_cast<void*>(&call_slot)},
                   PyType_Slot{Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                   PyType_Slot{Py_tp_new, reinterpret_cast<void*>(refuse)}, PyType_Slot{}};
  PyType_Spec description{"ufunc.Compiled", sizeof(ufunc_object), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                          slots.data()};
  return owned(PyType_FromSpec(&description));
}

// For each overload: the number of inputs, each array's type and core, and the methods that have a site.
inline nb::list describe_overloads(nb::handle ufunc) {
  nb::list all;
  for (const overload& next : compiled_part(ufunc).overloads) {
    nb::list dtypes;
    nb::list cores;
    nb::list methods;
    for (std::size_t k = 0; k < next.type_numbers.size(); ++k) {
      const slot& form = next.element().slots[k];
      nb::list core;
      for (std::size_t axis = 0; axis < (form.kind == slot_kind::span ? 1U : form.core_rank); ++axis)
        core.append(form.core_shape[axis]);
      dtypes.append(numpy.dtype(next.type_numbers[k]));
      cores.append(nb::tuple(core));
    }
    for (std::size_t k = 0; k < next.sites.size(); ++k) {
      if (next.sites[k].own != nullptr) methods.append(k);
    }
    all.append(nb::make_tuple(next.inputs, nb::tuple(dtypes), nb::tuple(cores), nb::tuple(methods)));
  }
  return all;
}

// JAX has no way to give an array that may be written, so it gets our memory.
inline nb::object new_jax_array(nb::handle listed, std::uint8_t kind, std::uint8_t bits, int device,
                                bool is_zeroed) {
  const layout array = allocate("ufunc", shape_from(listed), bits / 8U, require_gpu(gpu(device)), nullptr);
  if (is_zeroed) zero_layout(array, bits / 8U, nullptr);
  expose(array);
  const nb::capsule owner(new std::shared_ptr(array.owner),
                          [](void* kept) noexcept { delete static_cast<std::shared_ptr<storage>*>(kept); });
  const std::vector<std::size_t> extents(array.extents.begin(), array.extents.end());
  return nb::cast(nb::ndarray<nb::jax>(array.data, extents.size(), extents.data(), owner, nullptr,
                                       {kind, bits, 1}, nb::device::cuda::value, device));
}

inline void know_cupy(nb::handle array_type, nb::handle current_stream) {
  const auto name = [](const char* text) { return owned(PyUnicode_InternFromString(text)).release(); };
  static const cupy_names names{array_type.inc_ref(), current_stream.inc_ref(), name("data"),
                                name("ptr"),          name("device_id"),        name("dtype"),
                                name("shape"),        name("strides")};
  known_cupy.store(&names, std::memory_order_release);
}

inline void define_native(nb::module_& native) {
  native.attr("Compiled") = make_base_type();
  native.def("load_numpy", [](nb::handle core) { numpy.load(core); });
  native.def("know_cupy", &know_cupy);
  native.def("overloads", &describe_overloads);
  native.def("address",
             [](nb::handle array) { return reinterpret_cast<std::intptr_t>(fields_of(array).data); });
  native.def("fold_result_shape", &result_shape_of_fold);
  native.def("run", &run_site);
  native.def("make_twin", [](nb::handle ufunc, std::size_t index) {
    return twin_call::make_twin(compiled_part(ufunc).overloads[index], compiled_part(ufunc).name.c_str());
  });
  native.def("around_twin", [](nb::handle ufunc, std::size_t index, nb::handle use) {
    return twin_call::around(compiled_part(ufunc).overloads[index], use);
  });
  native.def("copy", [](nb::handle from, nb::handle to, std::size_t item_bytes, nb::handle stream) {
    copy_layout(layout_from(from), layout_from(to), item_bytes, address_from(stream));
  });
  native.def("new_jax_array", &new_jax_array);
  native.def("synchronize", [](int device) {
    require_gpu(gpu(device));
    const released_gil released;
    gpu_backend()->synchronize();
  });
}

}  // namespace UFUNC_DETAIL_MODE
}  // namespace UFUNC_DETAIL_PER_MODULE python
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
