// The steps from a call site's host IR to CUDA.
#include "lower_site.hpp"

#include "../extract_site.hpp"
#include "../ir/estimate_work.hpp"
#include "../ir/passes.hpp"
#include "c_library.hpp"
#include "calls.hpp"
#include "captures.hpp"
#include "failures.hpp"
#include "globals.hpp"
#include "print/print_site.hpp"
#include "x86_code.hpp"

#include <runtime/kernels/kernel_shape.hpp>

namespace ufunc::tool {
namespace {

// What recursion may use of a thread's stack. The driver sets that much aside for every resident thread.
constexpr std::uint32_t recursion_bytes = 6144;

void optimise(Module& module, const source_map& sources) {
  cut_failures(module, sources);
  replace_x86_code(module);
  run_passes(module, "globaldce");
  link_c_library(module);
  simplify(module);
  // LLVM makes calls to bcmp and memchr of its own.
  if (link_c_library(module)) run_passes(module, "globaldce");
  run_passes(module, "function(lower-constant-intrinsics,instsimplify,simplifycfg,adce),globaldce");
}

// Room for every function's locals and spilled registers on top of the recursion.
std::uint32_t stack_needed(llvm::ArrayRef<Function*> functions, const site& call_site) {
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

void check_accumulator(const site& call_site, const Function& entry) {
  const bool uses_tiles = call_site.kind == detail::family::reduce || call_site.kind == detail::family::scan;
  if (!uses_tiles || call_site.bodies[1].slots[0].item_bytes <= detail::cuda::largest_accumulator) return;
  throw refusal{&entry.front().front(), "a fold of values larger than 4096 bytes cannot run on the GPU",
                "keep the items in an axis of the array, and fold along another"};
}

void warn_of_long_double(Module& module, const source_map& sources, lowered_site& lowered) {
  for (Instruction* instruction : all_of_kind<Instruction>(module)) {
    if (!instruction->getType()->isX86_FP80Ty() || !sources.is_in_users_code(*instruction)) continue;
    lowered.warnings.push_back(
        sources.explain({instruction, "long double has only the precision of double on the GPU",
                         "use double, so that both sides agree"}));
    return;
  }
}

void lower(const site& call_site, const extracted_site& copy, const source_map& sources, file_facts& facts,
           lowered_site& lowered) {
  Module& module = *copy.module;
  Module& file = *call_site.marker->getModule();
  const guard_names guards = drop_static_guards(module);
  optimise(module, sources);
  check_accumulator(call_site, *copy.entries.back());

  region_table regions(file, facts);
  name_captured_objects(regions, copy.entries, *call_site.state);
  spell_out_operands(module);
  pointer_flow flow(regions, copy.entries, call_site.bodies);
  check_callees(flow);
  check_memory_accesses(regions, flow);
  resolve_indirect_calls(flow);
  const image_offsets offsets = lay_out_image(regions, file, guards, lowered);

  lowered.failures = number_failures(flow.functions(), sources);
  const call_facts calls = study_calls(flow.functions());
  const printed_site printed{.functions = flow.functions(),
                             .entry_count = copy.entries.size(),
                             .regions = regions,
                             .offsets = offsets,
                             .calls = calls,
                             .too_deep = lowered.failures.size(),
                             .recursion_bytes = recursion_bytes};
  for (Function* function : flow.functions()) {
    fuse_multiply_adds(*function);
    if (!calls.recursive.contains(function) || lowered.stack_bytes != 0) continue;
    lowered.failures.push_back({detail::failure_kind::too_deep,
                                sources.users_location(*function->getEntryBlock().getTerminator()),
                                {}});
    lowered.stack_bytes = stack_needed(flow.functions(), call_site);
  }
  lowered.cuda = print_site(printed, lowered.name_space);
  for (Function* entry : copy.entries) lowered.operations += estimate_work(*entry, plain_cost).cost;
  warn_of_long_double(module, sources, lowered);
}

}  // namespace

lowered_site lower_site(const site& call_site, file_facts& facts, const std::string& name_space) {
  const extracted_site copy =
      extract_site(call_site, static_cast<std::size_t>(detail::gpu_body_count(call_site.kind)));
  const source_map sources(call_site, *copy.module, facts);
  lowered_site lowered;
  lowered.name_space = name_space;
  try {
    lower(call_site, copy, sources, facts, lowered);
  } catch (const refusal& refused) {
    lowered = {};
    lowered.refusal = sources.explain(refused);
  }
  return lowered;
}

std::string_view cuda_prelude() {
  return
#include "tool/gpu/print/prelude.cuh.inc"
      ;
}

}  // namespace ufunc::tool
