// See scratch_space.hpp. The heap itself is in print/scratch_space.cuh.
#include "scratch_space.hpp"

#include "../ir/allocation.hpp"
#include "../sites/site_module.hpp"
#include "../stops/calls.hpp"
#include "../stops/stops.hpp"

#include <fmt/format.h>

namespace ufunc::tool {
namespace {

// The driver sets this much aside for every thread that the GPU can hold: about 4 GiB on an H100.
constexpr std::uint32_t scratch_bytes = 16 << 10;

// What scratch_space.cuh calls the heap's state.
GlobalVariable* heap_of(Module& module) {
  GlobalVariable* known = module.getNamedGlobal((element_variable_prefix + "heap").str());
  return known != nullptr
             ? known
             : add_element_variable(module, llvm::ArrayType::get(Type::getInt64Ty(module.getContext()), 3),
                                    "heap");
}

Value* call_heap(ir_builder& b, StringRef name, Type* result, std::vector<Value*> arguments) {
  arguments.insert(arguments.begin(), heap_of(*b.GetInsertBlock()->getModule()));
  return call_prelude(b, ("scratch_" + name).str(), result, arguments);
}

void replace_by_scratch(Instruction& old, Value* bytes, Value* alignment, bool is_on_stack) {
  ir_builder b(&old);
  Value* found = call_heap(b, "allocate", b.getPtrTy(), {bytes, alignment, b.getInt1(is_on_stack)});
  stop_unless(b, b.CreateIsNotNull(found), detail::stop_kind::needs_cpu,
              fmt::format("it needed more than the {} KiB of scratch space that an element has on the GPU",
                          scratch_bytes >> 10));
  replace_and_erase(&old, found);
}

void lower_heap_call(CallBase& call) {
  ir_builder b(&call);
  if (is_allocation(call)) {
    const bool is_aligned = callee_name(&call).contains("align_val_t");
    replace_by_scratch(call, call.getArgOperand(0), is_aligned ? call.getArgOperand(1) : b.getInt64(16),
                       false);
  } else if (is_release(call)) {
    stop_unless(b, call_heap(b, "release", b.getInt1Ty(), {call.getArgOperand(0)}),
                detail::stop_kind::needs_cpu, "it freed memory that the host had allocated");
    call.eraseFromParent();
  } else if (callee_name(&call) == "malloc_usable_size") {
    replace_and_erase(&call, call_heap(b, "size_of", b.getInt64Ty(), {call.getArgOperand(0)}));
  } else if (call.getIntrinsicID() == llvm::Intrinsic::stacksave) {
    replace_and_erase(&call, call_heap(b, "stack_position", b.getPtrTy(), {}));
  } else if (call.getIntrinsicID() == llvm::Intrinsic::stackrestore) {
    call_heap(b, "restore_stack", b.getVoidTy(), {call.getArgOperand(0)});
    call.eraseFromParent();
  }
}

void lower_variable_arrays(Function& function) {
  std::vector<llvm::AllocaInst*> arrays = all_of_kind<llvm::AllocaInst>(function);
  std::erase_if(arrays, [](const llvm::AllocaInst* local) { return local->isStaticAlloca(); });
  if (arrays.empty()) return;
  // The checks split blocks, and a local of fixed size has to stay in the first.
  for (auto* local : all_of_kind<llvm::AllocaInst>(function)) {
    if (local->isStaticAlloca() && local != &function.front().front())
      local->moveBefore(place_of(&function.front().front()));
  }
  ir_builder b(&function.getEntryBlock(), function.getEntryBlock().begin());
  Value* const position = call_heap(b, "stack_position", b.getPtrTy(), {});
  for (auto* exit : all_of_kind<llvm::ReturnInst>(function)) {
    b.SetInsertPoint(exit);
    call_heap(b, "restore_stack", b.getVoidTy(), {position});
  }
  for (llvm::AllocaInst* array : arrays) {
    b.SetInsertPoint(array);
    Value* item_bytes =
        b.getInt64(function.getParent()->getDataLayout().getTypeAllocSize(array->getAllocatedType()));
    replace_by_scratch(*array, b.CreateMul(b.CreateZExt(array->getArraySize(), b.getInt64Ty()), item_bytes),
                       b.getInt64(array->getAlign().value()), true);
  }
}

}  // namespace

void allocate_from_scratch_space(Module& module) {
  for (Function& function : module) lower_variable_arrays(function);
  for (auto* call : all_of_kind<CallBase>(module)) lower_heap_call(*call);
}

bool set_scratch_space_aside(llvm::ArrayRef<Function*> entries) {
  bool has_any = false;
  for (Function* entry : entries) {
    const auto allocates = [](Function* function) {
      return llvm::any_of(llvm::instructions(*function),
                          [](const Instruction& next) { return callee_name(&next) == allocation_marker; });
    };
    if (llvm::none_of(functions_called(entry), allocates)) continue;
    has_any = true;
    llvm::AllocaInst* space =
        make_local(*entry, llvm::ArrayType::get(Type::getInt8Ty(entry->getContext()), scratch_bytes), 16);
    space->setName("scratch");
    ir_builder b(space->getNextNode());
    call_heap(b, "start", b.getVoidTy(), {space, b.getInt32(scratch_bytes)});
    for (auto* exit : all_of_kind<llvm::ReturnInst>(*entry)) {
      b.SetInsertPoint(exit);
      stop_unless(b, call_heap(b, "is_empty", b.getInt1Ty(), {}), detail::stop_kind::needs_cpu,
                  "it did not free all the memory that it had allocated");
    }
  }
  return has_any;
}

}  // namespace ufunc::tool
