// See calls.hpp.
#include "calls.hpp"

#include "../extract_site.hpp"
#include "../ir/math_functions.hpp"
#include "failures.hpp"

#include <fmt/format.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>
#include <llvm/Transforms/Utils/Local.h>

namespace ufunc::tool {
namespace {

bool contains_any(StringRef text, std::initializer_list<StringRef> parts) {
  return llvm::any_of(parts, [&](StringRef part) { return text.contains(part); });
}

// Without its parameters and template arguments.
std::string short_name(StringRef symbol) {
  llvm::ItaniumPartialDemangler parts;
  const std::string text = symbol.str();
  if (parts.partialDemangle(text.c_str()) || !parts.isFunction()) return text;
  const std::unique_ptr<char, decltype(&std::free)> name(parts.getFunctionName(nullptr, nullptr), &std::free);
  std::string result;
  int depth = 0;
  for (const char* next = name.get(); *next != '\0'; ++next) {
    const bool is_operator = StringRef(result).rtrim("<>=-").ends_with("operator");
    if (*next == '<' && !is_operator) ++depth;
    if (depth == 0) result += *next;
    if (*next == '>' && depth > 0) --depth;
  }
  return result;
}

refusal refuse_callee(const CallBase& call, StringRef symbol) {
  const std::string name = short_name(symbol);
  if (symbol == try_marker) {
    return {&call, "try and catch cannot run on the GPU",
            "test for the condition instead, or let the exception reach the caller"};
  }
  if (is_ufunc_call(symbol))
    return {&call, "a ufunc call cannot be made inside a kernel",
            "call the scalar function, or fuse the two with lazy"};
  if (contains_any(name, {"operator new", "operator delete", "basic_string::"}) ||
      llvm::is_contained({"malloc", "calloc", "realloc", "free", "aligned_alloc", "posix_memalign"},
                         symbol)) {
    return {&call, fmt::format("heap allocation ('{}') cannot run on the GPU", name),
            "use a std::array of a fixed size, or build the data outside the function and capture it"};
  }
  if (contains_any(name, {"stream", "std::ios_base", "std::basic_ios", "std::ctype", "std::endl"}) ||
      llvm::is_contained({"fprintf", "fwrite", "fputs", "fputc", "fflush", "fopen", "fread", "fgets",
                          "getchar", "read", "write"},
                         symbol)) {
    return {&call, fmt::format("input or output ('{}') cannot run on the GPU", name),
            "use printf for debugging, or return the value"};
  }
  if (llvm::is_contained({"rand", "random", "drand48"}, symbol) || name.starts_with("std::random_device")) {
    return {&call, fmt::format("'{}' has state on the host, so it cannot run on the GPU", name),
            "make a ufunc::philox(seed, element) inside the function"};
  }
  return {&call, fmt::format("'{}' has no definition in this file, so it cannot run on the GPU", name),
          "define it in a header, as an inline function"};
}

bool is_on_gpu(const CallBase& call, const Function& callee) {
  const StringRef name = callee.getName();
  return !callee.isDeclaration() || callee.isIntrinsic() || name == failure_marker ||
         (call.getCalledFunction() != nullptr && math_function_of(call) != nullptr) ||
         llvm::is_contained({"printf", "__printf_chk", "puts", "putchar"}, name);
}

void check_instruction(pointer_flow& flow, Instruction& instruction) {
  for (const Value* operand : instruction.operands()) {
    const auto* variable = dyn_cast<GlobalVariable>(operand);
    if (variable == nullptr || !variable->isThreadLocal()) continue;
    throw refusal{
        &instruction,
        fmt::format("the thread_local '{}' cannot be used on the GPU", llvm::demangle(variable->getName())),
        "capture its value"};
  }
  if (isa<llvm::AtomicRMWInst>(instruction) || isa<llvm::AtomicCmpXchgInst>(instruction)) {
    throw refusal{&instruction, "an atomic write to a capture or a global cannot run on the GPU",
                  "return the value; for a total use reduce, and for a histogram `at`"};
  }
  auto* call = dyn_cast<CallBase>(&instruction);
  if (call == nullptr) return;
  if (call->isInlineAsm())
    throw refusal{call, "inline assembly cannot run on the GPU", "write it in plain C++"};
  if (const auto* direct = dyn_cast<Function>(call->getCalledOperand());
      direct != nullptr && call->getCalledFunction() == nullptr) {
    throw refusal{call,
                  fmt::format("'{}' is called with another type than it has", short_name(direct->getName())),
                  "remove the cast"};
  }
  for (const Function* callee : flow.callees_of(*call)) {
    if (!is_on_gpu(*call, *callee)) throw refuse_callee(*call, callee->getName());
    if (!callee->isDeclaration() && callee->isVarArg()) {
      throw refusal{call,
                    fmt::format("'{}' takes C's variable arguments, so it cannot run on the GPU",
                                short_name(callee->getName())),
                    "make it a variadic template"};
    }
  }
}

void copy_by_value_arguments(CallBase& call) {
  const llvm::DataLayout& layout = call.getModule()->getDataLayout();
  for (unsigned index = 0; index < call.arg_size(); ++index) {
    if (!call.isByValArgument(index)) continue;
    Type* type = call.getParamByValType(index);
    const llvm::Align alignment = call.getParamAlign(index).valueOrOne();
    llvm::AllocaInst* copy = make_local(*call.getFunction(), type, alignment.value());
    ir_builder(&call).CreateMemCpy(copy, alignment, call.getArgOperand(index), llvm::Align(1),
                                   layout.getTypeAllocSize(type));
    call.setArgOperand(index, copy);
  }
}

bool reaches(const Function& from, const std::function<bool(const CallBase&)>& is_goal,
             llvm::SmallPtrSetImpl<const Function*>& seen) {
  if (!seen.insert(&from).second) return false;
  return llvm::any_of(llvm::instructions(from), [&](const Instruction& instruction) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    return call != nullptr && (is_goal(*call) || reaches(*call->getCalledFunction(), is_goal, seen));
  });
}

bool reaches(const Function& from, const std::function<bool(const CallBase&)>& is_goal) {
  llvm::SmallPtrSet<const Function*, 16> seen;
  return reaches(from, is_goal, seen);
}

}  // namespace

