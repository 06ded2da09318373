// The steps from a call site's bodies to its CPU blocks.
#include "build_blocks.hpp"

#include "../front/own_library.hpp"
#include "../ir/header_functions.hpp"
#include "../ir/math_functions.hpp"
#include "../ir/passes.hpp"
#include "../ir/strict_floats.hpp"
#include "../math/library.hpp"
#include "../math/own_calls.hpp"
#include "../sites/site_module.hpp"
#include "../sites/spell_out_guesses.hpp"
#include "body_builder.hpp"
#include "describe_blocks.hpp"
#include "order_zeros.hpp"
#include "program_link.hpp"
#include "trap_blocks.hpp"
#include "vector_calls.hpp"
#include "vector_math.hpp"

#include <fmt/format.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace ufunc::tool {
namespace cpu {
namespace {

// The program's own copy of such a function calls the C library's math, and may have fused its
// multiplications.
bool guesses_reach_floats(site_module& site) {
  return llvm::any_of(site.facts.indirect_calls, [&](const call_targets& guessed) {
    return llvm::any_of(guessed.targets, [&](const call_target& target) {
      Function* callee = site.module->getFunction(target.function);
      return callee != nullptr && (math_function_of(*callee) != nullptr || computes_with_floats(*callee));
    });
  });
}

// The optimiser drops writes that undo one another, as in `++depth; --depth;`, but a debug build makes them.
void keep_writes_to_globals(Module& module) {
  run_passes(module, "cgscc(inline,function(sroa))");
  for (auto* store : all_of_kind<llvm::StoreInst>(module)) {
    if (isa<GlobalVariable>(llvm::getUnderlyingObject(store->getPointerOperand()))) store->setVolatile(true);
  }
}

// Each use of a ufunc::array asks where it is, and a loop's writes keep those tests from leaving the loop.
// This gives a copy of the body for arrays that are all on the host, or null if it uses none.
Function* for_host_arrays(Function& entry) {
  const auto asks_for_copy = [](const CallBase* call) {
    return in_headers::host_copy_of.matches(callee_name(call));
  };
  if (llvm::none_of(all_of_kind<CallBase>(entry), asks_for_copy)) return nullptr;
  llvm::ValueToValueMapTy unused;
  Function* direct = llvm::CloneFunction(&entry, unused);
  direct->setLinkage(Function::InternalLinkage);
  // Kernels leave out the way to a throw, so the captures do not show the arrays that are read only there.
  const block_set returning = returning_blocks(*direct);
  for (CallBase* call : all_of_kind<CallBase>(*direct)) {
    if (!asks_for_copy(call) || !returning.contains(call->getParent())) continue;
    ir_builder b(call);
    b.CreateAssumption(b.getFalse());
  }
  simplify(*direct);
  return direct;
}

class block_builder {
 public:
  block_builder(std::string_view bitcode, const std::string& earlier_record)
      : site_(bitcode), earlier_record_(earlier_record) {}

  const site_facts& facts() const { return site_.facts; }
  Module& module() { return *site_.module; }
  bool has_math() const { return is_strict_ || reaches_own_math(site_.entries); }

