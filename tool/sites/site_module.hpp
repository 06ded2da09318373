// A call site as a module that needs nothing else. Between extraction and the targets it is bitcode, and each
// target opens a copy in a context of its own.
//
// The entries are `body0`, `body1` and so on, in the order of detail::body_named. Each is
// i1 (ptr state, ptr local0, ptr local1, ...), and they alone have external linkage. Every function with a
// visible definition is an internal copy with line tables, and so is every constant. Any other global is a
// declaration. All have the names that they have in the program. The functions that calls through pointers
// may reach are there too, though nothing uses them yet.
#pragma once

#include "../facts/site_facts.hpp"
#include "../ir/ir.hpp"
#include "../ir/symbol_names.hpp"

namespace ufunc::tool {

// String attributes of functions.
inline constexpr const char* marked_attribute = "ufunc-marked";              // the user wrote UFUNC
inline constexpr const char* fast_math_attribute = "ufunc-fast-math";        // it brings in fast math
inline constexpr const char* no_simd_attribute = "ufunc-no-simd";            // it keeps its site scalar
inline constexpr const char* reproducible_attribute = "ufunc-reproducible";  // it makes its site so
inline constexpr const char* frozen_attribute = "ufunc-frozen";              // it calls a frozen function
inline constexpr const char* cpu_only_attribute = "ufunc-cpu-only";          // its site needs no kernel
inline constexpr const char* debug_attribute = "ufunc-debug";                // its site is in a debug build
inline constexpr const char* symbol_attribute = "ufunc-symbol";    // its value names the program's original
inline constexpr const char* defined_attribute = "ufunc-defined";  // the file's object can have that original
inline constexpr const char* must_inline_attribute = "ufunc-must-inline";  // the user wrote always_inline
inline constexpr const char* other_target_attribute =
    "ufunc-other-target";                                            // it is for another instruction set
inline constexpr const char* imported_attribute = "ufunc-imported";  // the link took it from another file
// Of a call through a pointer: its index in site_facts::indirect_calls.
inline constexpr const char* targets_attribute = "ufunc-targets";

inline const call_targets& guessed_targets(const CallBase& call, const site_facts& facts) {
  static const call_targets none;
  std::size_t index = 0;
  const bool is_missing = call.getFnAttr(targets_attribute).getValueAsString().getAsInteger(10, index);
  return is_missing ? none : facts.indirect_calls[index];
}

// A variable of which each element has its own is thread-local, starts as zero, and has a name that starts
// so.
inline constexpr llvm::StringLiteral element_variable_prefix = "ufunc.element.";

inline bool is_element_variable(const Value& value) {
  return isa<GlobalVariable>(value) && value.getName().starts_with(element_variable_prefix);
}

inline GlobalVariable* add_element_variable(Module& module, Type* type, const llvm::Twine& name) {
  return new GlobalVariable(module, type, false, GlobalVariable::InternalLinkage,
                            Constant::getNullValue(type), element_variable_prefix + name, nullptr,
                            GlobalVariable::GeneralDynamicTLSModel);
}

// Whether a symbol is one of the templates that lead to a record.
inline bool is_ufunc_call(std::string_view symbol) {
  const std::string name = untagged(symbol);
  return name.starts_with("_ZN5ufunc8compiled") || name.starts_with("_ZNK5ufunc8compiled") ||
         name.starts_with("_ZN5ufunc6detail8compiled");
}

inline bool is_ufunc_detail(std::string_view symbol) {
  const std::string name = untagged(symbol);
  return name.starts_with("_ZN5ufunc6detail") || name.starts_with("_ZZN5ufunc6detail");
}

// The first name is libstdc++'s, and the others are libc++'s.
inline bool is_owner_count(const Function& function) {
  const StringRef name = function.getName();
  return name.contains("St16_Sp_counted_base") || name.contains("St3__114__shared_count") ||
         name.contains("St3__119__shared_weak_count");
}

// The name that the program has for what a symbol of a site stands for.
inline StringRef program_name(const llvm::GlobalValue& symbol) {
  const auto* function = dyn_cast<Function>(&symbol);
  return function != nullptr && function->hasFnAttribute(symbol_attribute)
             ? function->getFnAttribute(symbol_attribute).getValueAsString()
             : symbol.getName();
}

// Makes each constant the program's own, so that it has the program's address, though its contents still
// fold.
inline void share_constants(Module& module) {
  for (GlobalVariable& variable : module.globals()) {
    if (variable.hasInitializer() && variable.isConstant())
      variable.setLinkage(GlobalVariable::AvailableExternallyLinkage);
  }
}

// The innermost of the instruction's lines that is in no library's header, or null.
const llvm::DILocation* users_frame(const Instruction& instruction, const site_facts& facts);

// As named metadata. The text that is taken lives as long as the context.
void attach_text(Module& module, StringRef name, StringRef text);
StringRef take_text(Module& module, StringRef name);

void attach_facts(Module& module, const site_facts& facts);
site_facts take_facts(Module& module);
std::string to_bitcode(const Module& module);
std::unique_ptr<Module> from_bitcode(StringRef bitcode, llvm::LLVMContext& context);

struct site_module {
  explicit site_module(StringRef given);

  StringRef bitcode;
  llvm::LLVMContext context;
  std::unique_ptr<Module> module;
  site_facts facts;
  std::vector<Function*> entries;
  // Every site has lines, for the tool's messages. With -g they are for the program too.
  bool keeps_lines = false;
};

inline bool has_marked_function(const Module& module, const char* attribute) {
  return llvm::any_of(module, [&](const Function& next) { return next.hasFnAttribute(attribute); });
}

}  // namespace ufunc::tool
