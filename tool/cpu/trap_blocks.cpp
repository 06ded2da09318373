// See trap_blocks.hpp.
#include "trap_blocks.hpp"

#include "../front/own_library.hpp"
#include "../ir/copy_symbols.hpp"
#include "../ir/join_code.hpp"
#include "../ir/passes.hpp"
#include "../math/own_calls.hpp"
#include "../sites/spell_out_guesses.hpp"
#include "block_loops.hpp"
#include "describe_blocks.hpp"
#include "program_link.hpp"

#include <fmt/format.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/Linker/Linker.h>

namespace ufunc::tool::cpu {
namespace {

std::string trap_block_name(std::size_t body_index) { return fmt::format("ufunc.trap_block{}", body_index); }

bool may_trap(const Instruction& next) {
  const auto is_floating = [](const Value* value) { return value->getType()->isFPOrFPVectorTy(); };
  return (is_floating(&next) || llvm::any_of(next.operand_values(), is_floating)) &&
         !isa<llvm::LoadInst, llvm::StoreInst, llvm::PHINode, llvm::SelectInst, llvm::BitCastInst>(next);
}

}  // namespace

bool computes_with_floats(Function& start) {
  return llvm::any_of(symbols_reached_from(&start), [](const llvm::GlobalValue* symbol) {
    const auto* function = dyn_cast<Function>(symbol);
    return function != nullptr && llvm::any_of(llvm::instructions(*function), may_trap);
  });
}

std::vector<Function*> make_plain_blocks(Module& plain, const site_facts& facts,
                                         const std::vector<bool>& is_needed, const plain_terms& terms) {
  std::vector<Function*> blocks(is_needed.size());
  for (std::size_t index = 0; index < facts.bodies.size(); ++index) {
    Function& entry = *plain.getFunction(fmt::format("body{}", index));
    entry.setLinkage(Function::InternalLinkage);
    if (index < is_needed.size() && is_needed[index])
      blocks[index] = make_scalar_block(*make_scalar_range(entry, facts.bodies[index]));
  }
  if (terms.has_guesses) spell_out_guesses(plain, facts);
  run_passes(plain, "globaldce");
  name_blocks(plain, facts.name);
  describe_blocks(plain, facts, line_detail::all_lines);
  link_complex_functions(plain);
  use_own_math_with_traps(plain);
  share_with_program(plain, facts.cpu_features, false);
  run_passes(plain, terms.inlines ? "cgscc(inline,function(sroa<preserve-cfg>,early-cse))" : "always-inline");
  run_passes(plain, "elim-avail-extern,globaldce");
  share_function_addresses(plain);
  // The code generator would otherwise move operations out of their loops, past the guards.
  exempt_from_optimisation(plain);
  return blocks;
}

std::vector<Function*> add_trap_blocks(site_module& site, std::size_t body_count, bool has_guesses) {
  std::vector<bool> is_needed;
  for (Function* entry : llvm::ArrayRef(site.entries).take_front(body_count))
    is_needed.push_back(computes_with_floats(*entry));
  std::vector<Function*> blocks(body_count);
  if (!llvm::is_contained(is_needed, true)) return blocks;
  std::unique_ptr<Module> plain = from_bitcode(site.bitcode, site.context);
  if (!site.keeps_lines) llvm::StripDebugInfo(*plain);
  blocks = make_plain_blocks(*plain, site.facts, is_needed, {.has_guesses = has_guesses, .inlines = true});
  for (const auto [index, block] : llvm::enumerate(blocks)) {
    if (block != nullptr) block->setName(trap_block_name(index));
  }
  if (llvm::Linker::linkModules(*site.module, std::move(plain)))
    throw std::runtime_error("a site's trap blocks cannot be joined to the others; this is a bug in ufunc");
  for (const auto [index, block] : llvm::enumerate(blocks))
    block = site.module->getFunction(trap_block_name(index));
  return blocks;
}

}  // namespace ufunc::tool::cpu
