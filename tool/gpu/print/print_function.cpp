// Each block is a scope after a label. Values that leave their block are declared at the top.
#include "print_function.hpp"

#include "../../sites/site_module.hpp"
#include "../../stops/output.hpp"
#include "../../stops/stops.hpp"
#include "expressions.hpp"

#include <fmt/format.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Path.h>
#include <runtime/kernels/parameters.hpp>

namespace ufunc::tool::print {
namespace {

// A skeleton calls a body in several places; beyond this size, the copies cost more build time than they
// gain.
constexpr unsigned most_inlined_instructions = 600;

refusal refuse_construct(const Instruction* at, const unknown_construct& unknown) {
  return {at, unknown.what + " cannot be used on the GPU", "write this part in plain C++"};
}

void check_form(const Instruction& instruction) {
  if (isa<llvm::IndirectBrInst>(instruction)) throw unknown_construct{"a computed goto"};
}

// ptxas reads no escapes in a file's name, and NVRTC would write some for all but plain ASCII.
std::string line_directive(const llvm::DILocation& line) {
  llvm::SmallString<128> path;
  // Exported code that was built without -g has no folder.
  if (line.getScope()->getSubprogram()->getUnit()->getEmissionKind() != llvm::DICompileUnit::NoDebug &&
      llvm::sys::path::is_relative(line.getFilename()))
    path = line.getDirectory();
  llvm::sys::path::append(path, line.getFilename());
  llvm::sys::path::remove_dots(path);
  for (char& next : path) next = llvm::isPrint(next) && next != '"' && next != '\\' ? next : '_';
  return fmt::format("#line {} \"{}\"\n", line.getLine(), path.c_str());
}

class function_printer {
 public:
  function_printer(Function& function, bool is_entry, const symbol_names& symbols)
      : function_(function),
        layout_(function.getParent()->getDataLayout()),
        is_entry_(is_entry),
        symbols_(symbols),
        site_(symbols.site()),
        pool_(symbols.pool()) {}

  printed_function print() {
    const llvm::ReversePostOrderTraversal<Function*> order(&function_);
    const Instruction* current = &function_.getEntryBlock().front();
    try {
      const std::string signature = print_signature();
      for (BasicBlock* block : order) {
        labels_[block] = pool_.take(block->getName(), "block");
        for (Instruction& instruction : *block) declare(*(current = &instruction));
      }
      for (BasicBlock* block : order) {
        body_ += block->isEntryBlock() ? "  {\n" : fmt::format("{} : {{\n", labels_[block]);
        for (Instruction& instruction : *block) print(*(current = &instruction));
        body_ += block->isEntryBlock() ? "  }\n" : "}\n";
      }
      return {is_entry_ ? "" : result_struct() + signature + ";\n",
              fmt::format("{} {{\n{}{}{}{}}}\n", signature, prologue(), top_, body_,
                          directive_.empty() ? "" : "#line 1 \"ufunc_kernels\"\n")};
    } catch (const unknown_construct& unknown) {
      throw refuse_construct(current, unknown);
    }
  }

 private:
  std::string result_type(const Function& function) const {
    const std::vector<scalar_part> parts = scalars_of(function.getReturnType(), layout_);
    if (parts.size() > 1) return symbols_.name_of(function) + "_result";
    return parts.empty() ? "void" : type_name(parts[0].type);
  }

  std::string result_struct() const {
    const std::vector<scalar_part> parts = scalars_of(function_.getReturnType(), layout_);
    std::string members;
    for (const auto [k, part] : llvm::enumerate(parts))
      members += fmt::format(" {} part{};", type_name(part.type), k);
    return parts.size() > 1 ? fmt::format("struct {} {{{} }};\n", result_type(function_), members) : "";
  }

  const scalar_texts& name(const Value& value, StringRef otherwise) {
    scalar_texts& names = names_[&value];
    for (std::size_t count = scalars_of(value.getType(), layout_).size(); names.size() < count;) {
      names.push_back(pool_.take(value.getName(), otherwise));
    }
    return names;
  }

