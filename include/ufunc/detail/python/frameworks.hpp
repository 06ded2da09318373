// Reads and makes the arrays of NumPy, CuPy, PyTorch and JAX. None of them is imported unless the caller has.
#pragma once

#include <ufunc/detail/arrays/adaptor.hpp>
#include <ufunc/detail/arrays/element_code.hpp>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <algorithm>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::python {

namespace nb = nanobind;

// A call's results are of the last kind that any of its arrays has.
enum class framework : std::uint8_t { numpy, jax, torch, cupy };

inline framework framework_of(nb::handle object) {
  for (const PyTypeObject* type = Py_TYPE(object.ptr()); type != nullptr; type = type->tp_base) {
    const std::string_view name = type->tp_name;
    if (name.starts_with("cupy")) return framework::cupy;
    if (name.starts_with("torch")) return framework::torch;
    if (name.starts_with("jax")) return framework::jax;
  }
  return framework::numpy;
}

inline nb::handle module_of(framework kind) {
  constexpr std::array names{"numpy", "jax.numpy", "torch", "cupy"};
  // Under the GIL. They are never released, since they outlive us.
  static std::array<nb::handle, names.size()> imported;
  nb::handle& known = imported[static_cast<std::size_t>(kind)];
  if (!known.is_valid()) known = nb::module_::import_(names[static_cast<std::size_t>(kind)]).release();
  return known;
}

struct foreign_array {
  nb::object object;
  framework kind = framework::numpy;
  element_code code{};
  layout array;
  bool is_writable = true;
};

inline shape shape_from(nb::handle integers) {
  shape extents;
  for (const nb::handle next : integers) extents.push_back(nb::cast<std::int64_t>(next));
  return extents;
}

inline nb::tuple tuple_from(const shape& extents) {
  nb::list items;
  for (const std::int64_t extent : extents) items.append(extent);
  return nb::tuple(items);
}

// Its attributes are several times quicker to read than a DLPack capsule is to make.
inline foreign_array read_cupy(nb::handle object) {
  const nb::object dtype = object.attr("dtype");
  const std::size_t letter = std::string_view("iuf..cb").find(nb::str(dtype.attr("kind")).c_str()[0]);
  foreign_array found{nb::borrow(object),
                      framework::cupy,
                      {static_cast<std::uint8_t>(letter),
                       static_cast<std::uint8_t>(8 * nb::cast<int>(dtype.attr("itemsize")))},
                      {}};
  const nb::object memory = object.attr("data");
  const shape strides = shape_from(object.attr("strides"));
  found.array.data = offset_by(nullptr, nb::cast<std::int64_t>(memory.attr("ptr")));
  found.array.extents = shape_from(object.attr("shape"));
  std::copy(strides.begin(), strides.end(), found.array.stride_bytes.begin());
  found.array.device = require_gpu(gpu(nb::cast<int>(memory.attr("device_id"))));
  return found;
}

// A NumPy array's strides may be no whole elements, which DLPack cannot say.
inline bool read_buffer(foreign_array& found) {
  Py_buffer buffer{};
  if (PyObject_GetBuffer(found.object.ptr(), &buffer, PyBUF_RECORDS_RO) != 0) return PyErr_Clear(), false;
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> release(&buffer, PyBuffer_Release);
  std::string_view format = buffer.format;
  if (format.starts_with('=') || format.starts_with('<')) format.remove_prefix(1);
  constexpr std::array<std::string_view, 7> letters{"bhilq", "BHILQ", "efd", "", "", "Z", "?"};
  const auto* kind = std::find_if(letters.begin(), letters.end(),
                                  [&](std::string_view some) { return some.find(format[0]) != some.npos; });
  if (kind == letters.end() || buffer.itemsize > 16)
    throw nb::type_error("ufunc: an array must hold plain numbers, in the machine's byte order");
  found.code = {static_cast<std::uint8_t>(kind - letters.begin()),
                static_cast<std::uint8_t>(8 * buffer.itemsize)};
  found.array.data = static_cast<std::byte*>(buffer.buf);
  found.array.extents = std::span(buffer.shape, static_cast<std::size_t>(buffer.ndim));
  std::copy_n(buffer.strides, buffer.ndim, found.array.stride_bytes.begin());
  found.is_writable = buffer.readonly == 0;
  return true;
}

