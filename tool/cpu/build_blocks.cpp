// The steps from a call site's bodies to its CPU blocks.
#include "build_blocks.hpp"

#include "../ir/passes.hpp"
#include "../sites/site_module.hpp"
#include "body_builder.hpp"
#include "program_link.hpp"
#include "trap_blocks.hpp"
#include "vector_calls.hpp"

#include <fmt/format.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>

namespace ufunc::tool {
namespace cpu {
namespace {

// Tests each call's pointer for the functions that it is guessed to reach, so that their code can be seen.
// Returns whether there were any.
bool spell_out_guesses(site_module& site) {
  bool has_any = false;
  for (auto* call : all_of_kind<CallBase>(*site.module)) {
    llvm::SmallPtrSet<Function*, 8> seen;
    for (const call_target& target : guessed_targets(*call, site.facts).targets) {
      Function* callee = site.module->getFunction(target.function);
      if (callee->isDeclaration() || !seen.insert(callee).second || !llvm::isLegalToPromote(*call, callee))
        continue;
      llvm::promoteCallWithIfThenElse(*call, callee);
      has_any = true;
    }
  }
  return has_any;
}

class block_builder {
 public:
  block_builder(std::string_view bitcode, const std::string& earlier_record)
      : site_(bitcode), earlier_record_(earlier_record) {}

  const site_facts& facts() const { return site_.facts; }
  Module& module() { return *site_.module; }

  // Returns false if the guesses have shown nothing, and would only slow the calls through pointers.
  bool optimise(bool may_guess) {
    const bool is_linked = !earlier_record_.empty();
    const bool has_guesses =
        may_guess && (is_linked || has_writable_globals(module())) && spell_out_guesses(site_);
    run_passes(module(), "globaldce");
    share_with_program(module(), facts().cpu_features, is_linked);
    simplify(module());
    if (is_linked || has_writable_globals(module())) effects_.emplace(facts(), site_.entries);
    const bool writes_globals = effects_ && llvm::any_of(site_.entries, [&](Function* entry) {
                                  return !effects_->writes_of(*entry).empty();
                                });
    if (has_guesses && !writes_globals && !is_linked) return false;
    share_function_addresses(module());
    for (Function* entry : site_.entries) pass_wide_vectors_in_memory(*entry, facts().cpu_features);
    effects_.reset();
    if (writes_globals) effects_.emplace(facts(), site_.entries);
    return true;
  }

  // Returns the words for --report.
  std::string vectorise(std::vector<made_blocks>& bodies) {
    std::string words;
    std::optional<lane_choices> first_choices;
    // At a link the earlier record's trap blocks serve.
    const std::vector<Function*> trap_blocks =
        earlier_record_.empty() ? add_trap_blocks(site_) : std::vector<Function*>(site_.entries.size());
    for (const auto [entry, body] : llvm::zip(site_.entries, facts().bodies)) {
      body_builder builder(*entry, body, facts(), effects_ ? &*effects_ : nullptr,
                           earlier_blocks(bodies.size()));
      // A map's two bodies serve different layouts, which must get the same bits.
      const std::string report = builder.build(bodies.emplace_back(), first_choices);
      builder.add_trap_block(bodies.back(), trap_blocks[bodies.size() - 1]);
      if (facts().kind != detail::family::map) first_choices.reset();
      if (bodies.size() == 1) words = report;
      if (bodies.size() == 2 && is_fold(facts().kind))
        words = fmt::format("elements: {}; function: {}", words, report);
      entry->setLinkage(Function::InternalLinkage);
    }
    run_passes(module(), "elim-avail-extern,globaldce");
    return words;
  }

 private:
  Constant* earlier_blocks(std::size_t body_index) {
    if (earlier_record_.empty()) return nullptr;
    ir_builder b(module().getContext());
    return cast<Constant>(
        byte_offset(b, module().getOrInsertGlobal(earlier_record_, b.getInt8Ty()),
                    offsetof(detail::record, blocks) + body_index * sizeof(detail::block_set)));
  }

  site_module site_;
  std::string earlier_record_;
  std::optional<effects> effects_;
};

}  // namespace
}  // namespace cpu

built_blocks build_blocks(std::string_view site_bitcode, const std::string& prefix, step_runner& steps,
                          const std::string& earlier_record) {
  std::optional<cpu::block_builder> builder(std::in_place, site_bitcode, earlier_record);
  const std::string name = builder->facts().name;
  steps.run(step::cpu_optimise, name, [&] {
    if (!builder->optimise(true)) builder.emplace(site_bitcode, earlier_record).optimise(false);
    return &builder->module();
  });
  built_blocks built;
  std::vector<cpu::made_blocks> bodies;
  steps.run(step::cpu_vectorise, name, builder->module(), [&] { built.report = builder->vectorise(bodies); });
  steps.write(step::cpu_assemble, name, [&] {
    built.used_symbols = cpu::settle_names(builder->module(), prefix);
    if (earlier_record.empty()) return built.assembly = cpu::assemble(builder->module(), prefix);
    built.bitcode = to_bitcode(builder->module());
    return std::string();
  });
  for (const cpu::made_blocks& of_body : bodies) {
    for (const auto [made, named] : llvm::zip(of_body, built.bodies.emplace_back()))
      named = {made.run->getName().str(), made.cycles, made.is_firm, made.writes_globals};
  }
  return built;
}

}  // namespace ufunc::tool