  std::string print_signature() {
    std::vector<std::string> parameters{is_entry_ ? "const u8* state" : "context& thread"};
    if (is_entry_) names_[function_.getArg(0)] = {"thread.state"};
    for (const llvm::Argument& parameter : llvm::drop_begin(function_.args(), is_entry_ ? 1 : 0)) {
      if (is_entry_) names_[&parameter] = {fmt::format("local{}", parameter.getArgNo() - 1)};
      for (const auto [part, text] :
           llvm::zip(scalars_of(parameter.getType(), layout_), name(parameter, "parameter"))) {
        parameters.push_back(type_name(part.type) + " " + text);
      }
    }
    if (is_entry_) parameters.emplace_back("bool is_general = true");
    const bool is_inlined =
        is_entry_ && !site_.has_scratch_space && function_.getInstructionCount() <= most_inlined_instructions;
    return fmt::format("static __device__ {} {} {}({})", is_inlined ? "__forceinline__" : "__noinline__",
                       is_entry_ ? "int" : result_type(function_), symbols_.name_of(function_),
                       fmt::join(parameters, ", "));
  }

  std::string leave() const {
    if (is_entry_) return "return thread.status;";
    return function_.getReturnType()->isVoidTy() ? "return;" : "return {};";
  }

  std::string prologue() const {
    if (is_entry_) {
      std::string text = "  [[maybe_unused]] context thread{pointer(state), is_general};\n";
      if (!site_.calls.recursive.empty()) text += "  thread.stack_top = stack_position();\n";
      if (symbols_.own_bytes() != 0)
        text += fmt::format("  alignas(8) u8 own[{}] = {{}};\n  thread.own = own;\n", symbols_.own_bytes());
      return text;
    }
    if (!site_.calls.recursive.contains(&function_)) return {};
    return fmt::format(
        "  if (thread.stack_top - stack_position() > {}) {{\n    thread.status = {};\n    {}\n  }}\n",
        site_.recursion_bytes, ufunc_kernels::first_stop + site_.too_deep, leave());
  }

  static bool is_declared_at_top(const Instruction& instruction) {
    return isa<llvm::PHINode>(instruction) || instruction.isUsedOutsideOfBlock(instruction.getParent());
  }

  void declare(const Instruction& instruction) {
    if (is_annotation(instruction)) return;
    check_form(instruction);
    const scalar_texts& names = name(instruction, "value");
    if (const auto* local = dyn_cast<llvm::AllocaInst>(&instruction)) {
      top_ += fmt::format("  alignas({}) u8 {}[{}];\n", local->getAlign().value(), names[0],
                          std::max<std::uint64_t>(1, *local->getAllocationSize(layout_)));
    } else if (is_declared_at_top(instruction)) {
      for (const auto [part, text] : llvm::zip(scalars_of(instruction.getType(), layout_), names)) {
        top_ += fmt::format("  {} {};\n", type_name(part.type), text);
      }
    }
  }

  scalar_texts operand(Value* value) const {
    if (auto* fixed = dyn_cast<Constant>(value)) return symbols_.constant(*fixed);
    return names_.lookup(value);
  }

  template <class Range>
  std::vector<scalar_texts> operands(const Range& uses) const {
    std::vector<scalar_texts> all;
    for (Value* value : uses) all.push_back(operand(value));
    return all;
  }

  void statement(const std::string& text) { body_ += directive_ + "    " + text + "\n"; }

  void define(const Instruction& instruction, const scalar_texts& expressions) {
    if (instruction.getType()->isVoidTy()) return statement(expressions[0] + ";");
    for (const auto [part, text, expression] :
         llvm::zip(scalars_of(instruction.getType(), layout_), names_[&instruction], expressions)) {
      statement(fmt::format("{}{} = {};",
                            is_declared_at_top(instruction) ? "" : "const " + type_name(part.type) + " ",
                            text, expression));
    }
  }