  // Returns false if the guesses have shown nothing, and would only slow the calls through pointers.
  bool optimise(bool may_guess) {
    const bool is_linked = !earlier_record_.empty();
    is_debug_build_ = has_marked_function(module(), debug_attribute);
    allows_vectors_ = !is_debug_build_ && !has_marked_function(module(), no_simd_attribute);
    if (is_linked || is_debug_build_ || (!allows_vectors_ && facts().kind == detail::family::reduce))
      drop_batch();
    is_strict_ = has_strict_floats(module());
    if (!is_strict_ || !may_touch_float_state(module())) relax_floats(module());
    link_complex_functions(module());
    use_own_math(module());
    const bool must_guess = is_linked || guesses_reach_floats(site_);
    has_guesses_ =
        may_guess && (must_guess || has_writable_globals(module())) && spell_out_guesses(module(), facts());
    if (has_guesses_) use_own_math(module());
    run_passes(module(), "globaldce");
    share_with_program(module(), facts().cpu_features, is_linked);
    if (is_debug_build_ && !is_linked && has_writable_globals(module())) keep_writes_to_globals(module());
    for (bool has_changed = true; has_changed;) {
      simplify(module());
      has_changed = spell_out_powers(module());
      has_changed |= fold_own_math(module());
    }
    if (is_linked || has_writable_globals(module())) effects_.emplace(facts(), site_.entries);
    const bool writes_globals = effects_ && llvm::any_of(site_.entries, [&](Function* entry) {
                                  return !effects_->writes_of(*entry).empty();
                                });
    if (has_guesses_ && !writes_globals && !must_guess) return false;
    share_function_addresses(module());
    pass_wide_vectors_in_memory(module(), facts().cpu_features);
    effects_.reset();
    if (writes_globals) drop_batch();
    if (writes_globals || is_linked) effects_.emplace(facts(), site_.entries);
    return true;
  }

  // Returns the words for --report.
  std::string vectorise(std::vector<made_blocks>& bodies, bool has_kernel) {
    std::string words;
    std::optional<lane_choices> first_choices;
    lane_choices fold_choices{true, true, true};
    bool combines_exactly = true;
    // At a link the earlier record's trap blocks serve. A thread with traps on does without the batch.
    const std::size_t plain_count =
        std::min<std::size_t>(site_.entries.size(), detail::batch_body(facts().kind));
    const std::vector<Function*> trap_blocks = earlier_record_.empty()
                                                   ? add_trap_blocks(site_, plain_count, has_guesses_)
                                                   : std::vector<Function*>(plain_count);
    for (const auto [index, entry, body] : llvm::enumerate(site_.entries, facts().bodies)) {
      Function* const direct =
          body.is_loop && allows_vectors_ && !effects_ ? for_host_arrays(*entry) : nullptr;
      body_builder builder(*entry, body, facts(), effects_ ? &*effects_ : nullptr, earlier_blocks(index),
                           {allows_vectors_ && direct == nullptr, has_kernel, is_debug_build_});
      made_blocks& blocks = bodies.emplace_back();
      entry->setLinkage(Function::InternalLinkage);
      if (index == plain_count) {
        if (!body.serial) builder.build_strip(blocks, bodies.front(), fold_choices);
        if (body.serial && (combines_exactly || !is_fold(facts().kind))) builder.build(blocks, first_choices);
        break;
      }
      // A map's two bodies serve different layouts, which must get the same bits.
      const std::string report = builder.build(blocks, first_choices);
      builder.add_trap_block(blocks, trap_blocks[index]);
      for (const auto [all, own] : llvm::zip(fold_choices, *first_choices)) all &= own || index > 0;
      if (facts().kind != detail::family::map) first_choices.reset();
      if (index == detail::body_named::first)
        words = direct != nullptr ? add_direct_blocks(*direct, blocks, has_kernel) : report;
      if (index == detail::body_named::combine && is_fold(facts().kind))
        words = fmt::format("elements: {}; function: {}", words, report);
      if (index == detail::body_named::combine) combines_exactly = builder.is_exact();
    }
    run_passes(module(), "elim-avail-extern,globaldce");
    expand_vector_math(module(), facts().cpu_features);
    order_zeros(module());
    run_passes(module(), "globaldce");
    return words;
  }

  // Returns the program's symbols that the code uses.
  std::vector<std::string> settle(const std::string& suffix) {
    name_blocks(module(), facts().name);
    // A debug build's breakpoints belong in the code that has its variables, and not in lean code.
    if (site_.keeps_lines && !is_debug_build_) {
      describe_blocks(module(), facts(), line_detail::users_lines);
    } else {
      llvm::StripDebugInfo(module());
      module().eraseNamedMetadata(module().getModuleFlagsMetadata());
    }
    return settle_names(module(), suffix);
  }

