// The steps from a call site's host IR to CUDA.
#include "lower_site.hpp"

#include "../ir/estimate_work.hpp"
#include "../ir/host_target.hpp"
#include "../ir/math_functions.hpp"
#include "../ir/passes.hpp"
#include "../ir/strict_floats.hpp"
#include "../ir/symbol_names.hpp"
#include "../kernels/kernel_source.hpp"
#include "../math/own_calls.hpp"
#include "../stops/calls.hpp"
#include "argument_addresses.hpp"
#include "c_library.hpp"
#include "cold_paths.hpp"
#include "cut_failures.hpp"
#include "gather_loads.hpp"
#include "host_state.hpp"
#include "indirect_calls.hpp"
#include "lost_updates.hpp"
#include "machine_code.hpp"
#include "print/print_site.hpp"
#include "reads/atomics.hpp"
#include "reads/table_indices.hpp"
#include "reads/translate.hpp"
#include "scratch_space.hpp"
#include "shortcuts.hpp"
#include "teams.hpp"

#include <runtime/kernels/kernel_kind.hpp>
#include <runtime/kernels/kernel_shape.hpp>

#include <fmt/format.h>

namespace ufunc::tool {
namespace {

// What recursion may use of a thread's stack. The driver sets that much aside for every resident thread.
constexpr std::uint32_t recursion_bytes = 6144;

constexpr unsigned large_site_instructions = 2500;

// Takes out what only the host can do, before the optimiser spreads it around.
void prepare(Module& module, const source_map& sources, const site_facts& facts, cold_paths& cold) {
  run_passes(module, "globaldce");
  relax_floats(module);
  // The CPU finishes an element that reads errno.
  mark_math_pure(module);
  share_constants(module);
  // Else two functions' addresses might be the same, and a comparison of them would not fold.
  for (Function& function : module) function.setUnnamedAddr(Function::UnnamedAddr::None);
  stop_at_uninitialised_statics(module);
  replace_one_time_calls(module);
  hide_variable_arguments(module);
  if (const CallBase* caught = cut_failures(module, sources)) cold.note_catch(*caught);
  replace_machine_code(module);
  if (facts.is_loop()) spell_out_float_sums(module);
  run_passes(module, "globaldce");
  replace_bookkeeping(module, facts.counts_owners);
  run_passes(module, "globaldce");
}

void optimise(Module& module, const site_facts& facts) {
  link_c_library(module);
  if (facts.is_reproducible) use_own_math(module);
  do {
    simplify(module);
  } while (spell_out_powers(module));
  // LLVM makes calls to bcmp and memchr of its own.
  if (link_c_library(module)) run_passes(module, "globaldce");
  // No other thread sees an element's own memory, and a write to any other is for the CPU, but in a loop.
  if (!facts.is_loop()) run_passes(module, "function(lower-atomic)");
  run_passes(module, "function(lower-constant-intrinsics,instsimplify,simplifycfg,adce),globaldce");
  allocate_from_scratch_space(module);
}

// Room for every function's locals and spilled registers on top of the recursion.
std::uint32_t stack_needed(llvm::ArrayRef<Function*> functions, const site_facts& call_site) {
  std::uint64_t bytes = recursion_bytes + 1024;
  for (Function* function : functions) {
    bytes += std::min(2048U, 64 + 2 * function->getInstructionCount());
    for (auto* local : all_of_kind<llvm::AllocaInst>(*function)) {
      bytes += local->getAllocationSize(function->getParent()->getDataLayout())
                   .value_or(llvm::TypeSize::getZero());
    }
  }
  for (const detail::slot& form : call_site.bodies.front().slots) bytes += 4 * form.local_bytes();
  return static_cast<std::uint32_t>(llvm::alignTo(bytes, 1024));
}

void check_accumulator(const site_facts& call_site, const Function& entry) {
  const bool uses_tiles = call_site.kind == detail::family::reduce || call_site.kind == detail::family::scan;
  if (!uses_tiles ||
      call_site.bodies[detail::body_named::combine].slots[0].item_bytes <= detail::cuda::largest_accumulator)
    return;
  throw refusal{&entry.front().front(), "a fold of values larger than 4096 bytes cannot run on the GPU",
                "keep the items in an axis of the array, and fold along another"};
}

void warn_of_long_double(Module& module, const source_map& sources, lowered_site& lowered) {
  for (Instruction* instruction : all_of_kind<Instruction>(module)) {
    if (!is_long_double(instruction->getType()) || !sources.is_in_users_code(*instruction)) continue;
    lowered.messages.push_back(
        sources.explain({instruction, "long double has only the precision and the range of double on the GPU",
                         "use double, so that both sides agree"}));
    return;
  }
}

void note_stops(lowered_site& lowered) {
  using detail::stop_kind;
  for (const lowered_stop& stop : lowered.stops) {
    lowered.traits.can_fail |= stop.kind <= stop_kind::bad_index;
    lowered.traits.can_miss |= stop.kind == stop_kind::missed;
    lowered.traits.needs_cpu |= stop.kind == stop_kind::needs_cpu;
    lowered.traits.can_resume |= stop.kind > stop_kind::bad_index;
  }
}

detail::site description_of(const site_facts& facts) {
  detail::site description{.kind = facts.kind, .known = facts.known};
  for (const site_body& body : facts.bodies) {
    description.bodies[static_cast<std::size_t>(description.body_count++)] = {
        .slots = body.slots.data(),
        .slot_count = static_cast<std::int32_t>(body.slots.size()),
        .masked = body.masked};
  }
  return description;
}

std::string kernels_of(const site_facts& facts, const lowered_site& lowered, bool has_calls,
                       std::size_t team_body) {
  kernel_request request{.description = description_of(facts),
                         .packet_bytes = lowered.packet_bytes,
                         .lacks_room_for_packet = lowered.traits.lacks_room_for_packet,
                         .can_stop = !lowered.stops.empty(),
                         .can_resume = lowered.traits.can_resume,
                         .needs_cpu = lowered.traits.needs_cpu,
                         .is_large = lowered.traits.is_large,
                         .has_calls = has_calls,
                         .team_body = static_cast<int>(team_body),
                         .operations = lowered.operations,
                         .name = lowered.name_space};
  return kernel_source(request);
}

class site_lowering {
 public:
  site_lowering(site_module& site, const source_map& sources, lowered_site& lowered,
                std::size_t parameter_room)
      : site_(site),
        module_(*site.module),
        facts_(site.facts),
        sources_(sources),
        lowered_(lowered),
        parameter_room_(parameter_room) {}

