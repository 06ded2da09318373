// See lane_function.hpp.
#include "lane_function.hpp"

#include "../ir/passes.hpp"
#include "adjacent_accesses.hpp"
#include "hot_paths.hpp"
#include "lane_obstacles.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace ufunc::tool::cpu {
namespace {

// Beyond this, vector code takes long to build and gains little.
constexpr unsigned most_words = 96;

local_words words_of(const detail::slot& form) {
  const bool is_span = form.kind == detail::slot_kind::span;
  const unsigned bytes = is_span ? 8 : std::min(form.alignment, 8U);
  return {bytes, static_cast<unsigned>(form.local_bytes() / bytes), is_span || form.is_read(),
          !is_span && form.is_written(), is_span};
}

Function* wrap_in_words(Function& entry, const std::vector<local_words>& locals, bool is_loop) {
  Module& module = *entry.getParent();
  ir_builder b(entry.getContext());
  std::vector<Type*> parameters{b.getPtrTy()};
  for (const local_words& words : locals)
    parameters.insert(parameters.end(), words.is_read ? words.count : 0, b.getIntNTy(8 * words.bytes));
  if (is_loop) parameters.insert(parameters.end(), 2, b.getInt64Ty());
  Function* lane = Function::Create(llvm::FunctionType::get(b.getVoidTy(), parameters, false),
                                    Function::InternalLinkage, "lane", module);
  if (is_loop) lane->addFnAttr(loop_lanes_attribute);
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
      b.CreateCall(lane_marker(module, output_marker + llvm::Twine(words.bytes),
                               {b.getInt32Ty(), b.getInt32Ty(), word}),
                   {b.getInt32(static_cast<unsigned>(slot)), b.getInt32(k),
                    b.CreateLoad(word, byte_offset(b, arguments[slot + 1], std::uint64_t{k} * words.bytes))});
    }
  }
  b.CreateCall(lane_marker(module, stored_marker, b.getInt1Ty()), call);
  b.CreateRetVoid();
  llvm::InlineFunctionInfo inlined;
  llvm::InlineFunction(*call, inlined);
  return lane;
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

// When lanes give up, a loop's writes are undone, which cannot be done for all the trips of an inner loop.
// The blocks are in the order in which they run, but that an inner loop runs whole when its header comes.
std::optional<obstacle> find_lasting_write(llvm::ArrayRef<BasicBlock*> order, const llvm::LoopInfo& loops) {
  const Instruction* write = nullptr;
  for (BasicBlock* first : order) {
    const llvm::Loop* loop = loops.getLoopFor(first);
    if (loop != nullptr && (!loop->isOutermost() || loop->getHeader() != first)) continue;
    bool gives_up = false;
    for (BasicBlock* block : loop != nullptr ? loop->getBlocks() : llvm::ArrayRef(first)) {
      for (const Instruction& next : *block) {
        if (loop != nullptr && is_shared_store(next)) write = &next;
        gives_up |= callee_name(&next) == give_up_marker;
      }
    }
    if (write != nullptr && gives_up)
      return obstacle{write->getDebugLoc().get(),
                      "a write in an inner loop that a throw or a cold path may follow"};
  }
  return std::nullopt;
}

std::optional<obstacle> find_obstacle(Function& lane) {
  // Splitting vectors and switches adds to what inlining has left.
  if (lane.getInstructionCount() > most_lane_instructions * 5 / 4) return obstacle{nullptr, "its size"};
  for (Instruction& instruction : llvm::instructions(lane)) {
    if (std::string what = what_prevents(instruction); !what.empty())
      return obstacle{instruction.getDebugLoc().get(), what};
  }
  const llvm::DominatorTree dominators(lane);
  const llvm::LoopInfo loops(dominators);
  llvm::ReversePostOrderTraversal<Function*> order(&lane);
  if (llvm::containsIrreducibleCFG<BasicBlock*>(order, loops)) return obstacle{nullptr, "a jump into a loop"};
  return find_lasting_write(llvm::to_vector(order), loops);
}

}  // namespace

std::variant<lane_function, obstacle> make_lane_function(Function& entry, const site_body& body) {
  lane_function lane{.locals = {}, .is_masked = body.masked};
  unsigned words = 0;
  for (const detail::slot& form : body.slots) words += lane.locals.emplace_back(words_of(form)).count;
  if (words > most_words) return obstacle{nullptr, "the size of its elements"};
  if (entry.getInstructionCount() > most_lane_instructions) return obstacle{nullptr, "its size"};
  lane.function = wrap_in_words(entry, lane.locals, body.is_loop);
  if (std::optional<obstacle> found = inline_hot_callees(lane)) return *found;
  split_vector_accesses(*lane.function);
  run_passes(*lane.function, "scalarizer");
  split_vector_casts(*lane.function);
  run_passes(
      *lane.function,
      "early-cse,instcombine<no-verify-fixpoint>,simplifycfg,scalarizer,instsimplify,adce,lower-switch");
  give_up_instead_of_failing(*lane.function);  // lowering a switch may leave an unreachable default
  if (std::optional<obstacle> found = give_up_at_obstacles(lane)) return *found;
  run_passes(*lane.function, "adce,mergereturn,loop-simplify,lcssa");
  if (std::optional<obstacle> found = find_obstacle(*lane.function)) return *found;
  if (body.is_loop) mark_adjacent_accesses(lane);
  return lane;
}

}  // namespace ufunc::tool::cpu
