// Prints only what varies from site to site: a struct of facts, and the kernels that hand it to the
// skeletons.
#include "kernel_source.hpp"

#include "kernel_kind.hpp"
#include "kernel_shape.hpp"

#include <ufunc/detail/seams/record.hpp>

#include <fmt/format.h>

namespace ufunc::detail::cuda {
namespace {

// clang-format off
constexpr std::string_view parameters_text =
#include "runtime/kernels/parameters.hpp.inc"
, locals_text =
#include "runtime/kernels/locals.cuh.inc"
, map_text =
#include "runtime/kernels/map.cuh.inc"
, fold_text =
#include "runtime/kernels/fold.cuh.inc"
, tile_text =
#include "runtime/kernels/tile.cuh.inc"
, reduce_text =
#include "runtime/kernels/reduce.cuh.inc"
, scan_text =
#include "runtime/kernels/scan.cuh.inc"
, segments_text =
#include "runtime/kernels/segments.cuh.inc"
, scatter_text =
#include "runtime/kernels/scatter.cuh.inc"
;
// clang-format on

std::string form_text(const slot& form) {
  constexpr std::array kinds{"memory", "coordinate", "span"};
  const bool is_memory = form.kind == slot_kind::memory;
  return fmt::format("{{slot_kind::{}, {}, {}, {}, {}, {}, {}, {{{}}}}}",
                     kinds[static_cast<std::size_t>(form.kind)], !is_memory || form.is_read(),
                     is_memory && form.is_written(), form.local_bytes(), form.item_bytes,
                     is_memory ? form.alignment : 8, form.core_rank, fmt::join(form.core_shape, ", "));
}

std::string family_facts(const kernel_request& request) {
  const site& description = request.description;
  if (description.kind == family::map) {
    const thread_work flat = flat_work(description, request.operations);
    const thread_work strided = strided_work(description, request.operations, request.can_resume);
    return fmt::format(
        "  static constexpr int flat_lanes = {}, flat_groups = {}, strided_lanes = {}, strided_groups = {};\n"
        "  static constexpr int exchange_bytes = {};\n  static constexpr bool resumes_elements = {}, "
        "needs_cpu = {};\n",
        flat.lanes, flat.groups, strided.lanes, strided.groups, exchange_bytes(description, flat.lanes),
        request.can_resume && !description.writes_spans(), request.needs_cpu);
  }
  const slot& value = description.bodies[description.kind == family::scatter ? 0 : 1].slots[0];
  const std::string of_value = fmt::format("  static constexpr int value_bytes = {}, value_alignment = {};\n",
                                           value.item_bytes, value.alignment);
  if (description.kind == family::scatter) {
    const bool is_wide = value.item_bytes == 8;
    const char* integer = is_wide ? "u64" : "u32";
    const char* floating = is_wide ? "double" : "float";
    return fmt::format(
        "{}  static constexpr int first_index = {};\n  static constexpr bool is_sum = {};\n"
        "  using sum_type = {};\n",
        of_value, description.bodies[0].slot_count, description.known != algebra::unknown,
        description.known == algebra::floating_sum ? floating : integer);
  }
  const thread_work each = fold_work_of(description, request.operations).each;
  return fmt::format(
      "{}  static constexpr int fold_lanes = {}, fold_groups = {};\n"
      "  static constexpr bool is_linear = false, is_dense = false;\n",
      of_value, each.lanes, each.groups);
}

std::string facts_text(const kernel_request& request) {
  const site& description = request.description;
  const int count = operand_count_of(description);
  std::string forms;
  for (int k = 0; k < count; ++k)
    forms += fmt::format("\n        {},", form_text(slot_of_operand(description, k)));
  std::string bodies;
  for (int k = 0; k < gpu_body_count(description.kind); ++k) {
    bodies += fmt::format(
        "  template <class... Locals>\n"
        "  UFUNC_DEVICE static int body{0}(const u8* state, Locals... locals) {{ "
        "return ufunc_prelude::{1}::body{0}(state, locals...); }}\n",
        k, request.name);
  }
  return fmt::format(
      R"(namespace ufunc_kernels {{
struct {} {{
  static constexpr int operand_count = {}, parameter_count = {}, least_blocks = {};
  static constexpr bool can_stop = {}, can_resume = {}, masked = {};
{}  using state = state_image<{}, {}>;
  static constexpr slot_form form(int k) {{
    constexpr slot_form forms[] = {{{}}};
    return forms[k];
  }}
{}}};
}}
)",
      request.name, count, std::max(count, 1),
      least_resident_blocks(description, request.operations, request.is_large && request.has_calls),
      request.can_stop, request.can_resume, description.bodies[0].masked, family_facts(request),
      request.image_bytes, request.image_bytes > max_image_parameter_bytes, count > 0 ? forms : "{}", bodies);
}

std::string kernel_text(const kernel_request& request, kernel_kind kind) {
  return fmt::format("UFUNC_KERNEL({}, {})\n", request.name, kernel_suffix(kind) + 1);
}

}  // namespace

std::string skeleton_source(const std::set<family>& families) {
  std::string text = std::string(parameters_text) + std::string(locals_text);
  if (families.contains(family::map)) text += map_text;
  if (families.upper_bound(family::map) != families.end()) text += fold_text;
  if (families.contains(family::reduce) || families.contains(family::scan)) text += tile_text;
  if (families.contains(family::reduce)) text += reduce_text;
  if (families.contains(family::scan)) text += scan_text;
  if (families.contains(family::segments)) text += segments_text;
  if (families.contains(family::scatter)) text += scatter_text;
  return text;
}

std::string kernel_source(const kernel_request& request) {
  const std::string facts = facts_text(request);
  const auto if_light = [&](kernel_kind kind) {
    return fold_work_of(request.description, request.operations).is_light ? kernel_text(request, kind) : "";
  };
  switch (request.description.kind) {
    case family::map:
      return facts +
             (has_flat_kernel(request.description) && !request.is_large
                  ? kernel_text(request, kernel_kind::flat)
                  : "") +
             kernel_text(request, kernel_kind::strided);
    case family::reduce:
      return facts + kernel_text(request, kernel_kind::reduce) + if_light(kernel_kind::linear_reduce);
    case family::scan:
      return facts + kernel_text(request, kernel_kind::scan) + if_light(kernel_kind::dense_scan);
    case family::segments: return facts + kernel_text(request, kernel_kind::segments);
    case family::scatter: return facts + kernel_text(request, kernel_kind::scatter);
  }
  return {};
}

}  // namespace ufunc::detail::cuda
