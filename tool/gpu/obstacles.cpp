// See obstacles.hpp.
#include "obstacles.hpp"

#include "../ir/math_functions.hpp"
#include "../ir/symbol_names.hpp"
#include "../ir/system_symbols.hpp"
#include "../stops/output.hpp"
#include "host_state.hpp"
#include "print/print_function.hpp"
#include "reads/plan_accesses.hpp"

#include <fmt/format.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Support/Regex.h>

namespace ufunc::tool {
namespace {

// The driver sets a kernel's locals aside for every thread that the GPU can hold, so a larger array is left
// to the CPU if elements can do without it. No thread can have more than the second size.
constexpr std::uint64_t large_local_bytes = 32 << 10;
constexpr std::uint64_t largest_local_bytes = 500 << 10;

// For one of the system's symbols.
bool is_input_or_output(StringRef symbol) {
  static const llvm::Regex names(
      "^_ZNK?S[iod]|^_Z.*(basic_.*stream|basic_ios|ios_base|basic_.*buf|__ostream_insert|St5ctype|St4endl)|"
      "^(__|__isoc[0-9]+_)?(v?[fd]?printf|v?f?scanf|f?putc|f?getc|fputs|fgets|getchar|perror|fflush|"
      "f?(open|close|read|write)(64)?)(_chk|_unlocked)?$");
  return names.match(symbol);
}

refusal refuse_callee(const CallBase& call, StringRef symbol) {
  const std::string name = short_name(symbol);
  if (is_ufunc_call(symbol)) {
    return {&call, "a ufunc call cannot be made inside a kernel",
            "call the scalar function, or fuse the two with lazy"};
  }
  if (symbol == variable_arguments_marker)
    return {&call, "C's variable arguments cannot be read on the GPU",
            "make the function a variadic template"};
  if (!is_system_symbol(symbol)) {
    return {&call,
            fmt::format(
                "'{}' has no definition in this file and is not exported, so it cannot run on the GPU", name),
            "build the file that defines it with 'ufuncc --export', or with ufunc_compile(target EXPORT) in "
            "CMake, and link through ufuncc; or define it in a header",
            true};
  }
  if (is_input_or_output(symbol)) {
    return {&call, fmt::format("input or output ('{}') cannot run on the GPU", name),
            "use printf for debugging, or return the value"};
  }
  if (symbol == "__errno_location")
    return {&call, "errno cannot be used on the GPU", "test the result, or return a status"};
  if (llvm::is_contained({"rand", "random", "drand48"}, symbol) || name.starts_with("std::random_device")) {
    return {&call, fmt::format("'{}' has state on the host, so it cannot run on the GPU", name),
            "make a ufunc::philox(seed, element) inside the function"};
  }
  // A library may have its own function of this name.
  return {&call, fmt::format("'{}' is in the host's system libraries, so it cannot run on the GPU", name),
          "call it outside the function, and capture what it gives", call.getType()->isDoubleTy()};
}

bool is_on_gpu(const CallBase& call, const Function& callee) {
  const bool is_marker = callee.getName().starts_with("ufunc.");
  return !callee.isDeclaration() || callee.isIntrinsic() || is_marker || math_function_of(call) != nullptr ||
         is_output(call);
}

std::optional<refusal> obstacle_in_call(const CallBase& call) {
  if (call.isInlineAsm())
    return refusal{&call, "inline assembly cannot run on the GPU", "write it in plain C++"};
  const auto* callee = dyn_cast<Function>(call.getCalledOperand());
  if (callee == nullptr) {
    return call.isIndirectCall()
               ? std::nullopt
               : std::optional(
                     refusal{&call, "a call to a fixed address cannot run on the GPU", "call a function"});
  }
  if (call.getCalledFunction() == nullptr) {
    return refusal{&call,
                   fmt::format("'{}' is called with another type than it has", short_name(callee->getName())),
                   "remove the cast"};
  }
  if (!is_on_gpu(call, *callee)) return refuse_callee(call, callee->getName());
  if (callee->isDeclaration() || !callee->isVarArg()) return std::nullopt;
  return refusal{&call,
                 fmt::format("'{}' takes C's variable arguments, so it cannot run on the GPU",
                             short_name(callee->getName())),
                 "make it a variadic template"};
}

std::optional<refusal> obstacle_at(const Instruction& instruction) {
  for (const Value* operand : instruction.operands()) {
    const auto* variable = dyn_cast<GlobalVariable>(operand);
    if (variable == nullptr || !variable->isThreadLocal() || is_element_variable(*variable)) continue;
    return refusal{
        &instruction,
        fmt::format("the thread_local '{}' cannot be used on the GPU", short_name(variable->getName())),
        "capture its value"};
  }
  const auto* call = dyn_cast<CallBase>(&instruction);
  return call != nullptr ? obstacle_in_call(*call) : std::nullopt;
}

// Trying to print every instruction would take as long as printing them.
bool is_plainly_printable(const Instruction& instruction) {
  const auto is_plain = [](const Value* value) {
    const Type* type = value->getType();
    return type->isFloatTy() || type->isDoubleTy() || type->isPointerTy() || type->isVoidTy() ||
           type->isLabelTy() || (type->isIntegerTy() && type->getIntegerBitWidth() <= 64);
  };
  return !isa<CallBase, llvm::IndirectBrInst, llvm::VAArgInst>(instruction) && !instruction.isAtomic() &&
         is_plain(&instruction) && llvm::all_of(instruction.operands(), is_plain);
}

std::optional<refusal> use_of_large_local(const Instruction& instruction, llvm::ArrayRef<Function*> entries) {
  for (const Value* operand : instruction.operands()) {
    const auto* local = dyn_cast<llvm::AllocaInst>(operand);
    if (local == nullptr || !local->isStaticAlloca() || is_annotation(instruction)) continue;
    const std::uint64_t bytes = *local->getAllocationSize(local->getModule()->getDataLayout());
    const auto is_needed = [&](const llvm::User* user) {
      return is_unavoidable(*cast<Instruction>(user), entries);
    };
    if (bytes <= large_local_bytes ||
        (bytes <= largest_local_bytes && llvm::any_of(local->users(), is_needed)))
      continue;
    return refusal{&instruction, fmt::format("a local of {} bytes is too large for a GPU's thread", bytes),
                   "make it smaller, or keep it in an operand that the function takes as a std::span"};
  }
  return std::nullopt;
}

found_obstacle write_to_host(Instruction& at, region_table& regions, int index) {
  const int root = regions.root_of(index);
  const std::string& name = regions[index].name;
  if (regions.facts().is_loop() && !regions[index].is_table() && !regions[index].is_object()) {
    return {&at,
            {&at,
             fmt::format("for_each cannot tell which memory this writes, because it follows a pointer{}",
                         name.empty() ? "" : " from '" + name + "'"),
             "capture the memory as a std::span, a std::vector or a ufunc::view, or capture a reference to "
             "the object that holds one; in place of a std::vector<bool> or nested vectors, use one flat "
             "vector of bytes or numbers"},
            true};
  }
  const bool is_nameless =
      regions[root].what != region::kind::capture && regions[root].what != region::kind::constant;
  return {&at,
          {&at,
           is_nameless ? "a write through a pointer to the host's memory cannot run on the GPU"
                       : fmt::format("a write to the {} {} cannot run on the GPU",
                                     root == region_table::state ? "capture" : "global",
                                     name.empty() ? "of the function" : "'" + name + "'"),
           "return the value, or take a T& parameter; for a total use reduce, for a histogram `at`, and to "
           "fill tables for_each"},
          root == region_table::state};
}

bool is_on_every_way_out(const BasicBlock& block) {
  llvm::df_iterator_default_set<const BasicBlock*> seen;
  seen.insert(&block);
  const block_set returning = returning_blocks(const_cast<Function&>(*block.getParent()));
  return returning.contains(&block) &&
         llvm::none_of(llvm::depth_first_ext(block.getParent(), seen),
                       [](const BasicBlock* next) { return isa<llvm::ReturnInst>(next->getTerminator()); });
}

bool is_unavoidable(const Instruction& instruction, llvm::ArrayRef<Function*> entries,
                    llvm::SmallPtrSetImpl<const Function*>& seen) {
  const Function* function = instruction.getFunction();
  if (!is_on_every_way_out(*instruction.getParent()) || !seen.insert(function).second) return false;
  return llvm::is_contained(entries, function) ||
         llvm::any_of(function->users(), [&](const llvm::User* user) {
           const auto* call = dyn_cast<CallBase>(user);
           return call != nullptr && call->getCalledFunction() == function &&
                  is_unavoidable(*call, entries, seen);
         });
}

}  // namespace

bool is_unavoidable(const Instruction& instruction, llvm::ArrayRef<Function*> entries) {
  llvm::SmallPtrSet<const Function*, 8> seen;
  return is_unavoidable(instruction, entries, seen);
}

std::vector<found_obstacle> find_obstacles(pointer_flow& flow, llvm::ArrayRef<Function*> entries) {
  std::vector<found_obstacle> found;
  for (Function* function : flow.functions()) {
    for (BasicBlock* block : llvm::ReversePostOrderTraversal<Function*>(function)) {
      for (Instruction& instruction : *block) {
        std::optional<refusal> words = obstacle_at(instruction);
        if (!words && !is_plainly_printable(instruction)) words = print::why_unprintable(instruction);
        if (!words) words = use_of_large_local(instruction, entries);
        if (words) {
          found.push_back({&instruction, *words});
        } else if (const int written = host_region_written(flow, instruction); written != no_region) {
          found.push_back(write_to_host(instruction, flow.regions(), written));
        }
      }
    }
  }
  return found;
}

}  // namespace ufunc::tool
