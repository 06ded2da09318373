// Prints only what varies from site to site: a struct of facts, and the kernels that hand it to the
// skeletons.
#include "kernel_source.hpp"

#include <runtime/kernels/kernel_kind.hpp>
#include <runtime/kernels/kernel_shape.hpp>
#include <runtime/kernels/parameters.hpp>

#include <ufunc/detail/seams/record.hpp>

#include <fmt/format.h>

#include <vector>

namespace ufunc::tool {
namespace {

using namespace detail;
using namespace detail::cuda;

// clang-format off
constexpr std::string_view parameters_text =
#include "runtime/kernels/parameters.hpp.inc"
, segment_stop_text =
#include "ufunc/detail/seams/segment_stop.ipp.inc"
, locals_text =
#include "tool/kernels/locals.cuh.inc"
, atomics_text =
#include "tool/kernels/atomics.cuh.inc"
, map_text =
#include "tool/kernels/map.cuh.inc"
, stencil_text =
#include "tool/kernels/stencil.cuh.inc"
, rows_text =
#include "tool/kernels/rows.cuh.inc"
, fold_text =
#include "tool/kernels/fold.cuh.inc"
, tile_text =
#include "tool/kernels/tile.cuh.inc"
, reduce_text =
#include "tool/kernels/reduce.cuh.inc"
, pairs_text =
#include "tool/kernels/pairs.cuh.inc"
, scan_text =
#include "tool/kernels/scan.cuh.inc"
, segments_text =
#include "tool/kernels/segments.cuh.inc"
, ordered_fold_text =
#include "tool/kernels/ordered_fold.cuh.inc"
, grouped_updates_text =
#include "tool/kernels/grouped_updates.cuh.inc"
, scatter_text =
#include "tool/kernels/scatter.cuh.inc"
, ordered_scatter_text =
#include "tool/kernels/ordered_scatter.cuh.inc"
, block_sums_text =
#include "tool/kernels/block_sums.cuh.inc"
, compress_text =
#include "tool/kernels/compress.cuh.inc"
, sort_digits_text =
#include "tool/kernels/sort_digits.cuh.inc"
, sort_short_lines_text =
#include "tool/kernels/sort_short_lines.cuh.inc"
, sort_long_lines_text =
#include "tool/kernels/sort_long_lines.cuh.inc"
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

std::string chain_facts(chain_work work) {
  return fmt::format("  static constexpr int chain_alone = {}, chain_together = {};\n", work.alone,
                     work.together);
}

std::string sort_facts(const site& description) {
  const sort_tile tile = sort_tile_of(description);
  return fmt::format(
      "  static constexpr bool gives_positions = {};\n"
      "  static constexpr int tile_threads = {}, tile_items = {}, tile_bytes = {}, tiles_at_once = 4;\n",
      description.known == algebra::argsort, tile.threads, tile.items, tile.shared_bytes);
}

std::string compress_facts(const compress_work& work) {
  return fmt::format(
      "  static constexpr int mark_lanes = {}, mark_groups = {}, strided_marks = {}, pick_lanes = {};\n",
      work.dense_mask.lanes, work.dense_mask.groups, work.strided_mask, work.values);
}

std::string family_facts(const kernel_request& request) {
  const site& description = request.description;
  if (sorts(description.known)) return sort_facts(description);
  if (description.kind == family::map) {
    const thread_work flat = flat_work(description, request.operations);
    const thread_work strided = strided_work(description, request.operations, request.can_resume);
    return fmt::format(
        "  static constexpr int flat_lanes = {}, flat_groups = {}, strided_lanes = {}, strided_groups = {};\n"
        "  static constexpr int shifted_lanes = {};\n"
        "  static constexpr int exchange_bytes = {};\n  static constexpr bool resumes_elements = {}, "
        "needs_cpu = {};\n",
        flat.lanes, flat.groups, strided.lanes, strided.groups,
        shifted_lanes(description, request.operations), exchange_bytes(description, flat.lanes),
        request.can_resume && !description.writes_as_it_goes(), request.needs_cpu);
  }
  const slot& value = description.kind == family::scatter ? description.bodies[body_named::update].slots[0]
                                                          : description.accumulator();
  const std::string of_value = fmt::format("  static constexpr int value_bytes = {}, value_alignment = {};\n",
                                           value.item_bytes, value.alignment);
  if (description.kind == family::scatter) {
    const std::string of_slots = fmt::format("{}  static constexpr int first_index = {};\n", of_value,
                                             description.bodies[body_named::update].slot_count);
    if (keeps_order(description.known))
      return of_slots + chain_facts(update_chain_work(description, request.operations));
    if (description.known == algebra::compress)
      return of_slots + compress_facts(compress_work_of(description, request.operations));
    const bool is_wide = value.item_bytes == 8;
    const grouping_work grouping = grouping_work_of(description);
    const char* integer = is_wide ? "u64" : "u32";
    const char* floating = is_wide ? "double" : "float";
    return fmt::format(
        "{}  static constexpr bool is_sum = {};\n"
        "  using sum_type = {};\n  static constexpr int grouped_updates = {}, grouped_bytes = {}, "
        "unrolled_updates = {};\n",
        of_slots, allows_atomic_sum(description.known),
        description.known == algebra::floating_sum ? floating : integer, grouping.updates,
        grouping.value_bytes, request.operations <= 60 ? 8 : 1);
  }
  const thread_work each = fold_work_of(description, request.operations).each;
  return fmt::format(
      "{}{}  static constexpr bool is_reduction = {}, is_scan = {};\n  static constexpr int fold_lanes = {}, "
      "fold_groups = {}, "
      "pairs_run = {};\n"
      "  static constexpr bool is_linear = false, is_dense = false, is_across = false, has_adjacent_runs = "
      "false;\n",
      of_value, chain_facts(fold_chain_work(description, request.operations)),
      description.kind == family::reduce, description.kind == family::scan, each.lanes, each.groups,
      pairs_run(description, request.operations));
}

// The names by which the skeletons call a site's bodies.
std::vector<std::pair<std::string_view, std::size_t>> bodies_of_kernels(const site& description) {
  using namespace body_named;
  if (description.known == algebra::compress) return {{"value_body", value}, {"mask_body", mask}};
  if (description.kind == family::scatter) return {{"update_body", update}, {"row_body", row}};
  if (description.kind == family::map) return {{"element_body", element}};
  return {{"element_body", element}, {"combine_body", combine}, {"finish_body", finish}};
}

std::string facts_text(const kernel_request& request) {
  const site& description = request.description;
  const int count = operand_count_of(description);
  std::vector<slot> slots;
  for (int k = 0; k < count; ++k) slots.push_back(slot_of_operand(description, k));
  std::string bodies;
  const auto add_body = [&](std::string_view name, auto number) {
    bodies += fmt::format(
        "  template <class... Locals>\n"
        "  UFUNC_DEVICE static int {}(const u8* state, Locals... locals) {{ "
        "return ufunc_prelude::{}::body{}(state, locals...); }}\n",
        name, request.name, number);
  };
  for (const auto& [name, number] : bodies_of_kernels(description)) add_body(name, number);
  if (request.team_body != 0) add_body("team_body", request.team_body);
  return fmt::format(
      R"(namespace ufunc_kernels {{
struct {} {{
  static constexpr int operand_count = {}, parameter_count = {};
  static constexpr bool can_stop = {}, can_resume = {}, masked = {};
{}  using state = state_packet<{}, {}>;
{}{}}};
}}
)",
      request.name, count, std::max(count, 1), request.can_stop, request.can_resume,
      description.bodies[body_named::first].masked, family_facts(request), request.packet_bytes,
      request.packet_bytes > max_packet_parameter_bytes || request.lacks_room_for_packet, forms_source(slots),
      bodies);
}

