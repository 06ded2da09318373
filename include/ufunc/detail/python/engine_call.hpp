// Runs a site on arrays that Python has checked and converted.
#pragma once

#include <ufunc/detail/engine/folds.hpp>
#include <ufunc/detail/python/overload.hpp>

#include <algorithm>
#include <vector>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {
namespace UFUNC_DETAIL_PER_MODULE python {
inline namespace UFUNC_DETAIL_MODE {

template <class Extents = shape>
Extents shape_from(nb::handle integers) {
  Extents extents;
  for (const nb::handle next : nb::borrow<nb::tuple>(integers))
    extents.push_back(nb::cast<std::int64_t>(next));
  return extents;
}

inline std::byte* address_from(nb::handle integer) {
  return offset_by(nullptr, nb::cast<std::int64_t>(integer));
}

// Of a Layout in package/layouts.py.
inline layout layout_from(nb::handle described) {
  const auto parts = nb::borrow<nb::tuple>(described);
  layout array;
  array.data = address_from(parts[0]);
  array.extents = shape_from(parts[1]);
  const shape strides = shape_from(parts[2]);
  std::copy(strides.begin(), strides.end(), array.stride_bytes.begin());
  const int device = nb::cast<int>(parts[3]);
  if (device != on_host) array.device = require_gpu(gpu(device));
  return array;
}

// Gives each argument its slot, and its name in messages.
inline void assign_slots(const record& code, std::span<argument> arguments) {
  int inputs = 0;
  int outputs = 0;
  for (argument& next : arguments) {
    next.form = slot_of_operand(*code.description, inputs + outputs);
    next.part = next.form.is_written() ? role::output : role::operand;
    next.number = ++(next.form.is_written() ? outputs : inputs);
  }
}

// A call in a Dask worker keeps to that worker's share of the cores, unless UFUNC_THREADS says otherwise.
inline void join_worker(nb::handle ufunc) {
  static thread_local constinit bool has_asked = false;
  if (std::exchange(has_asked, true)) return;
  const int share = nb::cast<int>(ufunc.attr("_join_worker")());
  if (share > 0 && threads_from_environment() == 0) set_thread_count(std::min(share, usable_cores()));
}

inline void run_in_engine(call& call) {
  const released_gil released;
  switch (call.description().kind) {
    case family::map: return UFUNC_DETAIL_ENGINE::run_map(call);
    case family::reduce: return UFUNC_DETAIL_ENGINE::run_reduce(call);
    case family::scan: return UFUNC_DETAIL_ENGINE::run_scan(call);
    case family::segments: return UFUNC_DETAIL_ENGINE::run_segments(call);
    case family::scatter: return UFUNC_DETAIL_ENGINE::run_scatter(call);
  }
}

inline nb::tuple result_shape_of_fold(nb::handle operand, nb::handle axes, std::int64_t count,
                                      bool keeps_axes) {
  using any_shape = std::vector<std::int64_t>;
  const auto folded = shape_from<any_shape>(axes);
  const auto is_folded = [&](std::size_t axis) {
    return std::ranges::count(folded, static_cast<std::int64_t>(axis)) > 0;
  };
  nb::list extents;
  for (const std::int64_t extent :
       fold_result_shape(shape_from<any_shape>(operand), is_folded, count, keeps_axes))
    extents.append(extent);
  return nb::tuple(extents);
}

// Returns the floating-point flags. The rank of a reduction's output says whether it keeps the folded axes.
inline int run_site(nb::handle ufunc, std::size_t index, int which, const nb::list& layouts,
                    nb::handle stream, nb::handle axes, const nb::bytes& initial, const nb::list& starts) {
  join_worker(ufunc);
  const prepared_site& site = compiled_part(ufunc).overloads[index].site_for(static_cast<method>(which));
  std::vector<argument> arguments(layouts.size());
  for (std::size_t k = 0; k < arguments.size(); ++k) arguments[k].array = layout_from(layouts[k]);
  assign_slots(site.guarded, arguments);
  const shape folded = shape_from(axes);
  const bool has_starts = nb::len(starts) > 0;
  layout offsets = has_starts ? layout_from(starts[0]) : layout{};
  guarded_call guard(site, initial.size() > 0 ? initial.c_str() : nullptr);
  call call{.code = guard.code(),
            .state = guard.state(),
            .arguments = arguments,
            .settings = {.stream = address_from(stream),
                         .axes = &folded,
                         .keepdims = arguments.back().array.rank() == arguments[0].array.rank()},
            .if_empty = initial.size() > 0 ? empty_fold::has_value : empty_fold::is_error,
            .offsets = has_starts ? &offsets : nullptr,
            .numpy_rules = true};
  run_in_engine(call);
  return guarded_call::raised_flags();
}

}  // namespace UFUNC_DETAIL_MODE
}  // namespace UFUNC_DETAIL_PER_MODULE python
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