  void run(step_runner& steps) {
    steps.run(step::gpu_prepare, facts_.name, module_, [&] {
      drop_cpu_bodies();
      lowered_.traits.heeds_rounding = has_strict_floats(module_);
      cold_.emplace(sources_, site_.entries);
      prepare(module_, sources_, facts_, *cold_);
      if (const auto observed = find_observed_argument(module_, sources_))
        lowered_.messages.push_back(sources_.explain(*observed));
    });
    steps.run(step::gpu_optimise, facts_.name, module_, [&] { optimise(module_, facts_); });
    check_accumulator(facts_, *site_.entries.back());
    steps.run(step::gpu_resolve_calls, facts_.name, module_, [&] { resolve_calls(); });
    if (lowered_.refusal) return;
    warn_of_long_double(module_, sources_, lowered_);
    steps.run(step::gpu_translate, facts_.name, module_, [&] { translate(); });
    fit_parameters();
    steps.run(step::gpu_teams, facts_.name, module_, [&] {
      // Each thread of a team would repeat the writes of a loop.
      if (lowered_.unstaged_operands == 0 && !facts_.is_loop())
        teams_ = make_team_code(*site_.entries.front(), facts_);
    });
    lowered_.cuda = steps.write(step::gpu_print, facts_.name, [&] { return print(); });
  }

