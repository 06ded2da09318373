// Loads the Python half of an exported ufunc. Its source is in the folder package/, and is compiled into each
// extension module, so that a module needs nothing of ours at run time.
#pragma once

#include <ufunc/detail/python/native_module.hpp>
#include <ufunc/gpu.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {
namespace UFUNC_DETAIL_PER_MODULE python {
inline namespace UFUNC_DETAIL_MODE {

// A file of the package is also a raw string of C++: it opens with R"""( as its docstring, and its last
// comment closes the string. So the text here lacks only the docstring's first quotes.
struct python_file {
  const char* name;
  const char* text;
};

// Each file imports only earlier ones.
// clang-format off
inline constexpr python_file python_files[] = {
    {"errors",
#include <ufunc/detail/python/package/errors.py>
    },
    {"layouts",
#include <ufunc/detail/python/package/layouts.py>
    },
    {"arrays",
#include <ufunc/detail/python/package/arrays.py>
    },
    {"torch_arrays",
#include <ufunc/detail/python/package/torch_arrays.py>
    },
    {"cupy_arrays",
#include <ufunc/detail/python/package/cupy_arrays.py>
    },
    {"jax_arrays",
#include <ufunc/detail/python/package/jax_arrays.py>
    },
    {"libraries",
#include <ufunc/detail/python/package/libraries.py>
    },
    {"loops",
#include <ufunc/detail/python/package/loops.py>
    },
    {"launch",
#include <ufunc/detail/python/package/launch.py>
    },
    {"subclasses",
#include <ufunc/detail/python/package/subclasses.py>
    },
    {"cores",
#include <ufunc/detail/python/package/cores.py>
    },
    {"calls",
#include <ufunc/detail/python/package/calls.py>
    },
    {"folds",
#include <ufunc/detail/python/package/folds.py>
    },
    {"updates",
#include <ufunc/detail/python/package/updates.py>
    },
    {"arguments",
#include <ufunc/detail/python/package/arguments.py>
    },
    {"overrides",
#include <ufunc/detail/python/package/overrides.py>
    },
    {"dask_arrays",
#include <ufunc/detail/python/package/dask_arrays.py>
    },
    {"workers",
#include <ufunc/detail/python/package/workers.py>
    },
    {"short_ways",
#include <ufunc/detail/python/package/short_ways.py>
    },
    {"stubs",
#include <ufunc/detail/python/package/stubs.py>
    },
    {"ufuncs",
#include <ufunc/detail/python/package/ufuncs.py>
    },
};
// clang-format on

// The package is a part of the module, and so an unpickler that imports the module finds it.
inline nb::object add_module(nb::handle parent, const char* name) {
  const nb::object full_name = nb::str("{}.{}").format(parent.attr("__name__"), name);
  nb::object added = owned(PyModule_NewObject(full_name.ptr()));
  nb::module_::import_("sys").attr("modules")[full_name] = added;
  nb::setattr(parent, name, added);
  return added;
}

inline void translate_errors(const std::exception_ptr& thrown, void* errors) {
  const auto raise = [&](const char* name, const error& failure) {
    PyErr_SetString(nb::getattr(static_cast<PyObject*>(errors), name).ptr(), failure.what());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const division_error& failure) {
    PyErr_Format(PyExc_ZeroDivisionError, "%s: an integer division by zero, or one that overflows",
                 failure.name);
  } catch (const shape_error& failure) {
    raise("ShapeError", failure);
  } catch (const gpu_unavailable& failure) {
    raise("GpuUnavailable", failure);
  } catch (const kernel_error& failure) {
    raise("KernelError", failure);
  } catch (const out_of_device_memory& failure) {
    raise("OutOfDeviceMemory", failure);
  } catch (const error& failure) {
    raise("UfuncError", failure);
  }
}

inline nb::handle load_package(nb::handle module) {
  const nb::module_ builtins = nb::module_::import_("builtins");
  nb::object package = add_module(module, "_ufunc");
  auto native = nb::borrow<nb::module_>(add_module(package, "native"));
  define_native(native);
  for (const python_file& file : python_files) {
    const nb::object added = add_module(package, file.name);
    added.attr("__package__") = package.attr("__name__");
    const nb::object text = nb::str("R\"\"\"{}").format(file.text);
    const nb::object path = nb::str("ufunc/detail/python/package/{}.py").format(file.name);
    builtins.attr("exec")(builtins.attr("compile")(text, path, "exec"), added.attr("__dict__"));
  }
  nb::register_exception_translator(&translate_errors, nb::getattr(package, "errors").release().ptr());
  install_division_trap();
  return package.release();
}

// Makes the Python object, and puts it in the module.
inline void add_ufunc(nb::module_& module, std::unique_ptr<exported> compiled, const nb::dict& options) {
  static const nb::handle package = load_package(module);
  const nb::object ufuncs = package.attr("ufuncs");
  if (!nb::hasattr(module, "Ufunc")) {
    module.def("last_run",
               [] { return nb::str((to_string(last_run().place) + ": " + last_run().reason).c_str()); });
    ufuncs.attr("add_shared_names")(module);
  }
  const nb::object type = ufuncs.attr("Ufunc");
  const nb::object made = owned(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0));
  const char* const name = compiled->name.c_str();
  reinterpret_cast<ufunc_object*>(made.ptr())->compiled = compiled.release();
  made.attr("__init__")(module.attr("__name__"), name, **options);
  module.attr(name) = made;
}

}  // namespace UFUNC_DETAIL_MODE
}  // namespace UFUNC_DETAIL_PER_MODULE python
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