std::string kernel_text(const kernel_request& request, kernel_kind kind) {
  unsigned blocks =
      least_resident_blocks(request.description, request.operations, request.is_large && request.has_calls);
  if (kind == kernel_kind::rows) blocks = 1;
  if (kind == kernel_kind::ordered_fold) blocks = 0;
  // Left alone, the compiler would spare registers by making a stencil's loads one after another.
  if (kind == kernel_kind::shifted) blocks = 4;
  unsigned threads =
      kind == kernel_kind::rows ? ufunc_kernels::most_team_threads : ufunc_kernels::block_threads;
  if (kind == kernel_kind::sort_in_block) blocks = 4;
  if (kind == kernel_kind::move_by_digit) {
    threads = sort_tile_of(request.description).threads;
    blocks = sort_tile_of(request.description).resident_blocks;
  }
  return fmt::format("UFUNC_KERNEL({}, {}, {}, {})\n", request.name, kernel_suffix(kind) + 1, threads,
                     blocks);
}

// Whether a kernel of one of the site's sets is of use for its types and its work.
bool is_wanted(const kernel_request& request, kernel_kind kind) {
  const site& description = request.description;
  switch (kind) {
    case kernel_kind::flat: return has_flat_kernel(description) && !request.is_large;
    case kernel_kind::shifted:
      return !request.can_stop && has_shifted_kernel(description, request.operations);
    case kernel_kind::rows: return request.team_body != 0;
    case kernel_kind::linear_reduce:
    case kernel_kind::dense_scan:
    case kernel_kind::across_scan: return fold_work_of(description, request.operations).is_light;
    case kernel_kind::dense_reduce: return has_dense_reduce(fold_work_of(description, request.operations));
    case kernel_kind::pairs: return pairs_run(description, request.operations) != 0;
    default: return true;
  }
}

}  // namespace