// Anything that is no array goes through numpy.asarray.
inline foreign_array read_array(nb::handle object) {
  foreign_array found{nb::borrow(object), framework_of(object), {}, {}};
  if (found.kind == framework::cupy) return read_cupy(object);
  if (found.kind == framework::numpy) {
    if (nb::hasattr(object, "_mask"))
      throw nb::type_error("ufunc: a masked array's mask would be ignored; pass its data, and where=~mask");
    found.object = module_of(framework::numpy).attr("asarray")(object);
    if (!read_buffer(found)) throw nb::type_error("ufunc: an array must hold plain numbers");
    return found;
  }
  if (found.kind == framework::jax) object.attr("block_until_ready")();
  nb::ndarray<nb::ro> tensor;
  if (!nb::try_cast(object, tensor, false))
    throw nb::type_error("ufunc: this array cannot be shared; detach it, or resolve its conjugation");
  found.code = {tensor.dtype().code, tensor.dtype().bits};
  const shape strides(std::span(tensor.stride_ptr(), tensor.ndim()));
  found.array = described_layout(tensor.data(), std::span(tensor.shape_ptr(), tensor.ndim()), &strides,
                                 tensor.itemsize());
  if (tensor.device_type() == nb::device::cuda::value)
    found.array.device = require_gpu(gpu(tensor.device_id()));
  found.is_writable = found.kind != framework::jax;
  return found;
}

inline nb::object dtype_of(framework kind, element_code code) {
  const std::string name = name_of(code);
  return kind == framework::torch ? nb::object(module_of(kind).attr(name.c_str())) : nb::str(name.c_str());
}

inline foreign_array converted(const foreign_array& from, element_code code) {
  if (from.code == code) return from;
  foreign_array result = read_array(
      from.object.attr(from.kind == framework::torch ? "to" : "astype")(dtype_of(from.kind, code)));
  if (result.code != code)
    throw nb::type_error(("ufunc: this array cannot be converted to " + name_of(code)).c_str());
  return result;
}

// Work goes where the library's own would, so it needs no other ordering.
inline stream_handle current_stream(framework kind, int device) {
  if (device == on_host || kind == framework::jax) return nullptr;
  const nb::object cuda = module_of(kind).attr("cuda");
  const nb::object handle = kind == framework::cupy ? cuda.attr("get_current_stream")(device).attr("ptr")
                                                    : cuda.attr("current_stream")(device).attr("cuda_stream");
  return offset_by(nullptr, nb::cast<std::int64_t>(handle));
}

// From the library's own allocator, on the model's device. JAX has no way to give an array that may be
// written.
inline foreign_array make_array(const foreign_array& model, const shape& extents, element_code code,
                                bool zeroed) {
  checked_size("ufunc", extents, code.bits / 8);
  const nb::object dtype = dtype_of(model.kind, code);
  if (model.kind == framework::torch)
    return read_array(
        model.object.attr(zeroed ? "new_zeros" : "new_empty")(tuple_from(extents), nb::arg("dtype") = dtype));
  if (model.kind != framework::jax)
    return read_array(module_of(model.kind).attr(zeroed ? "zeros" : "empty")(tuple_from(extents), dtype));
  foreign_array made{
      {}, framework::jax, code, allocate("ufunc", extents, code.bits / 8, model.array.device, nullptr)};
  if (zeroed) zero_layout(made.array, code.bits / 8, nullptr);
  return made;
}

// The Python object for an array of make_array's, once it is filled.
inline nb::object finished(const foreign_array& made) {
  if (made.kind == framework::numpy && made.array.rank() == 0) return made.object[nb::tuple()];
  if (made.kind != framework::jax) return made.object;
  const bool is_on_gpu = made.array.device != on_host;
  if (is_on_gpu) gpu_backend()->synchronize();
  expose(made.array);
  const nb::capsule owner(new std::shared_ptr(made.array.owner),
                          [](void* kept) noexcept { delete static_cast<std::shared_ptr<storage>*>(kept); });
  const std::vector<std::size_t> extents(made.array.extents.begin(), made.array.extents.end());
  return nb::cast(nb::ndarray<nb::jax>(made.array.data, extents.size(), extents.data(), owner, nullptr,
                                       {made.code.kind, made.code.bits, 1},
                                       is_on_gpu ? int{nb::device::cuda::value} : int{nb::device::cpu::value},
                                       is_on_gpu ? made.array.device : 0));
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::python