  built_blocks debug_plan() {
    built_blocks plan;
    plan.has_math = has_math();
    plan.has_guesses = has_guesses_;
    plan.report = fmt::format("scalar, because of {}", debug_build_in_words);
    for (Function* entry : site_.entries) {
      built_block block;
      block.cycles = scalar_cycles(*entry).cost;
      block.writes_globals = effects_ && !effects_->writes_of(*entry).empty();
      plan.bodies.emplace_back().fill(block);
    }
    return plan;
  }

 private:
  std::string add_direct_blocks(Function& direct, made_blocks& blocks, bool has_kernel) {
    made_blocks made;
    std::optional<lane_choices> choices;
    std::string words =
        body_builder(direct, facts().bodies.front(), facts(), nullptr, nullptr, {true, has_kernel, false})
            .build(made, choices);
    for (const auto [general, own] : llvm::zip(llvm::drop_end(blocks), made)) {
      general.run_shared = own.run;
      general.cycles = own.cycles;
    }
    return words;
  }

  // Its loop over many elements could not hand one of them to other code.
  void drop_batch() {
    if (std::ssize(site_.entries) <= detail::batch_body(facts().kind)) return;
    site_.entries.back()->eraseFromParent();
    site_.entries.pop_back();
    site_.facts.bodies.pop_back();
  }

  Constant* earlier_blocks(std::size_t body_index) {
    if (earlier_record_.empty()) return nullptr;
    ir_builder b(module().getContext());
    return cast<Constant>(
        byte_offset(b, module().getOrInsertGlobal(earlier_record_, b.getInt8Ty()),
                    offsetof(detail::record, cpu_blocks) + body_index * sizeof(detail::cpu_block_set)));
  }

  site_module site_;
  std::string earlier_record_;
  std::optional<effects> effects_;
  bool allows_vectors_ = true;
  bool has_guesses_ = false;
  bool is_debug_build_ = false;
  bool is_strict_ = false;
};

std::unique_ptr<block_builder> optimised(std::string_view bitcode, const std::string& earlier_record,
                                         step_runner& steps) {
  auto builder = std::make_unique<block_builder>(bitcode, earlier_record);
  const std::string name = builder->facts().name;
  steps.run(step::cpu_optimise, name, [&] {
    if (!builder->optimise(true)) {
      builder = std::make_unique<block_builder>(bitcode, earlier_record);
      builder->optimise(false);
    }
    return &builder->module();
  });
  return builder;
}

}  // namespace
}  // namespace cpu

built_blocks plan_debug_blocks(std::string_view site_bitcode, step_runner& steps) {
  return cpu::optimised(site_bitcode, {}, steps)->debug_plan();
}

built_blocks build_blocks(std::string_view site_bitcode, const std::string& suffix, step_runner& steps,
                          const std::string& earlier_record, bool has_kernel) {
  const std::unique_ptr<cpu::block_builder> builder = cpu::optimised(site_bitcode, earlier_record, steps);
  const std::string& name = builder->facts().name;
  built_blocks built;
  built.has_math = builder->has_math();
  std::vector<cpu::made_blocks> bodies;
  steps.run(step::cpu_vectorise, name, builder->module(),
            [&] { built.report = builder->vectorise(bodies, has_kernel); });
  steps.run(step::cpu_assemble, name, builder->module(), [&] {
    built.used_symbols = builder->settle(suffix);
    built.bitcode = to_bitcode(builder->module());
  });
  for (const cpu::made_blocks& of_body : bodies) {
    const auto symbol_of = [](const Function* block) {
      return block != nullptr ? block->getName().str() : "";
    };
    for (const auto [made, named] : llvm::zip(of_body, built.bodies.emplace_back())) {
      named = {symbol_of(made.run),
               symbol_of(made.run_shared),
               symbol_of(made.run_rows),
               made.least_row_items,
               made.cycles,
               made.is_firm,
               made.writes_globals,
               made.is_pure};
    }
  }
  return built;
}

}  // namespace ufunc::tool
