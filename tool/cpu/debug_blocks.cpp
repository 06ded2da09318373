// See debug_blocks.hpp.
#include "debug_blocks.hpp"

#include "../ir/host_target.hpp"
#include "../sites/extract_site.hpp"
#include "../sites/normalise_site.hpp"
#include "../sites/site_module.hpp"
#include "block_loops.hpp"
#include "order_zeros.hpp"
#include "program_link.hpp"
#include "trap_blocks.hpp"

#include <llvm/IR/DebugInfo.h>

namespace ufunc::tool {

debug_block_builder::debug_block_builder(Module& file, file_facts& facts, call_target_finder& finder,
                                         bool may_inline)
    : file_(file), facts_(facts), finder_(finder), may_inline_(may_inline) {
  // A copy finds its way back to the file's symbols by their names, and UBSan gives its data none.
  for (GlobalVariable& variable : file.globals()) {
    if (!variable.hasName()) variable.setName("ufunc.unnamed");
  }
  llvm::DebugInfoFinder described;
  described.processModule(file);
  llvm::append_range(shared_, described.compile_units());
  llvm::append_range(shared_, described.types());
}

// A debugger looks for a static local in the function that it has stopped in, which is now the copy.
void debug_block_builder::describe_statics(llvm::ValueToValueMapTy& copies) {
  for (llvm::DICompileUnit* unit : file_.debug_compile_units()) {
    auto listed = llvm::to_vector_of<llvm::Metadata*>(unit->getGlobalVariables());
    for (GlobalVariable& variable : file_.globals()) {
      llvm::SmallVector<llvm::DIGlobalVariableExpression*> descriptions;
      variable.getDebugInfo(descriptions);
      if (descriptions.empty()) continue;
      llvm::DIScope* const scope = descriptions.front()->getVariable()->getScope();
      if (!llvm::isa_and_nonnull<llvm::DILocalScope>(scope) || !copies.getMappedMD(scope)) continue;
      auto* copy = cast<llvm::DIGlobalVariableExpression>(llvm::MapMetadata(descriptions.front(), copies));
      variable.addDebugInfo(copy);
      listed.push_back(copy);
    }
    unit->replaceGlobalVariables(llvm::MDTuple::get(file_.getContext(), listed));
  }
}

std::unique_ptr<Module> debug_block_builder::build(const found_site& site, const std::string& suffix,
                                                   built_blocks& built) {
  llvm::ValueToValueMapTy copies;
  for (llvm::MDNode* node : shared_) copies.MD()[node].reset(node);
  std::unique_ptr<Module> code = extract_site(site, facts_, finder_, copies);
  describe_statics(copies);
  const site_facts facts = take_facts(*code);
  normalise_only_math(*code);
  std::vector<Function*> blocks =
      cpu::make_plain_blocks(*code, facts, std::vector<bool>(built.bodies.size(), true),
                             {.has_guesses = built.has_guesses, .inlines = may_inline_});
  cpu::order_zeros(*code);
  for (const auto [index, block] : llvm::enumerate(blocks)) {
    if (!built.bodies[index].front().writes_globals) continue;
    block =
        cpu::make_partial_block(*code, facts.bodies[index],
                                {.whole = cpu::pointer_to(*block), .turn_lock = cpu::turn_lock_of(*code)});
    cpu::compile_for(*block, host().instruction_sets[0], facts.cpu_features);
  }
  built.used_symbols = cpu::settle_names(*code, suffix);
  for (const auto [of_body, block] : llvm::zip(built.bodies, blocks)) {
    for (built_block& next : of_body) next.symbol = block->getName().str();
  }
  return code;
}

}  // namespace ufunc::tool
