// The steps from a call site's bodies to its CPU blocks.
#include "build_blocks.hpp"

#include "../extract_site.hpp"
#include "../ir/passes.hpp"
#include "block_loops.hpp"
#include "program_link.hpp"

#include <fmt/format.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Verifier.h>

namespace ufunc::tool {
namespace cpu {
namespace {

// The estimates are rough, and a scalar loop has no lanes that idle.
constexpr float least_gain = 1.15F;

std::string in_words(const obstacle& found, file_facts& facts) {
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

class body_builder {
 public:
  body_builder(Function& entry, const site_body& body, StringRef own_features)
      : entry_(entry), body_(body), own_features_(own_features), scalar_(scalar_cycles(entry)) {}

  // The blocks are still in the site's own module. Follows `choices`, or else makes them. Returns the words
  // for --report.
  std::string build(std::array<built_block, detail::isa_count>& blocks, file_facts& facts,
                    std::optional<lane_choices>& choices) {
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
      blocks[index] = pays ? built_block{vector_block(*analysis, set, form), form.cycles, scalar_.is_firm}
                           : built_block{scalar_block(index), scalar_.cost, scalar_.is_firm};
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

}  // namespace
}  // namespace cpu

built_blocks build_blocks(const site& call_site, file_facts& facts) {
  Function& run = *call_site.bodies.front().run;
  const extracted_site copy = extract_site(call_site, call_site.bodies.size());
  cpu::share_with_program(*copy.module, run);
  simplify(*copy.module);
  cpu::share_function_addresses(*copy.module, *run.getParent());

  built_blocks built;
  std::vector<Function*> exports;
  std::optional<cpu::lane_choices> first_choices;
  for (const auto [entry, body] : llvm::zip(copy.entries, call_site.bodies)) {
    cpu::body_builder builder(*entry, body, run.getFnAttribute("target-features").getValueAsString());
    // A map's two bodies serve different layouts, which must get the same bits.
    const std::string report = builder.build(built.bodies.emplace_back(), facts, first_choices);
    if (call_site.kind != detail::family::map) first_choices.reset();
    if (built.bodies.size() == 1) built.report = report;
    if (built.bodies.size() == 2 && is_fold(call_site.kind))
      built.report = fmt::format("elements: {}; function: {}", built.report, report);
    for (const built_block& block : built.bodies.back()) exports.push_back(cast<Function>(block.run));
    entry->setLinkage(Function::InternalLinkage);
  }
  const std::vector<Function*> declared = cpu::add_to_program(*copy.module, exports, *run.getParent());
  for (std::size_t k = 0; k < declared.size(); ++k)
    built.bodies[k / detail::isa_count][k % detail::isa_count].run = declared[k];
  return built;
}

}  // namespace ufunc::tool
