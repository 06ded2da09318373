// See trap_blocks.hpp.
#include "trap_blocks.hpp"

#include "../front/own_library.hpp"
#include "../ir/copy_symbols.hpp"
#include "../ir/passes.hpp"
#include "../math/own_calls.hpp"
#include "../sites/spell_out_guesses.hpp"
#include "block_loops.hpp"
#include "program_link.hpp"

#include <fmt/format.h>
#include <llvm/ADT/SmallVectorExtras.h>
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

std::unique_ptr<Module> plain_copy(site_module& site, llvm::ArrayRef<bool> is_needed, bool has_guesses) {
  std::unique_ptr<Module> plain = from_bitcode(site.bitcode, site.context);
  llvm::StripDebugInfo(*plain);
  for (std::size_t index = 0; Function* entry = plain->getFunction(fmt::format("body{}", index)); ++index) {
    entry->setLinkage(Function::InternalLinkage);
    if (index < is_needed.size() && is_needed[index])
      make_scalar_block(*make_scalar_range(*entry, site.facts.bodies[index]))
          ->setName(trap_block_name(index));
  }
  if (has_guesses) spell_out_guesses(*plain, site.facts);
  run_passes(*plain, "globaldce");
  link_complex_functions(*plain);
  use_own_math_with_traps(*plain);
  share_with_program(*plain, site.facts.cpu_features, false);
  run_passes(*plain, "cgscc(inline,function(sroa<preserve-cfg>,early-cse)),elim-avail-extern,globaldce");
  share_function_addresses(*plain);
  for (Function& function : *plain) {
    if (function.isDeclaration()) continue;
    // The code generator would otherwise move operations out of their loops, past the guards.
    function.removeFnAttr(llvm::Attribute::AlwaysInline);
    function.addFnAttr(llvm::Attribute::NoInline);
    function.addFnAttr(llvm::Attribute::OptimizeNone);
  }
  return plain;
}

}  // namespace

bool computes_with_floats(Function& start) {
  return llvm::any_of(symbols_reached_from(&start), [](const llvm::GlobalValue* symbol) {
    const auto* function = dyn_cast<Function>(symbol);
    return function != nullptr && llvm::any_of(llvm::instructions(*function), may_trap);
  });
}

std::vector<Function*> add_trap_blocks(site_module& site, std::size_t body_count, bool has_guesses) {
  const auto is_needed = llvm::map_to_vector(llvm::ArrayRef(site.entries).take_front(body_count),
                                             [](Function* entry) { return computes_with_floats(*entry); });
  if (llvm::is_contained(is_needed, true) &&
      llvm::Linker::linkModules(*site.module, plain_copy(site, is_needed, has_guesses)))
    throw std::runtime_error("a site's trap blocks cannot be joined to the others; this is a bug in ufunc");
  std::vector<Function*> blocks(body_count);
  for (const auto [index, block] : llvm::enumerate(blocks))
    block = site.module->getFunction(trap_block_name(index));
  return blocks;
}

}  // namespace ufunc::tool::cpu
