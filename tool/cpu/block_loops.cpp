// See block_loops.hpp.
#include "block_loops.hpp"

#include "../ir/constant_writer.hpp"
#include "linearise.hpp"
#include "move_words.hpp"

#include <ufunc/detail/seams/partial_block.hpp>

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace ufunc::tool::cpu {
namespace {

// A function under construction, with the parameters of a block.
struct block_frame {
  // A scalar range also takes its first element, and lean code its progress.
  block_frame(Module& module, const char* kind, Type* last_parameter) : b(module.getContext()) {
    std::vector<Type*> parameters{b.getPtrTy(), b.getPtrTy(), b.getInt64Ty(), b.getPtrTy()};
    if (last_parameter != nullptr) parameters.push_back(last_parameter);
    function = Function::Create(llvm::FunctionType::get(b.getVoidTy(), parameters, false),
                                Function::ExternalLinkage, "block", module);
    function->addFnAttr(loop_attribute, kind);
    function->addParamAttr(0, llvm::Attribute::NoAlias);
    b.SetInsertPoint(add_block());
  }

  BasicBlock* add_block() const { return BasicBlock::Create(function->getContext(), "", function); }
  Value* state() const { return function->getArg(0); }
  Value* locals() const { return function->getArg(1); }
  Value* count() const { return function->getArg(2); }
  Value* stored() const { return function->getArg(3); }

  void note_progress(std::size_t field, Value* value) {
    b.CreateStore(b.CreateZExt(value, b.getInt64Ty()), byte_offset(b, function->getArg(4), field), true);
  }

  std::vector<Value*> load_arrays(std::size_t slots) {
    std::vector<Value*> arrays;
    for (std::size_t k = 0; k < slots; ++k)
      arrays.push_back(b.CreateLoad(b.getPtrTy(), byte_offset(b, locals(), k * sizeof(void*))));
    return arrays;
  }

  // Those of a loop's first position.
  std::vector<Value*> load_coordinates(std::size_t slots) {
    std::vector<Value*> coordinates = load_arrays(slots);
    for (Value*& next : coordinates) next = b.CreateLoad(b.getInt64Ty(), next);
    return coordinates;
  }

  Value* element(Value* array, Value* index, std::uint64_t bytes) {
    return b.CreatePtrAdd(array, b.CreateMul(index, b.getInt64(bytes)));
  }

  // Emits `for (index = begin; index < end; index += step) body(index, next)`, where `next` goes on with the
  // loop.
  void loop(Value* begin, Value* end, std::uint64_t step,
            const std::function<void(Value*, BasicBlock*)>& body) {
    BasicBlock* before = b.GetInsertBlock();
    BasicBlock* head = add_block();
    BasicBlock* next = add_block();
    BasicBlock* after = add_block();
    b.CreateCondBr(b.CreateICmpSLT(begin, end), head, after);
    b.SetInsertPoint(head);
    llvm::PHINode* index = b.CreatePHI(b.getInt64Ty(), 2);
    body(index, next);
    b.CreateBr(next);
    b.SetInsertPoint(next);
    Value* following = b.CreateNSWAdd(index, b.getInt64(step));
    index->addIncoming(begin, before);
    index->addIncoming(following, next);
    b.CreateCondBr(b.CreateICmpSLT(following, end), head, after);
    b.SetInsertPoint(after);
  }

  ir_builder b;
  Function* function;
};

// The runtime pads the last elements to a whole group, and calls the block again.
void call_padded(block_frame& frame, const lane_function& lane, unsigned lanes, Value* done) {
  ir_builder& b = frame.b;
  Module& module = *frame.function->getParent();
  std::vector<std::uint32_t> facts{lanes, static_cast<std::uint32_t>(lane.locals.size()), 0};
  for (const auto [k, words] : llvm::enumerate(lane.locals)) {
    facts[2] |= words.is_written ? 1U << k : 0;
    facts.push_back(words.bytes * words.count);
  }
  Constant* table = llvm::ConstantDataArray::get(b.getContext(), facts);
  const std::array<Value*, 7> arguments{
      frame.state(),
      frame.locals(),
      frame.count(),
      frame.stored(),
      done,
      frame.function,
      new GlobalVariable(module, table->getType(), true, GlobalVariable::PrivateLinkage, table, "facts")};
  const auto types = llvm::map_to_vector(arguments, [](Value* argument) { return argument->getType(); });
  b.CreateCall(
      module.getOrInsertFunction("ufunc_run_padded", llvm::FunctionType::get(b.getVoidTy(), types, false)),
      arguments);
}

// The loop over whole groups. Returns the number of their elements.
Value* emit_groups(block_frame& frame, const lane_analysis& analysis, const instruction_set& set,
                   const vector_form& form, llvm::function_ref<void(Value*, Value*)> after_giving_up) {
  const lane_function& lane = analysis.lane();
  ir_builder& b = frame.b;
  frame.function->addDereferenceableParamAttr(0, lane.function->getParamDereferenceableBytes(0));
  const bool is_loop = is_loop_lane(*lane.function);
  const std::vector<Value*> arrays = frame.load_arrays(is_loop ? 0 : lane.locals.size());
  const std::vector<Value*> coordinates = frame.load_coordinates(is_loop ? lane.locals.size() : 0);
  Value* in_groups = b.CreateAnd(frame.count(), -std::uint64_t{form.lanes});

  frame.loop(b.getInt64(0), in_groups, form.lanes, [&](Value* index, BasicBlock* next) {
    std::vector<Value*> addresses;
    std::vector<Value*> arguments{frame.state()};
    if (is_loop) {
      llvm::append_range(arguments, llvm::drop_end(coordinates));
      Value* first = b.CreateAdd(coordinates.back(), index);
      Value* steps = b.CreateStepVector(llvm::FixedVectorType::get(b.getInt64Ty(), form.lanes));
      arguments.insert(arguments.end(), {b.CreateAdd(b.CreateVectorSplat(form.lanes, first), steps), first,
                                         b.CreateAdd(first, b.getInt64(form.lanes - 1))});
    }
    for (const auto [array, words] : llvm::zip(arrays, lane.locals)) {
      addresses.push_back(frame.element(array, index, std::uint64_t{words.bytes} * words.count));
      const bool is_shared = words.is_span && lane.shares_spans;
      if (!is_shared) prefetch(b, addresses.back(), words.bytes * words.count * form.lanes, arrays.size());
      if (words.is_span) {
        arguments.push_back(is_shared ? b.CreateLoad(b.getInt64Ty(), array)
                                      : load_words(b, addresses.back(), words, form.lanes)[0]);
        arguments.push_back(
            b.CreateLoad(b.getInt64Ty(), byte_offset(b, array, offsetof(detail::span_local, size))));
      } else if (words.is_read) {
        llvm::append_range(arguments, load_words(b, addresses.back(), words, form.lanes));
      }
    }
    BasicBlock* give_up = frame.add_block();
    llvm::PHINode* left = llvm::PHINode::Create(b.getIntNTy(form.lanes), 1, "left", give_up);
    group_results results = linearise(b, analysis, set, form, arguments, give_up);
    for (const auto [slot, words] : llvm::enumerate(lane.locals)) {
      std::vector<Value*> values;
      for (unsigned k = 0; words.is_written && k < words.count; ++k)
        values.push_back(results.words[{slot, k}]);
      if (words.is_written)
        store_words(b, addresses[slot], values, form.lanes, lane.is_masked ? results.stored : nullptr);
    }
    if (lane.is_masked) {
      b.CreateAlignedStore(
          b.CreateZExt(results.stored, llvm::FixedVectorType::get(b.getInt8Ty(), form.lanes)),
          b.CreatePtrAdd(frame.stored(), index), llvm::Align(1));
    }
    b.CreateBr(next);
    b.SetInsertPoint(give_up);
    after_giving_up(index, left);
  });
  return in_groups;
}

}  // namespace

Function* make_scalar_range(Function& entry, const site_body& body) {
  block_frame frame(*entry.getParent(), "scalars", Type::getInt64Ty(entry.getContext()));
  ir_builder& b = frame.b;
  const std::vector<Value*> arrays = frame.load_arrays(body.is_loop ? 0 : body.slots.size());
  const std::vector<Value*> coordinates = frame.load_coordinates(body.is_loop ? body.slots.size() : 0);
  llvm::CallInst* call = nullptr;
  frame.loop(frame.function->getArg(4), frame.count(), 1, [&](Value* index, BasicBlock* /*next*/) {
    std::vector<Value*> arguments{frame.state()};
    for (Value* first : coordinates) {
      arguments.push_back(make_local(*frame.function, b.getInt64Ty()));
      b.CreateStore(first == coordinates.back() ? b.CreateNSWAdd(first, index) : first, arguments.back());
    }
    for (const auto [array, form] : llvm::zip(arrays, body.slots))
      arguments.push_back(frame.element(array, index, form.local_bytes()));
    call = b.CreateCall(&entry, arguments);
    if (body.masked) b.CreateStore(b.CreateZExt(call, b.getInt8Ty()), b.CreatePtrAdd(frame.stored(), index));
  });
  b.CreateRetVoid();
  llvm::InlineFunctionInfo inlined;
  llvm::InlineFunction(*call, inlined);
  frame.function->setLinkage(Function::InternalLinkage);
  return frame.function;
}

Function* make_scalar_block(Function& scalar_range) {
  block_frame frame(*scalar_range.getParent(), "start", nullptr);
  frame.b
      .CreateCall(&scalar_range,
                  {frame.state(), frame.locals(), frame.count(), frame.stored(), frame.b.getInt64(0)})
      ->setTailCall();
  frame.b.CreateRetVoid();
  return frame.function;
}

Function* make_vector_block(const lane_analysis& analysis, const instruction_set& set,
                            const vector_form& form, Function& scalar_range, Function* for_few) {
  const lane_function& lane = analysis.lane();
  block_frame frame(*scalar_range.getParent(), "vectors", nullptr);
  ir_builder& b = frame.b;
  const auto run_scalar = [&](Value* begin, Value* end) {
    b.CreateCall(&scalar_range, {frame.state(), frame.locals(), end, frame.stored(), begin});
  };
  if (for_few != nullptr) {
    BasicBlock* few = frame.add_block();
    BasicBlock* many = frame.add_block();
    b.CreateCondBr(b.CreateICmpULT(frame.count(), b.getInt64(form.lanes)), few, many);
    b.SetInsertPoint(few);
    b.CreateCall(for_few, {frame.state(), frame.locals(), frame.count(), frame.stored()})->setTailCall();
    b.CreateRetVoid();
    b.SetInsertPoint(many);
  }
  Value* in_groups = emit_groups(frame, analysis, set, form, [&](Value* index, Value* /*left*/) {
    run_scalar(index, b.CreateAdd(index, b.getInt64(form.lanes)));
  });

  BasicBlock* tail = frame.add_block();
  BasicBlock* done = frame.add_block();
  b.CreateCondBr(b.CreateICmpNE(in_groups, frame.count()), tail, done);
  b.SetInsertPoint(tail);
  // Padding would repeat the writes of a for_each.
  if (is_loop_lane(*lane.function)) {
    run_scalar(in_groups, frame.count());
    b.CreateBr(done);
    b.SetInsertPoint(done);
    b.CreateRetVoid();
    return frame.function;
  }
  // A few elements are quickest one by one. For more of a function that is heavy with math, a group is.
  constexpr float padding_cycles = 60;
  const float group_cycles = padding_cycles + static_cast<float>(form.lanes) * form.cycles;
  const float most_scalar = !analysis.is_exact()
                                ? 0
                                : (analysis.has_math() ? group_cycles / analysis.scalar_path_cycles()
                                                       : static_cast<float>(form.lanes));
  BasicBlock* one_by_one = frame.add_block();
  BasicBlock* padded = frame.add_block();
  Value* left = b.CreateAnd(frame.count(), form.lanes - 1);
  b.CreateCondBr(b.CreateICmpULE(left, b.getInt64(static_cast<std::uint64_t>(most_scalar))), one_by_one,
                 padded);
  b.SetInsertPoint(one_by_one);
  run_scalar(in_groups, frame.count());
  b.CreateBr(done);
  b.SetInsertPoint(padded);
  call_padded(frame, lane, form.lanes, in_groups);
  b.CreateBr(done);
  b.SetInsertPoint(done);
  b.CreateRetVoid();
  return frame.function;
}

Function* make_lean_vectors(const lane_analysis& analysis, const instruction_set& set,
                            const vector_form& form) {
  Module& module = *analysis.lane().function->getParent();
  block_frame frame(module, "vectors", llvm::PointerType::getUnqual(module.getContext()));
  Value* in_groups = emit_groups(frame, analysis, set, form, [&](Value* index, Value* left) {
    frame.note_progress(offsetof(detail::lean_progress, done), index);
    frame.note_progress(offsetof(detail::lean_progress, left), left);
    frame.b.CreateRetVoid();
    frame.b.SetInsertPoint(frame.add_block());
  });
  frame.note_progress(offsetof(detail::lean_progress, done), in_groups);
  frame.b.CreateRetVoid();
  return frame.function;
}

Function* make_lean_scalars(const lean_copy& lean, const site_body& body) {
  Module& module = *lean.entry->getParent();
  block_frame frame(module, "scalars", llvm::PointerType::getUnqual(module.getContext()));
  ir_builder& b = frame.b;
  const std::vector<Value*> arrays = frame.load_arrays(body.slots.size());
  llvm::CallInst* call = nullptr;
  frame.loop(b.getInt64(0), frame.count(), 1, [&](Value* index, BasicBlock* /*next*/) {
    frame.note_progress(offsetof(detail::lean_progress, done), index);
    // An element may leave when it has written a part of its results, so it works on copies.
    std::vector<Value*> arguments{frame.state()};
    std::vector<std::tuple<Value*, Value*, std::uint64_t>> copies;
    for (const auto [array, form] : llvm::zip(arrays, body.slots)) {
      arguments.push_back(frame.element(array, index, form.local_bytes()));
      if (form.kind != detail::slot_kind::memory || !form.is_written()) continue;
      Value* copy = make_local(*frame.function, llvm::ArrayType::get(b.getInt8Ty(), form.local_bytes()),
                               form.alignment);
      b.CreateMemCpy(copy, {}, arguments.back(), {}, form.local_bytes());
      copies.emplace_back(std::exchange(arguments.back(), copy), copy, form.local_bytes());
    }
    call = b.CreateCall(lean.entry, arguments);
    for (const auto& [local, copy, bytes] : copies) b.CreateMemCpy(local, {}, copy, {}, bytes);
    if (body.masked) b.CreateStore(b.CreateZExt(call, b.getInt8Ty()), b.CreatePtrAdd(frame.stored(), index));
    if (lean.allocates) b.CreateCall(module.getOrInsertFunction("ufunc_keep_allocations", b.getVoidTy()));
  });
  frame.note_progress(offsetof(detail::lean_progress, done), frame.count());
  b.CreateRetVoid();
  llvm::InlineFunctionInfo inlined;
  llvm::InlineFunction(*call, inlined);
  return frame.function;
}

Constant* pointer_to(Function& block) {
  return new GlobalVariable(*block.getParent(), block.getType(), true, GlobalVariable::PrivateLinkage, &block,
                            "whole");
}

Constant* turn_lock_of(Module& module) {
  auto* type = llvm::ArrayType::get(Type::getInt8Ty(module.getContext()), detail::turn_lock_bytes);
  auto* lock = cast<GlobalVariable>(module.getOrInsertGlobal("ufunc.turn", type));
  lock->setInitializer(Constant::getNullValue(type));
  lock->setLinkage(GlobalVariable::InternalLinkage);
  lock->setAlignment(llvm::Align(detail::turn_lock_bytes));
  return lock;
}

Function* make_partial_block(Module& module, const site_body& body, const block_parts& parts) {
  using detail::partial_block;
  constant_writer writer(module, sizeof(partial_block));
  writer.next_item();
  writer.set(offsetof(partial_block, lean), parts.lean);
  writer.set(offsetof(partial_block, whole), parts.whole);
  writer.set(offsetof(partial_block, turn_lock), parts.turn_lock);
  writer.set(offsetof(partial_block, lanes), parts.lanes);
  writer.set(offsetof(partial_block, slot_count), static_cast<std::uint32_t>(body.slots.size()));
  writer.set(offsetof(partial_block, reads_written_globals), parts.reads_written_globals);
  writer.set(offsetof(partial_block, may_wait_for_setup), parts.may_wait_for_setup);
  writer.set(offsetof(partial_block, repeats_elements), parts.repeats_elements);
  std::uint32_t written = 0;
  for (const auto [k, form] : llvm::enumerate(body.slots)) {
    written |= form.kind == detail::slot_kind::memory && form.is_written() ? 1U << k : 0;
    writer.set(offsetof(partial_block, local_bytes) + k * sizeof(std::uint32_t),
               static_cast<std::uint32_t>(form.local_bytes()));
  }
  writer.set(offsetof(partial_block, written_slots), written);

  block_frame frame(module, "start", nullptr);
  ir_builder& b = frame.b;
  b.CreateCall(module.getOrInsertFunction("ufunc_run_partial", b.getVoidTy(), b.getPtrTy(), b.getPtrTy(),
                                          b.getInt64Ty(), b.getPtrTy(), b.getPtrTy()),
               {frame.state(), frame.locals(), frame.count(), frame.stored(), writer.finish()})
      ->setTailCall();
  b.CreateRetVoid();
  return frame.function;
}

}  // namespace ufunc::tool::cpu
