// All that differs between the versions of LLVM and Clang that the tool builds with, which are 19 and 22. No
// other file tests the version.
#pragma once

#include <llvm/ADT/APInt.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>

#if LLVM_VERSION_MAJOR >= 22
#include <clang/Options/Options.h>
#else
#include <clang/Driver/Options.h>
#endif

#include <memory>

namespace clang {
class CodeGenOptions;
class CompilerInstance;
class CompilerInvocation;
class DiagnosticConsumer;
}  // namespace clang

namespace llvm {
class SCEVExpander;
class ScalarEvolution;
class TargetLibraryInfoImpl;
}  // namespace llvm

namespace ufunc::tool {

#if LLVM_VERSION_MAJOR >= 22
using clang::getDriverOptTable;
namespace clang_options = clang::options;
// What GEPOperator::collectOffset fills in.
using scaled_indices = llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4>;
#else
using clang::driver::getDriverOptTable;
namespace clang_options = clang::driver::options;
using scaled_indices = llvm::MapVector<llvm::Value*, llvm::APInt>;
#endif

// The result runs the action when it is destroyed, unless it is released.
template <class Action>
auto at_scope_exit(Action action) {
#if LLVM_VERSION_MAJOR >= 22
  return llvm::scope_exit(std::move(action));
#else
  return llvm::make_scope_exit(std::move(action));
#endif
}

// The place before an instruction, as LLVM's functions for moving and inserting code take it.
inline auto place_of(llvm::Instruction* instruction) {
#if LLVM_VERSION_MAJOR >= 22
  return instruction->getIterator();
#else
  return instruction;
#endif
}

// From a whole name, such as "llvm.sqrt.f32".
llvm::Intrinsic::ID intrinsic_named(llvm::StringRef name);

// Whether this argument of an intrinsic stays a scalar in its vector form.
bool is_scalar_argument(llvm::Intrinsic::ID id, unsigned index);

// It does not keep loops in closed form.
llvm::SCEVExpander make_expander(llvm::ScalarEvolution& evolution, const char* name);

// It knows no function of the C library.
llvm::TargetLibraryInfoImpl unknown_library();

// Code can move only between modules that keep their debug information in the same way.
void copy_debug_format(const llvm::Module& from, llvm::Module& to);

// Runs Clang's driver. Messages are printed unless there is a listener. The result is null if the arguments
// have errors, but `is_lenient` passes over all that it can.
std::shared_ptr<clang::CompilerInvocation> invocation_of(llvm::ArrayRef<const char*> arguments,
                                                         clang::DiagnosticConsumer* listener,
                                                         bool is_lenient);

std::unique_ptr<clang::CompilerInstance> compiler_for(std::shared_ptr<clang::CompilerInvocation> invocation,
                                                      clang::DiagnosticConsumer* listener);

// Runs Clang's passes. With an output, it then writes an object file, or assembly if Clang was given -S.
void run_clang_back_end(clang::CompilerInstance& compiler, clang::CodeGenOptions& options,
                        llvm::Module& module, std::unique_ptr<llvm::raw_pwrite_stream> output);

}  // namespace ufunc::tool
