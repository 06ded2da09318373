// See unwritten_statics.hpp.
#include "unwritten_statics.hpp"

#include <llvm/ADT/SetVector.h>

namespace ufunc::tool {
namespace {

// Follows every value that may lead to one variable. A value's depth is the number of loads by which it does:
// the address of a struct that points to a table is at depth 1 from the table.
class read_only_proof {
 public:
  bool holds_for(const GlobalVariable& variable) {
    follow(&variable, 0);
    for (std::size_t next = 0; next < leads_.size(); ++next) {
      const auto [value, depth] = leads_[next];
      for (const llvm::Use& use : value->uses()) {
        if (!is_harmless(use, depth)) return false;
      }
    }
    return true;
  }

 private:
  static constexpr int deepest = 4;

  bool follow(const Value* value, int depth) {
    leads_.insert({value, depth});
    return depth <= deepest;
  }

  bool is_harmless(const llvm::Use& use, int depth) {
    const llvm::User* user = use.getUser();
    if (const auto* holder = dyn_cast<GlobalVariable>(user))
      return holder->hasLocalLinkage() && !holder->hasSection() && follow(holder, depth + 1);
    if (isa<llvm::GEPOperator, llvm::PHINode, llvm::SelectInst, llvm::ConstantAggregate>(user))
      return follow(user, depth);
    if (const auto* load = dyn_cast<llvm::LoadInst>(user)) {
      const Type* type = load->getType();
      if (load->isVolatile()) return false;
      if (depth > 0 && type->isPointerTy()) return follow(load, depth - 1);
      return depth == 0 || type->isFloatingPointTy() || type->isIntegerTy(32);
    }
    if (const auto* copy = dyn_cast<llvm::MemTransferInst>(user))
      return depth == 0 && use.getOperandNo() == 1 && !copy->isVolatile();
    if (const auto* call = dyn_cast<CallBase>(user)) {
      const Function* callee = call->getCalledFunction();
      return callee != nullptr && !callee->isDeclaration() && !callee->isInterposable() &&
             use.getOperandNo() < callee->arg_size() && follow(callee->getArg(use.getOperandNo()), depth);
    }
    return isa<llvm::ICmpInst>(user);
  }

  llvm::SetVector<std::pair<const Value*, int>> leads_;
};

}  // namespace

void make_unwritten_statics_constant(Module& file) {
  for (GlobalVariable& variable : file.globals()) {
    variable.removeDeadConstantUsers();
    if (variable.hasLocalLinkage() && !variable.isConstant() && !variable.hasSection() &&
        !variable.isThreadLocal() && read_only_proof().holds_for(variable))
      variable.setConstant(true);
  }
}

}  // namespace ufunc::tool
