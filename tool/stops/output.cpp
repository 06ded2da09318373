// See output.hpp.
#include "output.hpp"

#include "../sites/site_module.hpp"
#include "calls.hpp"
#include "stops.hpp"

#include <runtime/kernels/parameters.hpp>

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace ufunc::tool {

std::vector<unsigned> string_arguments(const CallBase& call) {
  if (callee_name(&call) == "putchar") return {};
  unsigned index = callee_name(&call) == "__printf_chk" ? 1 : 0;
  std::vector<unsigned> strings{index};
  StringRef format;
  if (!llvm::getConstantStringInfo(call.getArgOperand(index), format)) {
    while (++index < call.arg_size()) {
      if (call.getArgOperand(index)->getType()->isPointerTy()) strings.push_back(index);
    }
    return strings;
  }
  for (std::size_t start = 0; (start = format.find('%')) != StringRef::npos;) {
    const StringRef flags = format.drop_front(start + 1).take_while(
        [](char next) { return StringRef("-+ #0123456789.*hlLjzt'").contains(next); });
    format = format.drop_front(start + 1 + flags.size());
    if (format.empty() || format.consume_front("%")) continue;
    index += 1 + static_cast<unsigned>(flags.count('*'));
    if (format[0] == 's' && index < call.arg_size() && call.getArgOperand(index)->getType()->isPointerTy())
      strings.push_back(index);
  }
  return strings;
}

void hold_back_output(llvm::ArrayRef<Function*> functions, llvm::ArrayRef<Function*> entries,
                      GlobalVariable& links) {
  std::vector<CallBase*> prints;
  bool may_be_repeated = false;
  for (Function* function : functions) {
    for (auto* call : all_of_kind<CallBase>(*function)) {
      if (is_output(*call)) prints.push_back(call);
      may_be_repeated |= callee_name(call) == stop_marker && kind_of_stop(*call) > detail::stop_kind::printed;
    }
  }
  if (prints.empty() || (!may_be_repeated && study_calls(functions).recursive.empty())) return;
  ir_builder b(links.getContext());
  GlobalVariable* has_printed = add_element_variable(*links.getParent(), b.getInt8Ty(), "printed");
  for (CallBase* print : prints) {
    b.SetInsertPoint(print);
    Value* holds_back = b.CreateLoad(
        b.getInt8Ty(), byte_offset(b, &links, offsetof(ufunc_kernels::links, holds_back_output)));
    Instruction* held = nullptr;
    Instruction* printed = nullptr;
    llvm::SplitBlockAndInsertIfThenElse(b.CreateIsNotNull(holds_back), print, &held, &printed);
    b.SetInsertPoint(print);
    llvm::PHINode* result = b.CreatePHI(print->getType(), 2);
    print->replaceAllUsesWith(result);
    print->moveBefore(place_of(printed));
    result->addIncoming(Constant::getNullValue(print->getType()), held->getParent());
    result->addIncoming(print, printed->getParent());
    ir_builder(held).CreateStore(b.getInt8(1), has_printed);
  }
  for (Function* entry : entries) {
    for (auto* exit : all_of_kind<llvm::ReturnInst>(*entry)) {
      b.SetInsertPoint(exit);
      stop_unless(b, b.CreateIsNull(b.CreateLoad(b.getInt8Ty(), has_printed)), detail::stop_kind::printed,
                  "");
    }
  }
}

}  // namespace ufunc::tool
