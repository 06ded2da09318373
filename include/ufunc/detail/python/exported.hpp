// The Python object of an exported ufunc: it picks a signature, and turns Python's arguments into an erased
// call.
#pragma once

#include <ufunc/detail/python/frameworks.hpp>
#include <ufunc/detail/typed/erased_function.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::python {

struct overload {
  std::shared_ptr<const erased_function> function;
  std::vector<element_code> inputs;
  std::vector<element_code> outputs;
  bool folds = false;
};

inline int rank_of_kind(std::uint8_t kind) {
  if (kind == element_code::boolean) return 0;
  return kind <= element_code::unsigned_integer ? 1 : kind;
}

// NumPy's "safe" casts.
inline bool casts_safely(element_code from, element_code to) {
  if (from.kind == element_code::boolean || from == to) return true;
  if (rank_of_kind(from.kind) > rank_of_kind(to.kind)) return false;
  if (from.kind == to.kind) return from.bits <= to.bits;
  const int part_bits = to.kind == element_code::complex ? to.bits / 2 : to.bits;
  if (from.kind == element_code::floating) return from.bits <= part_bits;
  return to.kind != element_code::unsigned_integer &&
         (from.bits < part_bits || (rank_of_kind(to.kind) > 1 && part_bits == 64));
}

inline bool is_python_number(nb::handle object) {
  return PyFloat_CheckExact(object.ptr()) || PyLong_CheckExact(object.ptr()) ||
         PyComplex_CheckExact(object.ptr());
}

inline argument argument_for(const foreign_array& from, slot_use use, role part, std::size_t index) {
  const std::uint32_t bytes = from.code.bits / 8U;
  return {.array = from.array,
          .form = {.use = use,
                   .item_bytes = bytes,
                   .alignment = from.code.kind == element_code::complex ? bytes / 2 : bytes},
          .part = part,
          .number = static_cast<int>(index + 1)};
}

// Modules share one Python class, but each may have its own runtime, or none. The methods are virtual so that
// an object runs the code of the module that made it.
class exported {
 public:
  exported(std::string name, std::vector<overload> overloads)
      : name_(std::move(name)), overloads_(std::move(overloads)) {}
  exported(const exported&) = delete;
  exported& operator=(const exported&) = delete;
  virtual ~exported() = default;

  // As NumPy's ufunc.types, spelt out.
  virtual std::string types() const {
    std::string text;
    for (const overload& next : overloads_) {
      for (const element_code& code : next.inputs)
        text += (&code == next.inputs.data() ? "(" : ", ") + name_of(code);
      text += &next == &overloads_.back() ? ")" : "), ";
    }
    return text;
  }

  virtual nb::object call(const nb::args& given, nb::handle out, nb::handle where) const {
    const std::size_t count = overloads_[0].inputs.size();
    if (given.size() < count || (given.size() > count && !out.is_none())) {
      throw nb::type_error(message(name_, " takes ", count, " operands, and then its outputs once").c_str());
    }
    std::vector<nb::handle> operands;
    nb::list positional_out;
    for (const nb::handle next : given)
      operands.size() < count ? operands.push_back(next) : positional_out.append(next);
    return run({}, operands, given.size() > count ? nb::tuple(positional_out) : nb::borrow(out), where,
               nb::none());
  }

  virtual nb::object reduce(nb::handle operand, nb::handle axis, nb::handle out, bool keepdims,
                            nb::handle initial, nb::handle where) const {
    const shape axes = nb::isinstance<nb::tuple>(axis) || axis.is_none()
                           ? shape_from(axis.is_none() ? nb::tuple() : axis)
                           : shape{nb::cast<std::int64_t>(axis)};
    return run({.kind = family::reduce,
                .arguments = {},
                .settings = {.axes = axis.is_none() ? nullptr : &axes, .keepdims = keepdims}},
               {operand}, out, where, initial);
  }

  virtual nb::object accumulate(nb::handle operand, std::int64_t axis, nb::handle out) const {
    const shape axes{axis};
    return run({.kind = family::scan, .arguments = {}, .settings = {.axes = &axes}}, {operand}, out,
               nb::none(), nb::none());
  }

 private:
  // Beside an array, a Python number takes any type of its own kind or a higher one.
  const overload& choose(const std::vector<nb::handle>& operands, std::vector<foreign_array>& arrays,
                         bool must_fold) const {
    const bool has_array = !std::all_of(operands.begin(), operands.end(), is_python_number);
    int highest_kind = 0;
    for (const nb::handle next : operands) {
      arrays.push_back(read_array(next));
      if (!is_python_number(next))
        highest_kind = std::max(highest_kind, rank_of_kind(arrays.back().code.kind));
    }
    for (const overload& candidate : overloads_) {
      bool fits = candidate.folds || !must_fold;
      for (std::size_t k = 0; k < arrays.size(); ++k) {
        const int kind = rank_of_kind(arrays[k].code.kind);
        const bool is_weak = has_array && is_python_number(operands[k]) && kind <= highest_kind;
        fits &= is_weak ? kind <= rank_of_kind(candidate.inputs[k].kind)
                        : casts_safely(arrays[k].code, candidate.inputs[k]);
      }
      if (!fits) continue;
      for (std::size_t k = 0; k < arrays.size(); ++k) {
        arrays[k] = is_python_number(operands[k]) ? number_as(operands[k], candidate.inputs[k])
                                                  : converted(arrays[k], candidate.inputs[k]);
      }
      return candidate;
    }
    std::string got;
    for (const foreign_array& next : arrays) got += (got.empty() ? "" : ", ") + name_of(next.code);
    throw nb::type_error(message(name_, must_fold ? " cannot fold (" : " cannot safely take (", got,
                                 "); it was exported for ", types())
                             .c_str());
  }

