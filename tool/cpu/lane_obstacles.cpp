// See lane_obstacles.hpp.
#include "lane_obstacles.hpp"

#include "../ir/host_target.hpp"
#include "../ir/math_functions.hpp"
#include "../ir/symbol_names.hpp"
#include "lane_function.hpp"

#include <llvm/Analysis/ValueTracking.h>

namespace ufunc::tool::cpu {
namespace {

// Each lane has a copy, which is read and written item by item.
constexpr std::uint64_t most_local_bytes = 1024;

bool is_large_local(const Value* value) {
  const auto* local = dyn_cast<llvm::AllocaInst>(value);
  return local != nullptr && local->isStaticAlloca() &&
         *local->getAllocationSize(local->getModule()->getDataLayout()) > most_local_bytes;
}

bool is_lane_type(Type* type) {
  if (type->isAggregateType() || type->isVectorTy()) return llvm::all_of(type->subtypes(), is_lane_type);
  return type->isVoidTy() || type->isPointerTy() || type->isFloatTy() || type->isDoubleTy() ||
         type->isHalfTy() || (type->isIntegerTy() && type->getIntegerBitWidth() <= 128);
}

bool can_run_lane_by_lane(const CallBase& call) {
  if (!isa<llvm::CallInst>(call) || call.getCalledFunction() == nullptr) return false;
  if (call.mayThrow() && !is_complex_function(callee_name(&call))) return false;
  if (call.onlyReadsMemory() || is_annotation(call) || callee_name(&call).starts_with("ufunc.") ||
      is_complex_function(callee_name(&call))) {
    return !call.getCalledFunction()->isTargetIntrinsic() &&
           !callee_name(&call).starts_with("llvm.threadlocal");
  }
  return call.getMemoryEffects().getWithoutLoc(llvm::IRMemLocation::ArgMem).onlyReadsMemory() &&
         llvm::all_of(call.args(), [&](const llvm::Use& argument) {
           return !argument->getType()->isPointerTy() || call.onlyReadsMemory(argument.getOperandNo()) ||
                  is_private_memory(argument);
         });
}

}  // namespace

bool is_private_memory(const Value* address) {
  if (address == nullptr) return false;
  llvm::SmallVector<const Value*> objects;
  llvm::getUnderlyingObjects(address, objects, nullptr, 0);
  return llvm::all_of(objects, [](const Value* object) { return isa<llvm::AllocaInst>(object); });
}

std::string what_prevents(const Instruction& instruction) {
  if (!is_lane_type(instruction.getType()))
    return is_long_double(instruction.getType()) ? "long double" : "a type that vectors lack";
  // All the lanes share one load of a global, such as the guard of a static.
  const bool is_shared_load = isa<llvm::LoadInst>(instruction) && isa<Constant>(instruction.getOperand(0));
  if (instruction.isVolatile() && !is_private_memory(llvm::getLoadStorePointerOperand(&instruction)))
    return "a volatile access";
  if (instruction.isAtomic() && !is_shared_load) return "an atomic access";
  if (!is_annotation(instruction) && llvm::any_of(instruction.operands(), is_large_local))
    return "a large local array";
  if (const auto* call = dyn_cast<CallBase>(&instruction)) {
    if (can_run_lane_by_lane(*call)) return {};
    return callee_name(call).empty() ? "an indirect call or assembly"
                                     : "a call to " + short_name(callee_name(call));
  }
  if (const auto* store = dyn_cast<llvm::StoreInst>(&instruction);
      store != nullptr && !is_loop_lane(*instruction.getFunction())) {
    if (const auto* global = dyn_cast<GlobalVariable>(llvm::getUnderlyingObject(store->getPointerOperand())))
      return "a write to the global " + readable_name(global->getName());
    if (!is_private_memory(store->getPointerOperand())) return "a write through a span or a pointer";
  }
  if (const auto* local = dyn_cast<llvm::AllocaInst>(&instruction))
    return local->isStaticAlloca() ? "" : "an array of variable length";
  if (isa<llvm::LoadInst>(instruction) || isa<llvm::StoreInst>(instruction)) {
    Type* type = llvm::getLoadStoreType(const_cast<Instruction*>(&instruction));
    return type->isSingleValueType() && !type->isVectorTy() && is_lane_type(type)
               ? ""
               : "a type that vectors lack";
  }
  if (isa<llvm::ExtractElementInst>(instruction) || isa<llvm::InsertElementInst>(instruction)) {
    return isa<llvm::ConstantInt>(instruction.getOperand(instruction.getNumOperands() - 1)) ? ""
                                                                                            : "a vector type";
  }
  const bool moves_leaves = isa<llvm::PHINode>(instruction) || isa<llvm::SelectInst>(instruction) ||
                            isa<llvm::FreezeInst>(instruction) || isa<llvm::ExtractValueInst>(instruction) ||
                            isa<llvm::InsertValueInst>(instruction);
  const auto is_vector = [](const Value* value) { return value->getType()->isVectorTy(); };
  if (!moves_leaves && (is_vector(&instruction) || llvm::any_of(instruction.operands(), is_vector)))
    return "a vector type";
  const bool is_known = moves_leaves || instruction.isBinaryOp() || instruction.isUnaryOp() ||
                        instruction.isCast() || isa<llvm::CmpInst>(instruction) ||
                        isa<llvm::GetElementPtrInst>(instruction) || isa<llvm::BranchInst>(instruction) ||
                        isa<llvm::ReturnInst>(instruction);
  return is_known ? "" : "control flow that masks cannot follow";
}

}  // namespace ufunc::tool::cpu