void spell_out_operands(Module& module) {
  for (auto* call : all_of_kind<CallBase>(module)) copy_by_value_arguments(*call);
  std::vector<Constant*> symbols;
  for (llvm::GlobalValue& symbol : module.global_values()) symbols.push_back(&symbol);
  llvm::convertUsersOfConstantsToInstructions(symbols);
}

void check_callees(pointer_flow& flow) {
  for (Function* function : flow.functions()) {
    for (Instruction& instruction : llvm::instructions(*function)) check_instruction(flow, instruction);
  }
}

void resolve_indirect_calls(pointer_flow& flow) {
  for (Function* function : flow.functions()) {
    for (auto* call : all_of_kind<CallBase>(*function)) {
      if (call->getCalledFunction() != nullptr) continue;
      for (Function* callee : flow.callees_of(*call)) llvm::promoteCallWithIfThenElse(*call, callee);
      llvm::changeToUnreachable(call);
    }
  }
}

void fuse_multiply_adds(Function& function) {
  for (auto* sum : all_of_kind<llvm::BinaryOperator>(function)) {
    const bool subtracts = sum->getOpcode() == Instruction::FSub;
    if ((!subtracts && sum->getOpcode() != Instruction::FAdd) || !sum->hasAllowContract()) continue;
    for (unsigned side = 0; side < 2; ++side) {
      auto* product = dyn_cast<Instruction>(sum->getOperand(side));
      if (product == nullptr || product->getOpcode() != Instruction::FMul || !product->hasAllowContract())
        continue;
      ir_builder b(sum);
      Value* factor = product->getOperand(0);
      Value* addend = sum->getOperand(1 - side);
      if (subtracts) (side == 0 ? addend : factor) = b.CreateFNeg(side == 0 ? addend : factor);
      sum->replaceAllUsesWith(b.CreateIntrinsic(llvm::Intrinsic::fma, sum->getType(),
                                                {factor, product->getOperand(1), addend}, nullptr, "fused"));
      break;
    }
  }
  const std::vector<llvm::BinaryOperator*> operations = all_of_kind<llvm::BinaryOperator>(function);
  for (Instruction* instruction : llvm::reverse(operations)) {
    if (instruction->use_empty()) instruction->eraseFromParent();
  }
}

call_facts study_calls(llvm::ArrayRef<Function*> functions) {
  call_facts facts;
  for (const Function* function : functions) {
    if (reaches(*function, [&](const CallBase& call) { return call.getCalledFunction() == function; }))
      facts.recursive.insert(function);
  }
  const auto fails = [&](const CallBase& call) {
    return callee_name(&call) == failure_marker || facts.recursive.contains(call.getCalledFunction());
  };
  for (const Function* function : functions) {
    if (reaches(*function, fails)) facts.can_fail.insert(function);
  }
  return facts;
}

}  // namespace ufunc::tool