 private:
  void drop_cpu_bodies() {
    for (const std::size_t count = detail::gpu_body_count(facts_.kind); site_.entries.size() > count;
         site_.entries.pop_back())
      site_.entries.back()->eraseFromParent();
  }

  void trace_pointers() {
    do {
      flow_.emplace(facts_, site_.entries, lowered_.unstaged_operands);
    } while (facts_.is_loop() && lower_own_atomics(*flow_));
  }

  void resolve_calls() {
    spell_out_operands(module_);
    for (trace_pointers(); resolve_known_calls(*flow_); trace_pointers()) {
      // A call that was indirect may now be one to the math library or to the heap.
      mark_math_pure(module_);
      if (facts_.is_reproducible) use_own_math(module_);
      allocate_from_scratch_space(module_);
    }
    const bool is_uncut = !cold_->cut(*flow_);
    const bool guesses = has_indirect_calls(module_);
    if (guesses) guess_indirect_calls();
    cold_->conclude(lowered_);
    if (lowered_.refusal) return;
    has_scratch_space_ = set_scratch_space_aside(site_.entries);
    if (is_uncut && !guesses && !has_scratch_space_) return;
    // What the CPU does on a cold path may change any global, so no promise covers those.
    for (global_facts& global : site_.facts.globals) global.is_frozen &= cold_->is_empty();
    spell_out_constants(module_);
    trace_pointers();
  }

  void guess_indirect_calls() {
    flow_.reset();
    const std::unique_ptr<Module> reserve = from_bitcode(site_.bitcode, site_.context);
    for (std::size_t index = 0; index < facts_.bodies.size(); ++index)
      reserve->getFunction(fmt::format("body{}", index))->eraseFromParent();
    keep_call_targets(*reserve, facts_);
    prepare(*reserve, sources_, facts_, *cold_);
    guess_calls(module_, *reserve, facts_);
    mark_math_pure(module_);
    optimise(module_, facts_);
    spell_out_operands(module_);
    trace_pointers();
    cold_->cut_guesses(*flow_);
  }

  void translate() {
    if (facts_.kind == detail::family::scatter && facts_.known == detail::algebra::unknown)
      site_.facts.known = algebra_of_update(*site_.entries.front(), facts_.bodies.front().slots.front());
    lowered_.traits.is_sum = allows_atomic_sum(facts_.known);
    for (Function* function : flow_->functions()) fuse_multiply_adds(*function);
    for (Function* entry : site_.entries) lowered_.operations += estimate_work(*entry, plain_cost).cost;
    lowered_.unstaged_operands = observed_span_operands();
    if (add_preheaders(flow_->functions()) || lowered_.unstaged_operands != 0) trace_pointers();
    if (facts_.is_loop()) prepare_loop();
    offsets_ = translate_accesses(*flow_, site_.entries, facts_, lowered_);
    if (facts_.is_loop()) add_fences(flow_->functions());
    for (Function* function : flow_->functions()) use_reciprocal_roots(*function);
    lowered_.traits.leaves_spans = facts_.leaves_spans;
  }

  void fit_parameters() {
    const std::size_t launch_bytes = detail::cuda::launch_parameter_bytes(description_of(facts_));
    lowered_.traits.lacks_room_for_packet = lowered_.packet_bytes + launch_bytes > parameter_room_;
    if (sizeof(void*) + launch_bytes <= parameter_room_) return;
    throw refusal{&site_.entries.back()->front().front(),
                  fmt::format("a call with so many operands needs {} bytes of a kernel's parameters, and "
                              "this CUDA toolkit allows {}",
                              sizeof(void*) + launch_bytes, parameter_room_),
                  "build with CUDA 12.1 or later, or pass fewer operands"};
  }

  void prepare_loop() {
    if (const std::optional<refusal> lost = find_lost_update(*flow_))
      lowered_.messages.push_back(sources_.explain(*lost));
    spell_out_table_indices(*flow_);
    for (Function* function : flow_->functions()) gather_loads(*function);
    trace_pointers();
  }

