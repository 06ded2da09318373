// The steps from a call site's bodies to its CPU blocks.
#include "build_blocks.hpp"

#include "../ir/passes.hpp"
#include "../sites/site_module.hpp"
#include "block_loops.hpp"
#include "program_link.hpp"
#include "vector_calls.hpp"

#include <fmt/format.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Verifier.h>

namespace ufunc::tool {
namespace cpu {
namespace {

// The estimates are rough, and a scalar loop has no lanes that idle.
constexpr float least_gain = 1.15F;

std::string in_words(const obstacle& found, const site_facts& facts) {
  for (const llvm::DILocation* frame = found.at != nullptr ? found.at->getDebugLoc().get() : nullptr;
       frame != nullptr; frame = frame->getInlinedAt()) {
    if (!facts.is_library(frame->getFilename()) && frame->getLine() != 0) {
      return fmt::format("scalar, because of {} at {}:{}", found.what, frame->getFilename().str(),
                         frame->getLine());
    }
  }
  return "scalar, because of " + found.what;
}

// Whether each instruction set gets vectors.
using lane_choices = std::array<bool, detail::isa_count>;

// Its name is not final until the module is assembled.
struct made_block {
  Function* run = nullptr;
  float cycles = 0;
  bool is_firm = false;
};
using made_blocks = std::array<made_block, detail::isa_count>;

class body_builder {
 public:
  body_builder(Function& entry, const site_body& body, StringRef own_features)
      : entry_(entry), body_(body), own_features_(own_features), scalar_(scalar_cycles(entry)) {}

  // Follows `choices`, or else makes them. Returns the words for --report.
  std::string build(made_blocks& blocks, const site_facts& facts, std::optional<lane_choices>& choices) {
    const bool is_bound = choices.has_value();
    if (!is_bound) choices.emplace();
    const auto prepared = body_.serial ? obstacle{nullptr, "its order"} : make_lane_function(entry_, body_);
    std::optional<lane_analysis> analysis;
    if (const auto* lane = std::get_if<lane_function>(&prepared)) analysis.emplace(*lane);
    std::vector<std::string> widths;
    for (const auto [index, set] : llvm::enumerate(instruction_sets)) {
      const vector_form form = analysis ? analysis->form_for(set) : vector_form{};
      bool& pays = (*choices)[index];
      if (!is_bound || !analysis || analysis->is_exact())
        pays = analysis && form.cycles * least_gain < scalar_.cost + 1;
      blocks[index] = pays ? made_block{vector_block(*analysis, set, form), form.cycles, scalar_.is_firm}
                           : made_block{scalar_block(index), scalar_.cost, scalar_.is_firm};
      widths.push_back(pays ? fmt::format("{} lanes with {}", form.lanes, set.name)
                            : fmt::format("scalar with {}, where masks would not pay", set.name));
    }
    return analysis ? fmt::to_string(fmt::join(widths, ", ")) : in_words(std::get<obstacle>(prepared), facts);
  }

 private:
  // AVX-512 adds nothing to scalar code.
  Function& scalar_range(std::size_t set_index) {
    Function*& range = ranges_[std::min<std::size_t>(set_index, 1)];
    if (range != nullptr) return *range;
    range = make_scalar_range(entry_, body_);
    compile_for(*range, instruction_sets[std::min<std::size_t>(set_index, 1)], own_features_);
    run_passes(*range, "simplifycfg,loop-mssa(licm)");
    return *range;
  }

  Function* scalar_block(std::size_t set_index) {
    Function* block = make_scalar_block(scalar_range(set_index));
    compile_for(*block, instruction_sets[0], own_features_);
    return block;
  }

  // Without instcombine, which would narrow the masks again.
  Function* vector_block(const lane_analysis& analysis, const instruction_set& set, const vector_form& form) {
    Function* block = make_vector_block(analysis, set, form, scalar_range(0));
    compile_for(*block, set, own_features_);
    if (std::string faults;
        llvm::verifyFunction(*block, std::make_unique<llvm::raw_string_ostream>(faults).get())) {
      throw std::runtime_error("the vectoriser made bad code; this is a bug in ufunc:\n" + faults);
    }
    run_passes(*block, "mem2reg,instsimplify,early-cse,adce,simplifycfg,loop-mssa(licm)");
    return block;
  }

  Function& entry_;
  const site_body& body_;
  StringRef own_features_;
  work_estimate scalar_;
  std::array<Function*, 2> ranges_{};
};

// Returns the words for --report.
std::string vectorise(site_module& site, std::vector<made_blocks>& bodies) {
  std::string words;
  std::optional<lane_choices> first_choices;
  for (const auto [entry, body] : llvm::zip(site.entries, site.facts.bodies)) {
    body_builder builder(*entry, body, site.facts.cpu_features);
    // A map's two bodies serve different layouts, which must get the same bits.
    const std::string report = builder.build(bodies.emplace_back(), site.facts, first_choices);
    if (site.facts.kind != detail::family::map) first_choices.reset();
    if (bodies.size() == 1) words = report;
    if (bodies.size() == 2 && is_fold(site.facts.kind))
      words = fmt::format("elements: {}; function: {}", words, report);
    entry->setLinkage(Function::InternalLinkage);
  }
  run_passes(*site.module, "elim-avail-extern,globaldce");
  return words;
}

}  // namespace
}  // namespace cpu

built_blocks build_blocks(std::string_view site_bitcode, const std::string& prefix, step_runner& steps) {
  site_module site(site_bitcode);
  Module& module = *site.module;
  const std::string& name = site.facts.name;
  steps.run(step::cpu_optimise, name, module, [&] {
    run_passes(module, "globaldce");
    cpu::share_with_program(module, site.facts.cpu_features);
    simplify(module);
    cpu::share_function_addresses(module);
    for (Function* entry : site.entries) cpu::pass_wide_vectors_in_memory(*entry, site.facts.cpu_features);
  });
  built_blocks built;
  std::vector<cpu::made_blocks> bodies;
  steps.run(step::cpu_vectorise, name, module, [&] { built.report = cpu::vectorise(site, bodies); });
  built.assembly = steps.write(step::cpu_assemble, name,
                               [&] { return cpu::assemble(module, prefix, built.used_symbols); });
  for (const cpu::made_blocks& of_body : bodies) {
    for (const auto [made, named] : llvm::zip(of_body, built.bodies.emplace_back()))
      named = {made.run->getName().str(), made.cycles, made.is_firm};
  }
  return built;
}

}  // namespace ufunc::tool
