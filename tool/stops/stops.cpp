// See stops.hpp.
#include "stops.hpp"

#include <runtime/kernels/parameters.hpp>

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include <map>

namespace ufunc::tool {

Value* call_prelude(ir_builder& b, StringRef name, Type* result, llvm::ArrayRef<Value*> arguments,
                    bool is_pure) {
  const auto types = llvm::map_to_vector(arguments, [](Value* argument) { return argument->getType(); });
  Function* callee =
      declare_marker(*b.GetInsertBlock()->getModule(), (prelude_prefix + name).str(), result, types,
                     is_pure ? llvm::MemoryEffects::none() : llvm::MemoryEffects::inaccessibleOrArgMemOnly());
  // What it says of its argument holds only where it is called.
  if (name == "as_global") callee->removeFnAttr(llvm::Attribute::Speculatable);
  return b.CreateCall(callee, arguments, result->isVoidTy() ? "" : name);
}

void stop_here(ir_builder& b, detail::stop_kind kind, StringRef text, noted_address noted) {
  if (noted.address != nullptr) {
    call_prelude(b, address_marker.drop_front(prelude_prefix.size()), b.getVoidTy(),
                 {noted.links != nullptr ? noted.links : Constant::getNullValue(b.getPtrTy()), noted.address,
                  b.getInt1(kind == detail::stop_kind::missed)});
  }
  Function* marker =
      declare_marker(*b.GetInsertBlock()->getModule(), stop_marker, b.getVoidTy(),
                     {b.getInt32Ty(), b.getPtrTy()}, llvm::MemoryEffects::inaccessibleMemOnly());
  marker->setDoesNotReturn();
  llvm::CallInst* call =
      b.CreateCall(marker, {b.getInt32(static_cast<unsigned>(kind)), b.CreateGlobalString(text, "stop")});
  call->setCannotMerge();
  llvm::changeToUnreachable(call->getNextNode());
}

void stop_unless(ir_builder& b, Value* condition, detail::stop_kind kind, StringRef text,
                 noted_address noted) {
  Instruction* const next = &*b.GetInsertPoint();
  const llvm::DebugLoc line = b.getCurrentDebugLocation();
  ir_builder stopping(llvm::SplitBlockAndInsertIfElse(
      condition, next, true, llvm::MDBuilder(b.getContext()).createLikelyBranchWeights()));
  stopping.SetCurrentDebugLocation(line);
  stop_here(stopping, kind, text, noted);
  b.SetInsertPoint(next);
  b.SetCurrentDebugLocation(line);
}

detail::stop_kind kind_of_stop(const CallBase& marker) {
  return static_cast<detail::stop_kind>(cast<llvm::ConstantInt>(marker.getArgOperand(0))->getZExtValue());
}

StringRef text_of_stop(const CallBase& marker) {
  StringRef text;
  llvm::getConstantStringInfo(marker.getArgOperand(1), text);
  return text;
}

std::uint32_t code_of_stop(std::size_t index, detail::stop_kind kind) {
  // The groups are in the order of the kinds, and the first takes all those that are errors.
  const int group = std::max(0, static_cast<int>(kind) - static_cast<int>(detail::stop_kind::bad_index));
  static_assert(static_cast<int>(detail::stop_kind::needs_cpu) -
                    static_cast<int>(detail::stop_kind::bad_index) ==
                ufunc_kernels::needs_cpu);
  return static_cast<std::uint32_t>(index << ufunc_kernels::stop_group_bits | static_cast<unsigned>(group));
}

std::vector<lowered_stop> number_stops(llvm::ArrayRef<Function*> functions, const source_map& sources) {
  std::vector<lowered_stop> stops;
  std::map<std::tuple<detail::stop_kind, StringRef, std::string, unsigned>, std::size_t> known;
  for (Function* function : functions) {
    for (auto* call : all_of_kind<CallBase>(*function)) {
      if (callee_name(call) != stop_marker) continue;
      if (text_of_stop(*call) == unreported_stop) {
        // The printer makes this the status of an element that is skipped.
        call->setArgOperand(0, Constant::getAllOnesValue(call->getArgOperand(0)->getType()));
        call->setArgOperand(1, Constant::getNullValue(call->getArgOperand(1)->getType()));
        continue;
      }
      lowered_stop stop{kind_of_stop(*call), sources.users_location(*call), text_of_stop(*call).str(), {}};
      const auto [entry, is_new] = known.try_emplace(
          {stop.kind, text_of_stop(*call), stop.location.file, stop.location.line}, stops.size());
      if (stop.kind == detail::stop_kind::uninitialised)
        stop.guard = std::exchange(
            stop.text, "it was the first to reach a static, whose initialiser has to run on the host");
      if (is_new) stops.push_back(stop);
      if (code_of_stop(stops.size(), {}) >= ufunc_kernels::bad_index_code)
        throw refusal{call, "a function with over 131,000 lines that can fail cannot run on the GPU",
                      "split it"};
      call->setArgOperand(0, llvm::ConstantInt::get(call->getArgOperand(0)->getType(),
                                                    code_of_stop(entry->second, stop.kind)));
      call->setArgOperand(1, Constant::getNullValue(call->getArgOperand(1)->getType()));
    }
  }
  return stops;
}

}  // namespace ufunc::tool