  // NumPy raises OverflowError if it does not fit.
  static foreign_array number_as(nb::handle number, element_code code) {
    return read_array(module_of(framework::numpy).attr("asarray")(number, dtype_of(framework::numpy, code)));
  }

  static shape result_shape(const erased_call& given, std::span<argument> inputs) {
    const shape whole = broadcast_shape("ufunc", inputs);
    if (given.kind != family::reduce) return whole;
    unsigned folded = given.settings.axes == nullptr ? ~0U : 0;
    for (const std::int64_t axis : given.settings.axes != nullptr ? *given.settings.axes : shape{})
      folded |= 1U << checked_axis("reduce", axis, whole);
    shape kept;
    for (std::size_t axis = 0; axis < whole.size(); ++axis) {
      if ((folded >> axis & 1U) == 0 || given.settings.keepdims)
        kept.push_back((folded >> axis & 1U) == 0 ? whole[axis] : 1);
    }
    return kept;
  }

  std::vector<foreign_array> read_outputs(nb::handle out, const overload& chosen) const {
    std::vector<foreign_array> outputs;
    for (const nb::handle next :
         nb::isinstance<nb::tuple>(out) ? nb::borrow<nb::tuple>(out) : nb::make_tuple(out)) {
      outputs.push_back(read_array(next));
      const bool is_own = outputs.back().kind != framework::numpy ||
                          nb::isinstance(next, module_of(framework::numpy).attr("ndarray"));
      if (!is_own || !outputs.back().is_writable)
        throw nb::value_error((name_ + ": out must be an array that can be written").c_str());
      outputs.back().object = nb::borrow(next);
    }
    if (outputs.size() != chosen.outputs.size())
      throw nb::value_error(message(name_, ": out must have ", chosen.outputs.size(), " arrays").c_str());
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      if (outputs[k].code == chosen.outputs[k]) continue;
      throw nb::type_error(message(name_, ": out holds ", name_of(outputs[k].code),
                                   ", but these operands give ", name_of(chosen.outputs[k]))
                               .c_str());
    }
    return outputs;
  }

  nb::object run(erased_call given, const std::vector<nb::handle>& operands, nb::handle out, nb::handle where,
                 nb::handle initial) const {
    std::vector<foreign_array> inputs;
    const overload& chosen = choose(operands, inputs, given.kind != family::map);
    given.is_masked = !where.is_none() && where.ptr() != Py_True;
    if (given.is_masked) inputs.push_back(converted(read_array(where), code_of<bool>()));
    std::vector<argument> arguments;
    for (const foreign_array& next : inputs) {
      arguments.push_back(argument_for(next, slot_use::read,
                                       arguments.size() < operands.size() ? role::operand : role::mask,
                                       arguments.size()));
    }
    std::vector<foreign_array> outputs =
        out.is_none() ? std::vector<foreign_array>{} : read_outputs(out, chosen);
    const foreign_array* model = inputs.data();
    for (const auto* side : {&inputs, &outputs}) {
      for (const foreign_array& next : *side)
        model = std::pair(next.array.device, next.kind) > std::pair(model->array.device, model->kind) ? &next
                                                                                                      : model;
    }
    given.settings.stream = current_stream(model->kind, model->array.device);
    for (std::size_t k = 0; out.is_none() && k < chosen.outputs.size(); ++k) {
      outputs.push_back(
          make_array(*model, result_shape(given, arguments), chosen.outputs[k], given.is_masked));
    }
    for (std::size_t k = 0; k < outputs.size(); ++k)
      arguments.push_back(argument_for(outputs[k], slot_use::write, role::output, k));
    const foreign_array start = initial.is_none() ? foreign_array{} : number_as(initial, chosen.inputs[0]);
    given.initial = start.array.data;
    given.arguments = arguments;
    // JAX frees a converted operand without regard to our stream.
    const bool must_wait = std::any_of(inputs.begin(), inputs.end(), [](const foreign_array& next) {
      return next.kind == framework::jax && next.array.device != on_host;
    });
    {
      const nb::gil_scoped_release released;
      chosen.function->run(given);
      if (must_wait) gpu_backend()->synchronize();
    }
    nb::list results;
    for (const foreign_array& next : outputs) results.append(out.is_none() ? finished(next) : next.object);
    return outputs.size() == 1 ? nb::object(results[0]) : nb::tuple(results);
  }

  std::string name_;
  std::vector<overload> overloads_;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::python
