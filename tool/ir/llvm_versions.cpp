// See llvm_versions.hpp.
#include "llvm_versions.hpp"

#include <clang/CodeGen/BackendUtil.h>
#include <clang/Frontend/CompilerInstance.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#if LLVM_VERSION_MAJOR >= 22
#include <clang/Driver/CreateInvocationFromArgs.h>
#else
#include <clang/Frontend/Utils.h>
#endif

namespace ufunc::tool {

llvm::Intrinsic::ID intrinsic_named(llvm::StringRef name) {
#if LLVM_VERSION_MAJOR >= 22
  return llvm::Intrinsic::lookupIntrinsicID(name);
#else
  return llvm::Function::lookupIntrinsicID(name);
#endif
}

bool is_scalar_argument(llvm::Intrinsic::ID id, unsigned index) {
#if LLVM_VERSION_MAJOR >= 22
  return llvm::isVectorIntrinsicWithScalarOpAtArg(id, index, nullptr);
#else
  return llvm::isVectorIntrinsicWithScalarOpAtArg(id, index);
#endif
}

llvm::SCEVExpander make_expander(llvm::ScalarEvolution& evolution, const char* name) {
#if LLVM_VERSION_MAJOR >= 22
  return llvm::SCEVExpander(evolution, name, false);
#else
  return llvm::SCEVExpander(evolution, evolution.getDataLayout(), name, false);
#endif
}

llvm::TargetLibraryInfoImpl unknown_library() {
  llvm::TargetLibraryInfoImpl library{llvm::Triple()};
  library.disableAllFunctions();
  return library;
}

void copy_debug_format([[maybe_unused]] const llvm::Module& from, [[maybe_unused]] llvm::Module& to) {
#if LLVM_VERSION_MAJOR < 22
  to.setIsNewDbgInfoFormat(from.IsNewDbgInfoFormat);
#endif
}

std::shared_ptr<clang::CompilerInvocation> invocation_of(llvm::ArrayRef<const char*> arguments,
                                                         clang::DiagnosticConsumer* listener,
                                                         bool is_lenient) {
  std::unique_ptr<clang::DiagnosticOptions> style = clang::CreateAndPopulateDiagOpts(arguments);
  clang::CreateInvocationOptions options;
#if LLVM_VERSION_MAJOR >= 22
  options.Diags = clang::CompilerInstance::createDiagnostics(*llvm::vfs::getRealFileSystem(), *style,
                                                             listener, listener == nullptr);
#else
  options.Diags = clang::CompilerInstance::createDiagnostics(style.release(), listener, listener == nullptr);
#endif
  options.RecoverOnError = is_lenient;
  std::shared_ptr<clang::CompilerInvocation> invocation = clang::createInvocation(arguments, options);
  return is_lenient || !options.Diags->hasErrorOccurred() ? invocation : nullptr;
}

std::unique_ptr<clang::CompilerInstance> compiler_for(std::shared_ptr<clang::CompilerInvocation> invocation,
                                                      clang::DiagnosticConsumer* listener) {
#if LLVM_VERSION_MAJOR >= 22
  auto compiler = std::make_unique<clang::CompilerInstance>(std::move(invocation));
  compiler->createVirtualFileSystem(llvm::vfs::getRealFileSystem(), listener);
#else
  auto compiler = std::make_unique<clang::CompilerInstance>();
  compiler->setInvocation(std::move(invocation));
#endif
  compiler->createDiagnostics(listener, listener == nullptr);
  return compiler;
}

void run_clang_back_end(clang::CompilerInstance& compiler, clang::CodeGenOptions& options,
                        llvm::Module& module, std::unique_ptr<llvm::raw_pwrite_stream> output) {
  clang::BackendAction form = clang::Backend_EmitObj;
  if (compiler.getFrontendOpts().ProgramAction == clang::frontend::EmitAssembly)
    form = clang::Backend_EmitAssembly;
  if (!output) form = clang::Backend_EmitNothing;
#if LLVM_VERSION_MAJOR >= 22
  clang::emitBackendOutput(compiler, options, module.getDataLayoutStr(), &module, form,
                           &compiler.getVirtualFileSystem(), std::move(output));
#else
  clang::EmitBackendOutput(compiler.getDiagnostics(), compiler.getHeaderSearchOpts(), options,
                           compiler.getTargetOpts(), compiler.getLangOpts(), module.getDataLayoutStr(),
                           &module, form, &compiler.getVirtualFileSystem(), std::move(output));
#endif
}

}  // namespace ufunc::tool