  void note_line(const Instruction& instruction) {
    if (site_.keeps_lines) {
      if (const llvm::DILocation* line = users_frame(instruction, site_.facts))
        directive_ = line_directive(*line);
      return;
    }
    const llvm::DILocation* line = instruction.getDebugLoc();
    if (line == nullptr || line->getLine() == 0 || line->getFilename().contains("include/ufunc/")) return;
    std::string place = as_comment(
        fmt::format("{}:{}", llvm::sys::path::filename(line->getFilename()).str(), line->getLine()));
    if (place != last_place_) statement(last_place_ = std::move(place));
  }

  // All of a block's phis take their values at once.
  std::string jump(const BasicBlock& from, const BasicBlock& to) const {
    std::string saved;
    std::string assigned;
    for (const llvm::PHINode& phi : to.phis()) {
      Value* incoming = phi.getIncomingValueForBlock(&from);
      const bool may_be_overwritten =
          isa<llvm::PHINode>(incoming) && cast<llvm::PHINode>(incoming)->getParent() == &to;
      for (const auto [target, source] : llvm::zip(names_.lookup(&phi), operand(incoming))) {
        if (may_be_overwritten) saved += fmt::format("const auto {}_next = {}; ", target, source);
        assigned += fmt::format("{} = {}; ", target, may_be_overwritten ? target + "_next" : source);
      }
    }
    const std::string go = "goto " + labels_.lookup(&to) + ";";
    return assigned.empty() ? go : fmt::format("{{ {}{}{} }}", saved, assigned, go);
  }

  void print_return(const llvm::ReturnInst& exit) {
    const scalar_texts values =
        exit.getReturnValue() != nullptr ? operand(exit.getReturnValue()) : scalar_texts{};
    if (is_entry_)
      return statement(values[0] == "true" ? "return 0;" : fmt::format("return {} ? 0 : 1;", values[0]));
    if (values.size() <= 1) return statement(values.empty() ? "return;" : "return " + values[0] + ";");
    scalar_texts typed;
    for (const auto [part, value] : llvm::zip(scalars_of(function_.getReturnType(), layout_), values)) {
      typed.push_back(fmt::format("{}({})", type_name(part.type), value));
    }
    statement(fmt::format("return {{{}}};", fmt::join(typed, ", ")));
  }

  void print_terminator(const Instruction& end) {
    const BasicBlock& from = *end.getParent();
    if (const auto* exit = dyn_cast<llvm::ReturnInst>(&end)) return print_return(*exit);
    if (isa<llvm::UnreachableInst>(end)) return statement(leave());
    if (const auto* branch = dyn_cast<llvm::BranchInst>(&end)) {
      if (branch->isConditional())
        statement(fmt::format("if ({}) {}", operand(branch->getCondition())[0],
                              jump(from, *branch->getSuccessor(0))));
      return statement(jump(from, *branch->getSuccessor(branch->isConditional() ? 1 : 0)));
    }
    const auto* choice = dyn_cast<llvm::SwitchInst>(&end);
    if (choice == nullptr) throw unknown_construct{fmt::format("the instruction '{}'", end.getOpcodeName())};
    for (const auto& next : choice->cases()) {
      statement(fmt::format("if ({} == {}) {}", operand(choice->getCondition())[0],
                            operand(const_cast<llvm::ConstantInt*>(next.getCaseValue()))[0],
                            jump(from, *next.getCaseSuccessor())));
    }
    statement(jump(from, *choice->getDefaultDest()));
  }