  // Staging would move such a span, so the kernel is given its host address and looks its items up.
  std::uint32_t observed_span_operands() {
    const std::uint32_t observed = flow_->observed_spans();
    for (const auto [k, form] : llvm::enumerate(facts_.bodies.front().slots)) {
      if ((observed >> k & 1) == 0 || !form.is_written()) continue;
      throw refusal{
          &site_.entries.front()->front().front(),
          "a function that writes through a std::span, and returns its address or compares it with another "
          "array's, cannot run on the GPU",
          "pass ufunc::index(axis) to learn the element's position"};
    }
    return observed;
  }

  std::string print() {
    unsigned size = 0;
    for (const Function* function : functions_called(site_.entries)) size += function->getInstructionCount();
    lowered_.traits.is_large = size > large_site_instructions;
    lowered_.rows = teams_.traits;
    lowered_.uses_own_math = reaches_own_math(site_.entries);
    std::vector<Function*> entries = site_.entries;
    llvm::append_range(entries, teams_.entries);
    const std::vector<Function*> functions = functions_called(entries);
    lowered_.stops = number_stops(functions, sources_);
    const call_facts calls = study_calls(functions);
    const printed_site printed{.functions = functions,
                               .entry_count = entries.size(),
                               .before_last_entry = teams_.loop_source,
                               .offsets = offsets_,
                               .calls = calls,
                               .too_deep = code_of_stop(lowered_.stops.size(), detail::stop_kind::needs_cpu),
                               .recursion_bytes = recursion_bytes,
                               .has_scratch_space = has_scratch_space_,
                               .facts = facts_,
                               .keeps_lines = site_.keeps_lines};
    const auto recursive =
        llvm::find_if(functions, [&](Function* next) { return calls.recursive.contains(next); });
    if (recursive != functions.end()) {
      lowered_.stops.push_back({detail::stop_kind::needs_cpu,
                                sources_.users_location(*(*recursive)->getEntryBlock().getTerminator()),
                                "its recursion was too deep for a GPU thread's stack",
                                {}});
      lowered_.stack_bytes = stack_needed(functions, facts_);
    }
    note_stops(lowered_);
    return fmt::format(
        "\n{}\n{}{}", as_comment(facts_.name), print_site(printed, lowered_.name_space),
        kernels_of(facts_, lowered_, functions.size() > entries.size(), teams_.entries.size()));
  }

  site_module& site_;
  Module& module_;
  const site_facts& facts_;
  const source_map& sources_;
  lowered_site& lowered_;
  std::size_t parameter_room_;
  std::optional<cold_paths> cold_;
  std::optional<pointer_flow> flow_;
  bool has_scratch_space_ = false;
  packet_offsets offsets_;
  team_code teams_;
};

}  // namespace

lowered_site lower_site(std::string_view site_bitcode, const std::string& name_space,
                        std::size_t parameter_room, step_runner& steps) {
  site_module site(site_bitcode);
  const source_map sources(site.facts, *site.module);
  lowered_site lowered;
  lowered.name = site.facts.name;
  lowered.kind = site.facts.kind;
  lowered.known = site.facts.known;
  lowered.name_space = site.keeps_lines ? as_identifier(site.facts.name) + "_" + name_space : name_space;
  try {
    site_lowering(site, sources, lowered, parameter_room).run(steps);
  } catch (const refusal& refused) {
    lowered = {};
    lowered.refusal = sources.explain(refused);
    lowered.refusal->level = severity::error;
    if (lowered.refusal->is_marked) lowered.messages.push_back(*lowered.refusal);
  }
  return lowered;
}

std::string cuda_prelude() {
  // clang-format off
  return fmt::format("#define UFUNC_LONG_DOUBLE_BITS {}\n", host().long_double_bits) +
#include "tool/gpu/print/prelude.cuh.inc"
#include "tool/gpu/print/host_reads.cuh.inc"
#include "tool/gpu/print/scratch_space.cuh.inc"
      ;
  // clang-format on
}

}  // namespace ufunc::tool
