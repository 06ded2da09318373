// See spell_out_guesses.hpp.
#include "spell_out_guesses.hpp"

#include "../ir/math_functions.hpp"

#include <llvm/Transforms/Utils/CallPromotionUtils.h>

namespace ufunc::tool {

bool spell_out_guesses(Module& module, const site_facts& facts) {
  bool has_any = false;
  for (auto* call : all_of_kind<CallBase>(module)) {
    llvm::SmallPtrSet<Function*, 8> seen;
    for (const call_target& target : guessed_targets(*call, facts).targets) {
      Function* callee = module.getFunction(target.function);
      if ((callee->isDeclaration() && math_function_of(*callee) == nullptr) || !seen.insert(callee).second ||
          !llvm::isLegalToPromote(*call, callee))
        continue;
      llvm::promoteCallWithIfThenElse(*call, callee);
      has_any = true;
    }
  }
  return has_any;
}

}  // namespace ufunc::tool
