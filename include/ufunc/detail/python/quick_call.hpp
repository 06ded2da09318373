// The short way for the commonest call: plain NumPy or CuPy arrays and numbers, and no options but `out` and
// `where`. Any other call is left to package/calls.py, which gives the same results.
#pragma once

#include <ufunc/detail/python/engine_call.hpp>

#include <algorithm>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {
namespace UFUNC_DETAIL_PER_MODULE python {
inline namespace UFUNC_DETAIL_MODE {

// Set when Python first meets a CuPy array, and never released. Attributes are several times quicker to read
// than a DLPack capsule is to make.
struct cupy_names {
  nb::handle array_type, current_stream;
  nb::handle data, ptr, device_id, dtype, shape, strides;
};
inline std::atomic<const cupy_names*> known_cupy{nullptr};

inline nb::object attribute(nb::handle object, nb::handle name) {
  return owned(PyObject_GetAttr(object.ptr(), name.ptr()));
}

class quick_call {
 public:
  explicit quick_call(nb::handle ufunc) : ufunc_(ufunc), compiled_(compiled_part(ufunc)) {}

  // Returns null, having written nothing, if the call is not of that kind.
  nb::object try_to_run(nb::handle operands, nb::handle keywords) {
    inputs_ = compiled_.overloads[0].inputs;
    count_ = compiled_.overloads[0].type_numbers.size();
    if (count_ >= most_arrays || compiled_.overloads[0].site_for(method::masked_call).own == nullptr ||
        !collect(nb::borrow<nb::tuple>(operands), keywords))
      return {};
    const overload* const chosen = choose();
    if (chosen == nullptr || !convert(*chosen)) return {};
    join_worker(ufunc_);
    guarded_call guard(chosen->site_for(is_masked_ ? method::masked_call : method::call));
    if (!(device_ == on_host && !is_masked_ && try_dense(*chosen, guard)) && !try_strided(*chosen, guard))
      return {};
    if (const int flags = guarded_call::raised_flags(); flags != 0 && device_ == on_host) {
      const nb::object inputs = objects(0, inputs_);
      const nb::object outputs = objects(inputs_, count_);
      owned(sleeping_at_exit([&] {
        return PyObject_CallMethod(ufunc_.ptr(), "_report", "iOO", flags, inputs.ptr(), outputs.ptr());
      }));
    }
    for (std::size_t k = inputs_; k < count_ && !has_outputs_ && device_ == on_host; ++k)
      arrays_[k].object = numpy.as_result(std::move(arrays_[k].object));
    return count_ == inputs_ + 1 ? std::move(arrays_[inputs_].object) : objects(inputs_, count_);
  }

 private:
  static constexpr std::size_t most_arrays = 9;  // with a mask, which comes last
  // Python's numbers have these in the place of a type's number.
  static constexpr int python_int = 254, python_float = 255;

  struct given_array {
    nb::object object;
    int number = 0;
    std::byte* gpu_data = nullptr;
    bool is_on_gpu = false;
  };

  nb::object objects(std::size_t begin, std::size_t end) const {
    nb::list all;
    for (std::size_t k = begin; k < end; ++k) all.append(arrays_[k].object);
    return nb::tuple(all);
  }

  bool collect(const nb::tuple& operands, nb::handle keywords) {
    const std::size_t given = operands.size();
    if (given != inputs_ && given != count_) return false;
    has_outputs_ = given == count_;
    if (keywords.is_valid() && !collect_options(keywords)) return false;
    for (std::size_t k = 0; k < given; ++k) {
      if (!read(operands[k], k)) return false;
    }
    return true;
  }

  // A mask is taken only with outputs, as new ones would have to be filled with zeros.
  bool collect_options(nb::handle keywords) {
    static PyObject* const out = PyUnicode_InternFromString("out");
    static PyObject* const where = PyUnicode_InternFromString("where");
    const nb::handle output = PyDict_GetItem(keywords.ptr(), out);
    if (output.is_valid() &&
        (std::exchange(has_outputs_, true) || count_ != inputs_ + 1 || !read(output, inputs_)))
      return false;
    const Py_ssize_t others = PyDict_Size(keywords.ptr()) - (output.is_valid() ? 1 : 0);
    if (others == 0) return true;
    const nb::handle mask = PyDict_GetItem(keywords.ptr(), where);
    is_masked_ = true;
    return others == 1 && mask.is_valid() && has_outputs_ && read(mask, count_) &&
           arrays_[count_].number == type_number(code_of<bool>());
  }

  bool read(nb::handle object, std::size_t k) {
    given_array& found = arrays_[k];
    found.object = nb::borrow(object);
    if (numpy.is_plain_array(object)) return read_type(found, *fields_of(object).dtype);
    const cupy_names* const cupy = known_cupy.load(std::memory_order_acquire);
    if (cupy != nullptr && object.type().is(cupy->array_type)) return read_cupy(*cupy, found);
    if (k >= inputs_) return false;
    if (PyFloat_CheckExact(object.ptr()) || PyLong_CheckExact(object.ptr())) {
      found.number = PyFloat_CheckExact(object.ptr()) ? python_float : python_int;
      return true;
    }
    // A class of the user's own that derives from a scalar type may override ufuncs.
    const bool is_scalar =
        numpy.is_scalar(object) && !PyType_HasFeature(Py_TYPE(object.ptr()), Py_TPFLAGS_HEAPTYPE);
    if (!is_scalar && !PyList_CheckExact(object.ptr())) return false;
    found.object = numpy.as_array(object, -1);
    return numpy.is_plain_array(found.object) && read_type(found, *fields_of(found.object).dtype);
  }

  static bool read_type(given_array& found, const numpy_dtype& dtype) {
    constexpr int last_complex = 15, half = 23;
    found.number = dtype.number;
    return dtype.byte_order != '>' &&
           ((dtype.number >= 0 && dtype.number <= last_complex) || dtype.number == half);
  }

  bool read_cupy(const cupy_names& cupy, given_array& found) {
    const nb::object memory = attribute(found.object, cupy.data);
    const int device = nb::cast<int>(attribute(memory, cupy.device_id));
    if (device_ != on_host && device != device_) return false;
    device_ = device;
    found.is_on_gpu = true;
    found.gpu_data = address_from(attribute(memory, cupy.ptr));
    return read_type(found, *reinterpret_cast<numpy_dtype*>(attribute(found.object, cupy.dtype).ptr()));
  }

  // Python has the rules, and is asked once for each combination of types.
  const overload* choose() {
    std::uint64_t key = 0;
    for (std::size_t k = 0; k < inputs_; ++k) key = key << 8 | static_cast<std::uint64_t>(arrays_[k].number);
    const auto overload_at = [&](int index) {
      return index >= 0 ? &compiled_.overloads[static_cast<std::size_t>(index)] : nullptr;
    };
    {
      const nb::ft_lock_guard held(compiled_.choices_lock);
      for (const auto& [types, index] : compiled_.choices) {
        if (types == key) return overload_at(index);
      }
    }
    const int index = nb::cast<int>(ufunc_.attr("_index_for")(objects(0, inputs_)));
    const nb::ft_lock_guard held(compiled_.choices_lock);
    compiled_.choices.emplace_back(key, index);
    return overload_at(index);
  }

  bool convert(const overload& chosen) {
    for (std::size_t k = 0; k < (has_outputs_ ? count_ : inputs_); ++k) {
      given_array& next = arrays_[k];
      const int wanted = chosen.type_numbers[k];
      if (next.is_on_gpu && next.number != wanted) return false;
      if (next.is_on_gpu) continue;
      if (next.number < python_int) {
        const numpy_array& array = fields_of(next.object);
        const bool is_usable = next.number == wanted && (array.flags & numpy_array::is_aligned) != 0;
        const bool is_writable = (array.flags & (numpy_array::is_writable | numpy_array::warns_on_write)) ==
                                 numpy_array::is_writable;
        if (array.rank > max_axes || (k >= inputs_ && !(is_usable && is_writable))) return false;
        // A new result takes the order of its operands' axes, and a conversion must not spell out a
        // broadcast.
        if (!array.is_dense() && (!is_usable || (array.rank > 1 && !has_outputs_))) return false;
        if (is_usable) continue;
      }
      try {
        next.object = numpy.as_array(next.object, wanted);
      } catch (const nb::python_error& failure) {
        if (!failure.matches(PyExc_OverflowError)) throw;
        return false;
      }
    }
    return true;
  }

  // Makes a dense copy of a number, or of a few elements along one axis.
  static void spell_out(const numpy_array& array, std::size_t item_bytes, std::size_t bytes, std::byte* to) {
    if (array.rank == 0) {
      std::memcpy(to, array.data, item_bytes);
      for (std::size_t done = item_bytes; done < bytes; done *= 2)
        std::memcpy(to + done, to, std::min(done, bytes - done));
      return;
    }
    for (std::int64_t k = 0; k < array.extents[0]; ++k, to += item_bytes)
      std::memcpy(to, array.data + k * array.stride_bytes[0], item_bytes);
  }

  // For a small call whose arrays have one shape, but for numbers, and are dense or can cheaply be made so.
  bool try_dense(const overload& chosen, const guarded_call& guard) {
    constexpr std::int64_t most_gathered = 128;
    constexpr float cycles_worth_the_gil = 2000;
    const std::size_t given = has_outputs_ ? count_ : inputs_;
    std::span<const std::int64_t> extents;
    for (std::size_t k = given; k-- > 0;) {
      const numpy_array& array = fields_of(arrays_[k].object);
      const std::span own(array.extents, static_cast<std::size_t>(array.rank));
      if (own.empty() && k < inputs_) continue;
      if (extents.empty() && (!has_outputs_ || k + 1 == given)) extents = own;
      const bool can_gather = k < inputs_ && own.size() == 1 && own[0] <= most_gathered;
      if (!(array.is_dense() || can_gather) || !std::ranges::equal(own, extents)) return false;
    }
    std::int64_t count = 1;
    for (const std::int64_t extent : extents) count *= extent;
    for (std::size_t k = given; k < count_; ++k)
      arrays_[k].object = numpy.new_array(extents, chosen.type_numbers[k]);

    alignas(16) std::byte copies[16384];
    std::size_t used = 0;
    std::array<void*, most_arrays> data;
    for (std::size_t k = 0; k < count_; ++k) {
      const numpy_array& array = fields_of(arrays_[k].object);
      data[k] = array.data;
      if (array.is_dense() && (array.rank > 0 || count <= 1)) continue;
      const std::size_t item_bytes = chosen.element().slots[k].item_bytes;
      const std::size_t bytes = static_cast<std::size_t>(count) * item_bytes;
      if (bytes > sizeof copies - used) return false;
      spell_out(array, item_bytes, bytes, copies + used);
      data[k] = copies + std::exchange(used, used + (bytes + 15) / 16 * 16);
    }
    const auto run = [&] {
      return count > 0 &&
             UFUNC_DETAIL_ENGINE::try_dense_map(guard.code(), guard.state(), data.data(), count, automatic);
    };
    const cpu_block& loop = guard.code().cpu_blocks[body_named::element][0];
    if (loop.is_firm && loop.cycles * static_cast<float>(count) < cycles_worth_the_gil) return run();
    const released_gil released;
    return run();
  }

  bool describe(const given_array& from, layout& to) const {
    if (!from.is_on_gpu) {
      const numpy_array& array = fields_of(from.object);
      if (array.rank > max_axes) return false;
      to.data = array.data;
      to.extents = std::span(array.extents, static_cast<std::size_t>(array.rank));
      std::copy_n(array.stride_bytes, array.rank, to.stride_bytes.begin());
      return true;
    }
    const cupy_names& cupy = *known_cupy.load(std::memory_order_acquire);
    const nb::object extents = attribute(from.object, cupy.shape);
    if (nb::len(extents) > max_axes) return false;
    to.data = from.gpu_data;
    to.extents = shape_from(extents);
    const shape strides = shape_from(attribute(from.object, cupy.strides));
    std::copy(strides.begin(), strides.end(), to.stride_bytes.begin());
    to.device = device_;
    return true;
  }

  // CuPy makes an array on its current device, which may not be that of the operands.
  bool make_result(given_array& made, const shape& extents, int number, layout& array,
                   std::size_t item_bytes) {
    if (device_ == on_host) {
      if (!made.object.is_valid()) made.object = numpy.new_array({extents.begin(), extents.end()}, number);
      return describe(made, array);
    }
    const cupy_names& cupy = *known_cupy.load(std::memory_order_acquire);
    nb::list listed;
    for (const std::int64_t extent : extents) listed.append(extent);
    made.object = cupy.array_type(nb::tuple(listed), numpy.dtype(number));
    if (!read_cupy(cupy, made)) return false;
    array = row_major(made.gpu_data, extents, item_bytes);
    array.device = device_;
    return true;
  }

  bool try_strided(const overload& chosen, const guarded_call& guard) {
    const std::size_t masks = is_masked_ ? 1 : 0;
    std::vector<argument> arguments(count_ + masks);
    assign_slots(guard.code(), arguments);
    for (std::size_t k = 0; k < (has_outputs_ ? count_ : inputs_); ++k) {
      if (!describe(arrays_[k], arguments[k < inputs_ ? k : k + masks].array)) return false;
    }
    if (is_masked_) {
      arguments[inputs_].part = role::mask;
      if (!describe(arrays_[count_], arguments[inputs_].array)) return false;
    }
    const shape extents = broadcast_shape(guard.code().name, arguments);
    for (std::size_t k = inputs_; k < count_; ++k) {
      argument& output = arguments[k + masks];
      if (has_outputs_ ? output.array.extents != extents
                       : !make_result(arrays_[k], extents, chosen.type_numbers[k], output.array,
                                      output.form.item_bytes))
        return false;
    }
    call call{guard.code(), guard.state(), arguments, {}};
    if (device_ != on_host) {
      const cupy_names& cupy = *known_cupy.load(std::memory_order_acquire);
      require_gpu(gpu(device_));
      call.settings.stream = address_from(attribute(cupy.current_stream(device_), cupy.ptr));
    }
    run_in_engine(call);
    return true;
  }

  nb::handle ufunc_;
  exported& compiled_;
  std::array<given_array, most_arrays> arrays_;
  std::size_t inputs_ = 0;
  std::size_t count_ = 0;
  bool has_outputs_ = false;
  bool is_masked_ = false;
  int device_ = on_host;
};

}  // namespace UFUNC_DETAIL_MODE
}  // namespace UFUNC_DETAIL_PER_MODULE python
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
