// The few parts of NumPy's C interface that we use. NumPy 1 and 2 agree on all of them, and declaring them
// here spares a module NumPy's headers.
#pragma once

#include <ufunc/detail/layouts/layout.hpp>
#include <ufunc/detail/seams/site_record.hpp>
#include <ufunc/detail/typed/element_code.hpp>

#include <nanobind/nanobind.h>

#include <unistd.h>

// Each extension module has its own runtime, or none, so the loader must never give it another's code or
// state. Every file of this folder opens the namespace with this.
#define UFUNC_DETAIL_PER_MODULE [[gnu::visibility("hidden")]]

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {
namespace UFUNC_DETAIL_PER_MODULE python {
inline namespace UFUNC_DETAIL_MODE {

namespace nb = nanobind;

// Takes the new reference that a function of Python's C interface returns, or its error.
inline nb::object owned(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

// Python before 3.14 ends a daemon thread at exit by unwinding it from where it asks for the GIL. Our
// handlers and destructors would then run without the GIL, so the thread sleeps instead, as in later
// versions. `call` only calls Python's C interface, which throws nothing else.
template <class Call>
auto sleeping_at_exit(const Call& call) noexcept {
  try {
    return call();
  } catch (...) {
    for (;;) pause();
  }
}

class released_gil {
 public:
  released_gil() = default;
  released_gil(const released_gil&) = delete;
  released_gil& operator=(const released_gil&) = delete;
  ~released_gil() {
    sleeping_at_exit([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

// The start of PyArray_Descr.
struct numpy_dtype {
  PyObject head;
  PyTypeObject* scalar_type;
  char kind;
  char letter;
  char byte_order;
  char unused;
  int number;
};

// The start of PyArrayObject.
struct numpy_array {
  static constexpr unsigned is_row_major = 0x1, is_aligned = 0x100, is_writable = 0x400;
  static constexpr unsigned warns_on_write = 1U << 31;

  PyObject head;
  std::byte* data;
  int rank;
  const std::int64_t* extents;
  const std::int64_t* stride_bytes;
  PyObject* base;
  const numpy_dtype* dtype;
  unsigned flags;

  bool is_dense() const { return (flags & is_row_major) != 0; }
};

inline const numpy_array& fields_of(nb::handle array) { return *reinterpret_cast<numpy_array*>(array.ptr()); }

// NumPy's number for the type.
constexpr int type_number(element_code code) {
  const int size_rank = __builtin_ctz(code.bits / 8U);
  switch (code.kind) {
    case element_code::signed_integer: return 1 + 2 * size_rank;
    case element_code::unsigned_integer: return 2 + 2 * size_rank;
    case element_code::floating: return code.bits == 16 ? 23 : 9 + size_rank;
    case element_code::complex: return 11 + size_rank;
    default: return 0;
  }
}

using inner_loop = void (*)(char** arrays, const std::int64_t* count, const std::int64_t* steps, void* data);

class numpy_api {
 public:
  // `core` is NumPy's own extension module.
  void load(nb::handle core) {
    arrays_ = table_in(core.attr("_ARRAY_API"));
    ufuncs_ = table_in(core.attr("_UFUNC_API"));
  }

  bool is_plain_array(nb::handle object) const { return Py_TYPE(object.ptr()) == array_type(); }
  bool is_scalar(nb::handle object) const {
    return PyType_IsSubtype(Py_TYPE(object.ptr()), static_cast<PyTypeObject*>(arrays_[10])) != 0;
  }

  nb::object dtype(int number) const { return owned(function<PyObject*(int)>(45)(number)); }

  nb::object new_array(std::span<const std::int64_t> extents, int number) const {
    return owned(
        function<PyObject*(PyTypeObject*, PyObject*, int, const std::int64_t*, void*, void*, int, void*)>(94)(
            array_type(), dtype(number).release().ptr(), static_cast<int>(extents.size()), extents.data(),
            nullptr, nullptr, 0, nullptr));
  }

  // An aligned array of that type, or for a negative number of the object's own.
  nb::object as_array(nb::handle object, int number) const {
    constexpr int casts_by_force = 0x10;
    PyObject* const wanted = number >= 0 ? dtype(number).release().ptr() : nullptr;
    return owned(sleeping_at_exit([&] {
      return function<PyObject*(PyObject*, PyObject*, int, int, int, void*)>(69)(
          object.ptr(), wanted, 0, 0, casts_by_force | int{numpy_array::is_aligned}, nullptr);
    }));
  }

  // A scalar, if the array has no axes.
  nb::object as_result(nb::object array) const {
    return owned(function<PyObject*(PyObject*)>(76)(array.release().ptr()));
  }

  // With one loop, one output and no identity. NumPy keeps the pointers.
  nb::object new_ufunc(const inner_loop* loop, const char* type_numbers, int inputs, const char* name) const {
    static constexpr void* no_data = nullptr;
    using maker = PyObject*(const inner_loop*, void* const*, const char*, int, int, int, int, const char*,
                            const char*, int);
    return owned(
        reinterpret_cast<maker*>(ufuncs_[1])(loop, &no_data, type_numbers, 1, inputs, 1, -1, name, "", 0));
  }

 private:
  static void** table_in(const nb::object& capsule) {
    void* const table = PyCapsule_GetPointer(capsule.ptr(), nullptr);
    if (table == nullptr) throw nb::python_error();
    return static_cast<void**>(table);
  }
  PyTypeObject* array_type() const { return static_cast<PyTypeObject*>(arrays_[2]); }
  template <class Signature>
  Signature* function(std::size_t index) const {
    return reinterpret_cast<Signature*>(arrays_[index]);
  }

  void** arrays_ = nullptr;
  void** ufuncs_ = nullptr;
};

inline numpy_api numpy;

}  // namespace UFUNC_DETAIL_MODE
}  // namespace UFUNC_DETAIL_PER_MODULE python
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
