// See reproducible.hpp.
#include "reproducible.hpp"

#include "../cpu/effects.hpp"
#include "../cpu/program_link.hpp"
#include "../front/own_library.hpp"
#include "../ir/math_functions.hpp"
#include "../ir/passes.hpp"
#include "../ir/system_symbols.hpp"
#include "../math/own_calls.hpp"
#include "../sites/spell_out_guesses.hpp"
#include "../stops/refusal.hpp"

#include <fmt/format.h>
#include <llvm/IR/DebugInfoMetadata.h>

#include <set>

namespace ufunc::tool {
namespace {

bool is_wider_than_double(const Type* type) {
  return type->isFloatingPointTy() && type->getScalarSizeInBits() > 64;
}

// <random> multiplies by a generator's range as a long double, and those products are exact.
bool is_scaling_of_random_bits(const Instruction& next) {
  const llvm::DILocation* place = next.getDebugLoc().get();
  return place != nullptr && next.getOpcode() == Instruction::FMul && isa<Constant>(next.getOperand(1)) &&
         place->getScope()->getSubprogram()->getName().starts_with("generate_canonical");
}

// Such as `gamma` and `cabsl`. The compiler's own complex products are plain arithmetic.
bool is_other_system_math(const CallBase& call) {
  const Function* callee = call.getCalledFunction();
  const auto is_floating = [](const Type* type) { return type->isFloatingPointTy(); };
  return callee != nullptr && callee->isDeclaration() && !callee->isIntrinsic() &&
         !callee->getName().starts_with("ufunc") && !callee->getName().starts_with("__mul") &&
         is_floating(call.getType()) && is_system_symbol(callee->getName()) &&
         (is_wider_than_double(call.getType()) ||
          llvm::any_of(callee->getFunctionType()->params(), is_floating));
}

std::optional<refusal> difference_at(const Instruction& next) {
  if (isa<llvm::FPMathOperator>(next) && next.hasApproxFunc()) {
    return refusal{&next, "a reproducible call cannot use fast_math, which gives other bits on each side",
                   "drop ufunc::fast_math, or do not ask for a reproducible call"};
  }
  const auto* call = dyn_cast<CallBase>(&next);
  const math_function* known = call != nullptr ? math_function_of(*call) : nullptr;
  const bool is_foreign = call != nullptr && known == nullptr && is_other_system_math(*call);
  if (is_wider_than_double(next.getType()) && !is_scaling_of_random_bits(next) &&
      (next.isBinaryOp() || known != nullptr || is_foreign ||
       isa<llvm::LoadInst, llvm::SIToFPInst, llvm::UIToFPInst>(next))) {
    return refusal{&next, "long double has another precision on each machine, so it cannot be reproducible",
                   "use double"};
  }
  if (is_foreign) {
    return refusal{
        &next,
        fmt::format(
            "'{}' is the C library's, whose bits differ between machines, so it cannot be reproducible",
            callee_name(call).str()),
        "use a function of C99's <cmath>"};
  }
  if (known != nullptr && known->origin == math_origin::c_library) {
    return refusal{
        &next,
        fmt::format("'{}' is the C library's on the CPU and CUDA's on the GPU, so it cannot be reproducible",
                    known->name),
        "use a version that ufuncc can see, such as std::cyl_bessel_j or std::cyl_neumann"};
  }
  if (known == nullptr || known->origin != math_origin::own_rounded || is_own_math(*call))
    return std::nullopt;
  if (reads_errno(*next.getModule())) {
    return refusal{
        &next,
        fmt::format(
            "a function that reads errno must call the C library's '{}', so it cannot be reproducible",
            known->name),
        "test the result in place of errno"};
  }
  return refusal{&next, fmt::format("'{}' is reproducible only for float and double", known->name),
                 "convert its argument"};
}

// The CPU calls the program's own copy of such a function.
void find_other_targets(Module& module, std::vector<refusal>& found) {
  for (const auto* call : all_of_kind<CallBase>(module)) {
    Function* callee = call->getCalledFunction();
    if (callee == nullptr || !callee->hasFnAttribute(other_target_attribute) || !reaches_own_math(callee))
      continue;
    found.push_back(
        {call,
         "a function with a `target` attribute calls the C library's math, so it cannot be reproducible",
         "remove the attribute; ufunc makes code for each instruction set itself"});
  }
}

// An element that has an effect is run again from its start, by the code that the library's own build made.
void find_effects(site_module& site, std::vector<refusal>& found) {
  if (!reaches_own_math(site.entries)) return;
  cpu::effects known(site.facts, site.entries);
  for (Function& function : *site.module) {
    if (function.isDeclaration()) continue;
    const block_set returning = returning_blocks(function);
    for (Instruction& next : llvm::instructions(function)) {
      if (!returning.contains(next.getParent()) || !known.has_effect(next)) continue;
      found.push_back({&next,
                       "an element that comes here is finished by an exported library's own code, with the C "
                       "library's math, so it cannot be reproducible",
                       "call a function that neither writes shared data nor calls code that is not exported, "
                       "or do not ask for a reproducible call"});
    }
  }
}

}  // namespace

std::vector<problem> what_cannot_be_reproduced(std::string_view site_bitcode, bool is_linked) {
  site_module site(site_bitcode);
  Module& module = *site.module;
  const source_map sources(site.facts, module);
  std::vector<problem> problems;
  std::set<std::string> said;
  std::vector<refusal> found;
  // A refusal points into code that the next pass may remove.
  const auto explain_found = [&] {
    for (const refusal& next : std::exchange(found, {})) {
      if (said.insert(next.message).second)
        problems.emplace_back(sources.explain(next)).level = severity::error;
    }
  };
  spell_out_guesses(module, site.facts);
  run_passes(module, "globaldce");
  link_complex_functions(module);
  use_own_math(module);
  find_other_targets(module, found);
  explain_found();

  // What is constant, or never reached, does no harm.
  cpu::share_with_program(module, site.facts.cpu_features, is_linked);
  simplify(module);
  for (const Instruction* next : all_of_kind<Instruction>(module)) {
    if (std::optional<refusal> difference = difference_at(*next)) found.push_back(*difference);
  }
  if (is_linked) find_effects(site, found);
  explain_found();
  return problems;
}

}  // namespace ufunc::tool
