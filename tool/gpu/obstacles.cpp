// See obstacles.hpp.
#include "obstacles.hpp"

#include "../ir/math_functions.hpp"
#include "../ir/passes.hpp"
#include "calls.hpp"
#include "indirect_calls.hpp"
#include "output.hpp"
#include "print/print_function.hpp"
#include "reads/plan_accesses.hpp"
#include "stops.hpp"

#include <fmt/format.h>
#include <llvm/Demangle/Demangle.h>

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
  const bool is_marker = callee.getName().starts_with("ufunc.") && callee.getName() != try_marker;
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
        fmt::format("the thread_local '{}' cannot be used on the GPU", llvm::demangle(variable->getName())),
        "capture its value"};
  }
  if (isa<llvm::AtomicRMWInst>(instruction) || isa<llvm::AtomicCmpXchgInst>(instruction)) {
    return refusal{&instruction, "an atomic write to a capture or a global cannot run on the GPU",
                   "return the value; for a total use reduce, and for a histogram `at`"};
  }
  const auto* call = dyn_cast<CallBase>(&instruction);
  return call != nullptr ? obstacle_in_call(*call) : std::nullopt;
}

refusal refuse_write(const Instruction& at, region_table& regions, int index) {
  int root = index;
  while (regions[root].parent != no_region) root = regions[root].parent;
  const std::string& name = regions[index].name;
  const bool is_nameless =
      regions[root].what != region::kind::capture && regions[root].what != region::kind::constant;
  return {&at,
          is_nameless ? "a write through a pointer to the host's memory cannot run on the GPU"
                      : fmt::format("a write to the {} {} cannot run on the GPU",
                                    root == region_table::state ? "capture" : "global",
                                    name.empty() ? "of the function" : "'" + name + "'"),
          "return the value, or take a T& parameter; for a total use reduce, and for a histogram `at`"};
}

bool stop_at_first_obstacle(BasicBlock& block) {
  for (Instruction& instruction : block) {
    std::optional<refusal> found = obstacle_at(instruction);
    if (!found) found = print::why_unprintable(instruction);
    if (!found) continue;
    ir_builder b(isa<llvm::PHINode>(instruction) ? block.getFirstNonPHI() : &instruction);
    stop_here(b, detail::stop_kind::needs_cpu, found->message);
    return true;
  }
  return false;
}

}  // namespace

void refuse_obstacles(pointer_flow& flow) {
  // The printer finds these itself, but once there are guesses it cannot tell whose they are.
  const bool tries_printing = has_indirect_calls(flow);
  for (Function* function : flow.functions()) {
    for (Instruction& instruction : llvm::instructions(*function)) {
      std::optional<refusal> found = obstacle_at(instruction);
      if (!found && tries_printing) found = print::why_unprintable(instruction);
      if (found) throw refusal(*found);
    }
  }
  if (const auto write = find_host_write(flow))
    throw refuse_write(*write->first, flow.regions(), write->second);
}

void stop_at_obstacles(Module& module, llvm::ArrayRef<Function*> entries) {
  bool has_any = false;
  for (Function& function : module) {
    for (BasicBlock& block : function) has_any |= stop_at_first_obstacle(block);
  }
  if (has_any)
    run_passes(module, "function(simplifycfg),cgscc(function-attrs,function(simplifycfg,adce)),globaldce");
  for (Function* entry : entries) {
    if (!returning_blocks(*entry).empty()) continue;
    for (Function* function : functions_called(entry)) {
      for (auto* call : all_of_kind<CallBase>(*function)) {
        if (callee_name(call) != stop_marker || kind_of_stop(*call) != detail::stop_kind::needs_cpu) continue;
        throw refusal{call, "no function that this call through a pointer may reach can run on the GPU",
                      "take the callee's address, or make an object of its class, in this file, and define "
                      "it in a header"};
      }
    }
  }
}

}  // namespace ufunc::tool
