// See lane_function.hpp.
#include "lane_function.hpp"

#include "../ir/math_functions.hpp"
#include "../ir/passes.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace ufunc::tool::cpu {
namespace {

// Beyond these, vector code takes long to build and gains little.
constexpr unsigned most_words = 96;
constexpr unsigned most_instructions = 3000;
constexpr std::uint64_t most_local_bytes = 1024;

local_words words_of(const detail::slot& form) {
  const bool is_span = form.kind == detail::slot_kind::span;
  const unsigned bytes = is_span ? 8 : std::min(form.alignment, 8U);
  return {bytes, static_cast<unsigned>(form.local_bytes() / bytes), is_span || form.is_read(),
          !is_span && form.is_written(), is_span};
}

Function* marker_with(Module& module, const llvm::Twine& name, llvm::ArrayRef<Type*> parameters) {
  Function* marker = declare_marker(module, name.str(), Type::getVoidTy(module.getContext()), parameters,
                                    llvm::MemoryEffects::inaccessibleMemOnly());
  marker->addFnAttr(llvm::Attribute::NoMerge);
  return marker;
}

Function* wrap_in_words(Function& entry, const std::vector<local_words>& locals) {
  Module& module = *entry.getParent();
  ir_builder b(entry.getContext());
  std::vector<Type*> parameters{b.getPtrTy()};
  for (const local_words& words : locals)
    parameters.insert(parameters.end(), words.is_read ? words.count : 0, b.getIntNTy(8 * words.bytes));
  Function* lane = Function::Create(llvm::FunctionType::get(b.getVoidTy(), parameters, false),
                                    Function::InternalLinkage, "lane", module);
  lane->addParamAttrs(0, llvm::AttrBuilder(entry.getContext(), entry.getAttributes().getParamAttrs(0)));
  b.SetInsertPoint(BasicBlock::Create(entry.getContext(), "", lane));
  std::vector<Value*> arguments{lane->getArg(0)};
  llvm::Argument* next = lane->arg_begin() + 1;
  for (const local_words& words : locals) {
    arguments.push_back(
        make_local(*lane, llvm::ArrayType::get(b.getIntNTy(8 * words.bytes), words.count), 256));
    for (unsigned k = 0; words.is_read && k < words.count; ++k)
      b.CreateStore(next++, byte_offset(b, arguments.back(), std::uint64_t{k} * words.bytes));
  }
  llvm::CallInst* call = b.CreateCall(&entry, arguments);
  for (const auto [slot, words] : llvm::enumerate(locals)) {
    Type* word = b.getIntNTy(8 * words.bytes);
    for (unsigned k = 0; words.is_written && k < words.count; ++k) {
      b.CreateCall(marker_with(module, output_marker + llvm::Twine(words.bytes),
                               {b.getInt32Ty(), b.getInt32Ty(), word}),
                   {b.getInt32(static_cast<unsigned>(slot)), b.getInt32(k),
                    b.CreateLoad(word, byte_offset(b, arguments[slot + 1], std::uint64_t{k} * words.bytes))});
    }
  }
  b.CreateCall(marker_with(module, stored_marker, b.getInt1Ty()), call);
  b.CreateRetVoid();
  llvm::InlineFunctionInfo inlined;
  llvm::InlineFunction(*call, inlined);
  return lane;
}

void give_up_instead_of_failing(Function& lane) {
  const block_set returning = returning_blocks(lane);
  for (auto* branch : all_of_kind<llvm::BranchInst>(lane)) {
    for (unsigned side = 0; returning.contains(branch->getParent()) && branch->isConditional() && side < 2;
         ++side) {
      if (returning.contains(branch->getSuccessor(side))) continue;
      ir_builder b(branch);
      if (!isa<llvm::UnreachableInst>(branch->getSuccessor(side)->getFirstNonPHI())) {
        b.CreateCall(marker_with(*lane.getParent(), give_up_marker, b.getInt1Ty()),
                     side == 0 ? branch->getCondition() : b.CreateNot(branch->getCondition()));
      }
      branch->setCondition(b.getInt1(side == 1));
    }
  }
  llvm::removeUnreachableBlocks(lane);
}

void split_vector_accesses(Function& lane) {
  for (Instruction* access : all_of_kind<Instruction>(lane)) {
    Value* address = llvm::getLoadStorePointerOperand(access);
    auto* vector =
        address != nullptr ? dyn_cast<llvm::FixedVectorType>(llvm::getLoadStoreType(access)) : nullptr;
    if (vector == nullptr || access->isVolatile() || vector->getScalarSizeInBits() < 8) continue;
    ir_builder b(access);
    Value* loaded = llvm::PoisonValue::get(vector);
    for (std::uint64_t k = 0; k < vector->getNumElements(); ++k) {
      const std::uint64_t offset = k * vector->getScalarSizeInBits() / 8;
      const llvm::Align alignment = llvm::commonAlignment(llvm::getLoadStoreAlignment(access), offset);
      if (isa<llvm::StoreInst>(access)) {
        b.CreateAlignedStore(b.CreateExtractElement(access->getOperand(0), k),
                             byte_offset(b, address, offset), alignment);
      } else {
        loaded = b.CreateInsertElement(
            loaded, b.CreateAlignedLoad(vector->getElementType(), byte_offset(b, address, offset), alignment),
            k);
      }
    }
    if (isa<llvm::LoadInst>(access)) access->replaceAllUsesWith(loaded);
    access->eraseFromParent();
  }
}

// The calling convention passes small structs as vectors, and LLVM's scalariser leaves their casts.
void split_vector_casts(Function& lane) {
  for (auto* change : all_of_kind<llvm::BitCastInst>(lane)) {
    auto* vector = dyn_cast<llvm::FixedVectorType>(change->getSrcTy()->isVectorTy() ? change->getSrcTy()
                                                                                    : change->getDestTy());
    if (vector == nullptr || change->getSrcTy()->isVectorTy() == change->getDestTy()->isVectorTy()) continue;
    ir_builder b(change);
    const std::uint64_t bits = vector->getScalarSizeInBits();
    Type* part = b.getIntNTy(static_cast<unsigned>(bits));
    Type* whole = b.getIntNTy(static_cast<unsigned>(bits) * vector->getNumElements());
    Value* source = change->getOperand(0);
    Value* result = Constant::getNullValue(change->getDestTy()->isVectorTy() ? vector : whole);
    for (std::uint64_t k = 0; k < vector->getNumElements(); ++k) {
      if (change->getDestTy()->isVectorTy()) {
        Value* item = b.CreateTrunc(b.CreateLShr(b.CreateBitCast(source, whole), k * bits), part);
        result = b.CreateInsertElement(result, b.CreateBitCast(item, vector->getElementType()), k);
      } else {
        Value* item = b.CreateBitCast(b.CreateFreeze(b.CreateExtractElement(source, k)), part);
        result = b.CreateOr(result, b.CreateShl(b.CreateZExt(item, whole), k * bits));
      }
    }
    replace_and_erase(change, b.CreateBitCast(result, change->getDestTy()));
  }
}

bool is_lane_type(Type* type) {
  if (type->isAggregateType() || type->isVectorTy()) return llvm::all_of(type->subtypes(), is_lane_type);
  return type->isVoidTy() || type->isPointerTy() || type->isFloatTy() || type->isDoubleTy() ||
         type->isHalfTy() || (type->isIntegerTy() && type->getIntegerBitWidth() <= 128);
}

bool is_private_memory(const Value* address) {
  llvm::SmallVector<const Value*> objects;
  llvm::getUnderlyingObjects(address, objects, nullptr, 0);
  return llvm::all_of(objects, [](const Value* object) { return isa<llvm::AllocaInst>(object); });
}

bool can_run_lane_by_lane(const CallBase& call) {
  static const llvm::Regex complex_functions(
      "^(c(exp|log|sqrt|proj|a?(sin|cos|tan)h?|abs|arg|pow)f?|__(mul|div)[sd]c3)$");
  if (!isa<llvm::CallInst>(call) || call.getCalledFunction() == nullptr) return false;
  if (call.onlyReadsMemory() || is_annotation(call) || callee_name(&call).starts_with("ufunc.") ||
      complex_functions.match(callee_name(&call))) {
    return !callee_name(&call).starts_with("llvm.x86.") &&
           !callee_name(&call).starts_with("llvm.threadlocal");
  }
  return call.getMemoryEffects().getWithoutLoc(llvm::IRMemLocation::ArgMem).onlyReadsMemory() &&
         llvm::all_of(call.args(), [&](const llvm::Use& argument) {
           return !argument->getType()->isPointerTy() || call.onlyReadsMemory(argument.getOperandNo()) ||
                  is_private_memory(argument);
         });
}

// Empty if it can run under a mask.
std::string what_prevents(const Instruction& instruction) {
  if (!is_lane_type(instruction.getType()))
    return instruction.getType()->isX86_FP80Ty() ? "long double" : "a type that vectors lack";
  if (instruction.isVolatile() || instruction.isAtomic())
    return "a volatile or atomic access, or a static's initialisation";
  if (const auto* call = dyn_cast<CallBase>(&instruction)) {
    if (can_run_lane_by_lane(*call)) return {};
    return callee_name(call).empty()
               ? "an indirect call or assembly"
               : "a call to " + StringRef(llvm::demangle(callee_name(call))).split('(').first.str();
  }
  if (const auto* store = dyn_cast<llvm::StoreInst>(&instruction)) {
    if (!is_private_memory(store->getPointerOperand())) return "a write through a span or a pointer";
  }
  if (const auto* local = dyn_cast<llvm::AllocaInst>(&instruction)) {
    const bool is_small = local->isStaticAlloca() &&
                          *local->getAllocationSize(local->getModule()->getDataLayout()) <= most_local_bytes;
    return is_small ? "" : "a large local array";
  }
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

std::optional<obstacle> find_obstacle(Function& lane) {
  if (lane.getInstructionCount() > most_instructions) return obstacle{nullptr, "its size"};
  for (Instruction& instruction : llvm::instructions(lane)) {
    if (std::string what = what_prevents(instruction); !what.empty()) return obstacle{&instruction, what};
  }
  const llvm::DominatorTree dominators(lane);
  const llvm::LoopInfo loops(dominators);
  llvm::ReversePostOrderTraversal<Function*> order(&lane);
  if (llvm::containsIrreducibleCFG<BasicBlock*>(order, loops)) return obstacle{nullptr, "a jump into a loop"};
  return std::nullopt;
}

}  // namespace

std::variant<lane_function, obstacle> make_lane_function(Function& entry, const site_body& body) {
  lane_function lane{.locals = {}, .is_masked = body.masked};
  unsigned words = 0;
  for (const detail::slot& form : body.slots) words += lane.locals.emplace_back(words_of(form)).count;
  if (words > most_words) return obstacle{nullptr, "the size of its elements"};
  lane.function = wrap_in_words(entry, lane.locals);
  run_passes(*lane.function, "sroa,lower-switch");
  give_up_instead_of_failing(*lane.function);
  split_vector_accesses(*lane.function);
  run_passes(*lane.function, "scalarizer");
  split_vector_casts(*lane.function);
  run_passes(
      *lane.function,
      "early-cse,instcombine<no-verify-fixpoint>,simplifycfg,scalarizer,instsimplify,adce,lower-switch");
  give_up_instead_of_failing(*lane.function);  // lowering a switch may leave an unreachable default
  run_passes(*lane.function, "mergereturn,loop-simplify,lcssa");
  if (std::optional<obstacle> found = find_obstacle(*lane.function)) return *found;
  return lane;
}

}  // namespace ufunc::tool::cpu
