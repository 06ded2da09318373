// See body_builder.hpp.
#include "body_builder.hpp"

#include "../ir/allocation.hpp"
#include "../ir/copy_symbols.hpp"
#include "../ir/math_functions.hpp"
#include "../ir/passes.hpp"
#include "../ir/symbol_names.hpp"
#include "../math/own_calls.hpp"
#include "along_rows.hpp"
#include "linearise.hpp"

#include <ufunc/detail/seams/partial_block.hpp>

#include <fmt/format.h>
#include <llvm/IR/DebugInfoMetadata.h>

#include <set>

namespace ufunc::tool::cpu {
namespace {

// Scalar math looks at the rounding mode on each call. Vector math relies on that which the call began with.
bool may_change_rounding_of_math(Function& entry) {
  const block_set returning = returning_blocks(entry);
  return reaches_own_math(&entry) && llvm::any_of(all_of_kind<CallBase>(entry), [&](const CallBase* call) {
           const bool is_unknown =
               llvm::isModSet(call->getMemoryEffects().getModRef(llvm::IRMemLocation::Other));
           return returning.contains(call->getParent()) &&
                  (is_unknown || callee_name(call).ends_with("ldmxcsr") ||
                   callee_name(call).ends_with("set.fpcr")) &&
                  !gives_fresh_memory(*call) && !is_release(*call);
         });
}

}  // namespace

body_builder::body_builder(Function& entry, const site_body& body, const site_facts& facts, effects* known,
                           Constant* earlier_blocks, site_terms terms)
    : entry_(entry),
      body_(body),
      facts_(facts),
      known_(known),
      earlier_blocks_(earlier_blocks),
      terms_(terms),
      written_(known != nullptr ? known->writes_of(entry) : shared_writes{}),
      scalar_(scalar_cycles(entry)) {}

std::string body_builder::build(made_blocks& blocks, std::optional<lane_choices>& choices) {
  const bool is_bound = choices.has_value();
  if (!is_bound) choices.emplace();
  auto prepared = body_.serial || !terms_.allows_vectors
                      ? obstacle{nullptr, body_.serial ? "its order"
                                                       : (terms_.is_debug_build ? debug_build_in_words
                                                                                : "ufunc::no_simd")}
                      : make_lane_function(entry_, body_);
  // An element that left the vectors would be finished by an exported library's own code, with its own math.
  if (const auto* lane = std::get_if<lane_function>(&prepared);
      lane != nullptr && lane->cold_path && facts_.is_reproducible && earlier_blocks_ != nullptr &&
      reaches_own_math(&entry_))
    prepared = obstacle(*lane->cold_path);
  // A partial block may run any lanes again, which would repeat the writes of a for_each.
  if (body_.is_loop && (earlier_blocks_ != nullptr || !written_.empty()))
    prepared = obstacle{nullptr, "a call from for_each to an exported library"};
  std::optional<lane_analysis> analysis;
  if (const auto* lane = std::get_if<lane_function>(&prepared)) analysis.emplace(*lane);
  std::vector<std::string> widths;
  for (const auto [index, set] : llvm::enumerate(sets_)) {
    const vector_form form = analysis ? analysis->form_for(set) : vector_form{};
    bool& pays = (*choices)[index];
    if (!is_bound || !analysis || analysis->is_exact())
      pays = analysis && form.beats(analysis->scalar_path_cycles());
    is_exact_ &= !pays || analysis->is_exact();
    blocks[index] = {pays ? vector_block(*analysis, index, form) : scalar_block(index),
                     pays ? form.cycles : scalar_.cost, scalar_.is_firm, !written_.empty(),
                     entry_.getMemoryEffects().getWithoutLoc(llvm::IRMemLocation::ArgMem).onlyReadsMemory()};
    widths.push_back(pays ? fmt::format("{} lanes with {}", form.lanes, set.name)
                          : fmt::format("scalar with {}, where masks would not pay", set.name));
  }
  std::string words = analysis ? fmt::to_string(fmt::join(widths, ", "))
                               : "scalar, because of " + in_words(std::get<obstacle>(prepared));
  if (analysis && llvm::is_contained(*choices, true)) words += limits_in_words(*analysis);
  words += add_span_blocks(blocks, analysis ? &*analysis : nullptr, *choices);
  if (!written_.empty()) {
    words += ", and threads take turns to write " +
             (written_.globals.empty() ? "a capture"
                                       : "'" + readable_name(written_.globals.front()->getName()) + "'");
  }
  return words;
}

std::string body_builder::add_span_blocks(made_blocks& blocks, const lane_analysis* across,
                                          const lane_choices& choices) {
  const auto is_span = [](const detail::slot& form) { return form.kind == detail::slot_kind::span; };
  if (facts_.kind != detail::family::map || !terms_.allows_vectors || llvm::none_of(body_.slots, is_span))
    return {};
  lane_function sharing = across != nullptr ? across->lane() : lane_function{};
  sharing.shares_spans = true;
  std::optional<lane_analysis> shared;
  if (across != nullptr) shared.emplace(sharing);
  const bool allows_rows =
      earlier_blocks_ == nullptr && written_.empty() && !may_change_rounding_of_math(entry_);
  for (const auto [index, set] : llvm::enumerate(sets_)) {
    const vector_form form = shared ? shared->form_for(set) : vector_form{};
    if (shared && form.beats(shared->scalar_path_cycles()))
      blocks[index].run_shared = vector_block(*shared, index, form);
    if (allows_rows) blocks[index].run_rows = rows_block(index);
    blocks[index].least_row_items = choices[index] ? 24 : 0;
  }
  const made_block& widest = blocks[sets_.size() - 1];
  return std::string(widest.run_shared != nullptr ? "; vectors over elements that share their spans" : "") +
         (widest.run_rows != nullptr ? "; vectors along the spans" : "");
}

Function* body_builder::rows_block(std::size_t set_index) {
  Function* along = make_rows_entry(entry_, facts_, sets_[set_index], terms_.has_kernel);
  if (along == nullptr) return nullptr;
  Function* range = make_scalar_range(*along, body_);
  range->addFnAttr(loop_attribute, "rows");
  compile_for(*range, sets_[set_index], facts_.cpu_features);
  finish_vector_code(*range, "sroa");
  Function* block = make_scalar_block(*range);
  compile_for(*block, sets_[0], facts_.cpu_features);
  return block;
}

void body_builder::build_strip(made_blocks& blocks, const made_blocks& elements,
                               const lane_choices& choices) {
  // Beside a longer function, moving its operands costs nothing.
  constexpr float most_element_cycles = 8;
  if (elements[sets_.size() - 1].cycles > most_element_cycles) return;
  auto prepared = make_lane_function(entry_, body_);
  auto* lane = std::get_if<lane_function>(&prepared);
  if (lane == nullptr) return;
  lane->shares_spans = true;
  const lane_analysis analysis(*lane);
  for (const auto [index, set] : llvm::enumerate(sets_)) {
    const vector_form form = analysis.form_for(set);
    if (choices[index]) blocks[index] = {vector_block(analysis, index, form), form.cycles, scalar_.is_firm};
  }
}

void body_builder::add_trap_block(made_blocks& blocks, Function* plain) {
  made_block& made = blocks[detail::trap_block] = {blocks[0].run, blocks[0].cycles, blocks[0].is_firm,
                                                   blocks[0].writes_globals};
  if (plain == nullptr && earlier_blocks_ == nullptr) return;
  made.cycles = 2 * scalar_.cost;
  if (earlier_blocks_ != nullptr || !written_.empty()) {
    made.run = partial_block(nullptr, 1, detail::trap_block, plain);
  } else {
    made.run = plain;
  }
}

std::string body_builder::in_words(const obstacle& found) const {
  for (const llvm::DILocation* frame = found.at; frame != nullptr; frame = frame->getInlinedAt()) {
    if (!facts_.is_library(frame->getFilename()) && frame->getLine() != 0)
      return fmt::format("{} at {}:{}", found.what, frame->getFilename().str(), frame->getLine());
  }
  return found.what;
}

std::string body_builder::limits_in_words(const lane_analysis& analysis) const {
  std::set<std::string> callees;
  for (const auto* call : all_of_kind<CallBase>(*analysis.lane().function)) {
    if (!analysis.runs_lane_by_lane(*call) || isa<llvm::MemIntrinsic>(call)) continue;
    const math_function* known = math_function_of(*call);
    callees.insert(known != nullptr ? known->name : short_name(callee_name(call)));
  }
  std::string words;
  if (!callees.empty())
    words = fmt::format(", but calls to {} run lane by lane", fmt::join(callees, " and "));
  if (const std::optional<obstacle>& cold = analysis.lane().cold_path)
    words += fmt::format(", and scalar for the elements that come to {}", in_words(*cold));
  return words;
}

// AVX-512 adds nothing to scalar code.
Function& body_builder::scalar_range(std::size_t set_index) {
  Function*& range = ranges_[std::min<std::size_t>(set_index, 1)];
  if (range != nullptr) return *range;
  range = make_scalar_range(entry_, body_);
  compile_for(*range, sets_[std::min<std::size_t>(set_index, 1)], facts_.cpu_features);
  if (body_.is_loop) run_passes(*range, "sroa");
  run_passes(*range, "simplifycfg,loop-mssa(licm)");
  return *range;
}

Function* body_builder::whole_block(std::size_t set_index) {
  Function* block = make_scalar_block(scalar_range(set_index));
  compile_for(*block, sets_[0], facts_.cpu_features);
  return block;
}

Function* body_builder::scalar_block(std::size_t set_index) {
  if (written_.empty() && earlier_blocks_ == nullptr) return whole_block(set_index);
  if (body_.is_loop) return partial_block(nullptr, 1, set_index);
  // An exported library's own code calls the C library's math, whose bits are not ours.
  if ((written_.empty() || terms_.is_debug_build) && !reaches_own_math(&entry_))
    return partial_block(nullptr, 1, set_index);
  if (!lean_scalars_) {
    const lean_copy lean = make_lean_copy(entry_, *known_);
    lean_scalars_ = lean.entry != nullptr ? make_lean_scalars(lean, body_) : nullptr;
    if (*lean_scalars_ != nullptr) {
      compile_for(**lean_scalars_, sets_[0], facts_.cpu_features);
      run_passes(**lean_scalars_, "sroa,simplifycfg,adce");
    }
  }
  return partial_block(*lean_scalars_, 1, set_index);
}

Function* body_builder::vector_block(const lane_analysis& analysis, std::size_t set_index,
                                     const vector_form& form) {
  const instruction_set& set = sets_[set_index];
  // Scalar code may take a whole group only if that changes no bits, needs no turn and costs little.
  const bool gives_up =
      llvm::any_of(llvm::instructions(*analysis.lane().function),
                   [](const Instruction& next) { return callee_name(&next) == give_up_marker; });
  const bool is_partial = earlier_blocks_ != nullptr || !written_.empty() ||
                          (gives_up && !body_.is_loop && (!analysis.is_exact() || analysis.has_math()));
  const vector_form narrow{form.few_lanes, form.mask_bits, form.cycles};
  Function* for_few = is_partial || narrow.lanes == 0 ? nullptr : vector_block(analysis, set_index, narrow);
  Function* code = is_partial ? make_lean_vectors(analysis, set, form)
                              : make_vector_block(analysis, set, form, scalar_range(0), for_few);
  compile_for(*code, set, facts_.cpu_features);
  finish_vector_code(*code, "mem2reg");
  return is_partial ? partial_block(code, form.lanes, set_index) : code;
}

Function* body_builder::partial_block(Function* lean, unsigned lanes, std::size_t set_index,
                                      Function* whole) {
  Module& module = *entry_.getParent();
  ir_builder b(module.getContext());
  block_parts parts{
      .lean = lean, .turn_lock = written_.empty() ? nullptr : turn_lock_of(module), .lanes = lanes};
  parts.whole =
      earlier_blocks_ != nullptr
          ? cast<Constant>(byte_offset(
                b, earlier_blocks_, set_index * sizeof(detail::cpu_block) + offsetof(detail::cpu_block, run)))
          : pointer_to(*(whole != nullptr ? whole : whole_block(0)));
  parts.repeats_elements = terms_.is_debug_build;
  parts.may_wait_for_setup = parts.reads_written_globals = written_.has_captures;
  const symbol_set used = lean != nullptr ? symbols_reached_from(lean) : symbol_set{};
  for (const llvm::GlobalValue* symbol : used) {
    const auto* variable = dyn_cast<GlobalVariable>(symbol);
    parts.reads_written_globals |= variable != nullptr && written_.globals.contains(variable);
    parts.may_wait_for_setup |= parts.reads_written_globals || is_guard(*symbol);
  }
  Function* block = make_partial_block(module, body_, parts);
  compile_for(*block, sets_[0], facts_.cpu_features);
  return block;
}

}  // namespace ufunc::tool::cpu