std::string skeleton_source(const std::set<family>& families, const std::set<algebra>& algebras) {
  const bool has_order = algebras.contains(algebra::in_order) || algebras.contains(algebra::either_order);
  std::string text = std::string(parameters_text) + std::string(locals_text) + std::string(atomics_text);
  if (families.contains(family::map)) text.append(map_text).append(stencil_text).append(rows_text);
  if (families.upper_bound(family::map) != families.end()) text += fold_text;
  if (families.contains(family::reduce) || families.contains(family::scan)) text += tile_text;
  if (families.contains(family::reduce)) text.append(reduce_text).append(pairs_text);
  if (families.contains(family::scan)) text += scan_text;
  if (families.contains(family::segments) || has_order)
    text += fmt::format("namespace ufunc_kernels {{\n{}}}\n{}", segment_stop_text, segments_text);
  if (has_order) text += ordered_fold_text;
  if (families.contains(family::scatter)) text.append(grouped_updates_text).append(scatter_text);
  if (families.contains(family::scatter) && std::ranges::any_of(algebras, keeps_order))
    text += ordered_scatter_text;
  const bool has_sort = std::ranges::any_of(algebras, sorts);
  if (has_sort || algebras.contains(algebra::compress)) text += block_sums_text;
  if (algebras.contains(algebra::compress)) text += compress_text;
  if (has_sort) text.append(sort_digits_text).append(sort_short_lines_text).append(sort_long_lines_text);
  return text;
}

std::string forms_source(std::span<const slot> slots) {
  std::string forms = slots.empty() ? "{}" : "";
  for (const slot& form : slots) forms += fmt::format("\n        {},", form_text(form));
  return fmt::format(R"(  static constexpr slot_form form(int k) {{
    constexpr slot_form forms[] = {{{}}};
    return forms[k];
  }}
)",
                     forms);
}

std::string kernel_source(const kernel_request& request) {
  std::string text = facts_text(request);
  for (std::size_t index = 0; index < kernel_table.size(); ++index) {
    const auto kind = static_cast<kernel_kind>(index);
    if (has_kernel_set(request.description, kernel_table[index].set) && is_wanted(request, kind))
      text += kernel_text(request, kind);
  }
  return text;
}

}  // namespace ufunc::tool