  void print_call(const CallBase& call) {
    const Function& callee = *call.getCalledFunction();
    if (callee.getName() == stop_marker) {
      return statement(fmt::format(
          "thread.status = {};",
          ufunc_kernels::first_stop + cast<llvm::ConstantInt>(call.getArgOperand(0))->getSExtValue()));
    }
    if (callee.getName() == is_general_marker) return define(call, {"thread.is_general"});
    if (callee.getName() == address_marker) body_ += "    if (thread.is_general)\n  ";
    if (callee.isDeclaration()) return define(call, print_library_call(call, operands(call.args())));
    scalar_texts arguments{"thread"};
    for (const scalar_texts& argument : operands(call.args())) llvm::append_range(arguments, argument);
    scalar_texts results{fmt::format("{}({})", symbols_.name_of(callee), fmt::join(arguments, ", "))};
    if (const std::size_t count = names_[&call].size(); count > 1) {
      const std::string whole = pool_.take("returned", "");
      statement(fmt::format("const {} {} = {};", result_type(callee), whole, results[0]));
      results.clear();
      for (std::size_t k = 0; k < count; ++k) results.push_back(fmt::format("{}.part{}", whole, k));
    }
    define(call, results);
    if (site_.calls.can_stop.contains(&callee)) statement("if (thread.status != 0) " + leave());
  }

  void print(const Instruction& instruction) {
    if (is_annotation(instruction) || isa<llvm::PHINode>(instruction) || isa<llvm::AllocaInst>(instruction) ||
        isa<llvm::FenceInst>(instruction))
      return;
    note_line(instruction);
    if (instruction.isTerminator()) return print_terminator(instruction);
    if (const auto* call = dyn_cast<CallBase>(&instruction)) return print_call(*call);
    const std::vector<scalar_texts> given = operands(instruction.operands());
    if (instruction.isAtomic()) {
      const scalar_texts& names = names_[&instruction];
      return define(instruction, print_atomic(instruction, given, names.empty() ? "" : names[0]));
    }
    if (const auto* load = dyn_cast<llvm::LoadInst>(&instruction))
      return define(*load, print_load(*load, given[0][0]));
    if (const auto* store = dyn_cast<llvm::StoreInst>(&instruction)) {
      for (const std::string& text : print_store(*store, given[0], given[1][0])) statement(text + ";");
      return;
    }
    define(instruction, print_operation(instruction, given));
  }

  Function& function_;
  const llvm::DataLayout& layout_;
  bool is_entry_;
  const symbol_names& symbols_;
  const printed_site& site_;
  name_pool pool_;
  llvm::DenseMap<const Value*, scalar_texts> names_;
  llvm::DenseMap<const BasicBlock*, std::string> labels_;
  std::string top_;
  std::string body_;
  std::string last_place_;
  std::string directive_;  // the #line that goes before each statement, if any
};

}  // namespace

std::optional<refusal> why_unprintable(Instruction& instruction) {
  if (is_annotation(instruction)) return std::nullopt;
  const auto stand_ins_for = [&](Type* type) {
    scalar_texts texts;
    for (const scalar_part& part : scalars_of(type, instruction.getModule()->getDataLayout()))
      texts.push_back(type_name(part.type));
    return texts;
  };
  try {
    check_form(instruction);
    stand_ins_for(instruction.getType());
    if (instruction.isTerminator() || isa<llvm::PHINode>(instruction) || isa<llvm::AllocaInst>(instruction) ||
        isa<llvm::FenceInst>(instruction))
      return std::nullopt;
    const auto* call = dyn_cast<CallBase>(&instruction);
    std::vector<scalar_texts> operands;
    for (const Value* operand : call != nullptr ? call->args() : std::as_const(instruction).operands())
      operands.push_back(stand_ins_for(operand->getType()));
    if (call != nullptr) {
      if (isa<llvm::IntrinsicInst>(call) || is_output(*call)) print_library_call(*call, operands);
    } else if (instruction.isAtomic()) {
      print_atomic(instruction, operands, {});
    } else if (const auto* load = dyn_cast<llvm::LoadInst>(&instruction)) {
      print_load(*load, {});
    } else if (const auto* store = dyn_cast<llvm::StoreInst>(&instruction)) {
      print_store(*store, operands[0], {});
    } else {
      print_operation(instruction, operands);
    }
  } catch (const unknown_construct& unknown) {
    return refuse_construct(&instruction, unknown);
  }
  return std::nullopt;
}

printed_function print_function(Function& function, bool is_entry, const symbol_names& symbols) {
  return function_printer(function, is_entry, symbols).print();
}

}  // namespace ufunc::tool::print
