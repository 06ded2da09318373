// Clang's front end and back end, with our step between them.
#include "compile_file.hpp"

#include "../driver/installation.hpp"
#include "ast_facts.hpp"

#include <clang/CodeGen/BackendUtil.h>
#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/Utils.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/TargetSelect.h>

namespace ufunc::tool {
namespace {

enum class messages : std::uint8_t { shown, hidden };

std::unique_ptr<clang::CompilerInstance> make_compiler(const std::vector<std::string>& arguments,
                                                       messages wanted) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::InitializeNativeTargetAsmParser();
  std::vector<const char*> words;
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  const auto consumer = [&] {
    return wanted == messages::hidden ? new clang::IgnoringDiagConsumer : nullptr;
  };
  clang::CreateInvocationOptions options;
  options.Diags = clang::CompilerInstance::createDiagnostics(
      clang::CreateAndPopulateDiagOpts(words).release(), consumer());
  options.RecoverOnError = wanted == messages::hidden;
  std::shared_ptr<clang::CompilerInvocation> invocation = clang::createInvocation(words, options);
  if (!invocation || (wanted == messages::shown && options.Diags->hasErrorOccurred())) return nullptr;
  auto compiler = std::make_unique<clang::CompilerInstance>();
  compiler->setInvocation(std::move(invocation));
  compiler->createDiagnostics(consumer());
  return compiler;
}

class search_for_ufunc : public clang::PreprocessorFrontendAction {
 public:
  bool found = false;

 protected:
  void ExecuteAction() override {
    clang::Preprocessor& preprocessor = getCompilerInstance().getPreprocessor();
    preprocessor.IgnorePragmas();
    preprocessor.SetSuppressIncludeNotFoundError(true);
    preprocessor.addPPCallbacks(std::make_unique<watcher>(found));
    preprocessor.EnterMainSourceFile();
    clang::Token token{};
    do {
      preprocessor.Lex(token);
    } while (!found && token.isNot(clang::tok::eof));
  }

 private:
  struct watcher : clang::PPCallbacks {
    explicit watcher(bool& flag) : found(flag) {}
    void InclusionDirective(clang::SourceLocation /*hash*/, const clang::Token& /*directive*/,
                            llvm::StringRef name, bool /*is_angled*/, clang::CharSourceRange /*range*/,
                            clang::OptionalFileEntryRef /*file*/, llvm::StringRef /*search_path*/,
                            llvm::StringRef /*relative_path*/, const clang::Module* /*module*/,
                            bool /*is_imported*/, clang::SrcMgr::CharacteristicKind /*kind*/) override {
      found |= name.starts_with("ufunc/");
    }
    bool& found;
  };
};

// Clang makes the IR that it would optimise, with lines, and leaves it as it is.
void ask_for_raw_ir(clang::CodeGenOptions& options) {
  options.DisableLLVMPasses = true;
  options.ClearASTBeforeBackend = false;
  options.DiscardValueNames = false;
  options.OptimizationLevel = std::max(1U, unsigned{options.OptimizationLevel});
  options.DebugColumnInfo = true;
  // These label each virtual call and each virtual table with its class.
  options.WholeProgramVTables = true;
  options.LTOUnit = true;
  if (options.getDebugInfo() == llvm::codegenoptions::NoDebugInfo) {
    options.setDebugInfo(llvm::codegenoptions::LocTrackingOnly);
    options.DebugCompilationDir = "/";  // so that files keep the names that the user gave them
  }
}

class transform_and_emit : public clang::EmitLLVMOnlyAction {
 public:
  transform_and_emit(const clang::CompilerInstance& compiler,
                     const std::function<verdict(llvm::Module&, file_facts&)>& step)
      : as_given_(compiler.getCodeGenOpts()),
        emits_assembly_(llvm::StringRef(compiler.getFrontendOpts().OutputFile).ends_with(".s")),
        transform_(step) {}

  bool failed = false;

 protected:
  void EndSourceFileAction() override {
    clang::EmitLLVMOnlyAction::EndSourceFileAction();
    clang::CompilerInstance& compiler = getCompilerInstance();
    const std::unique_ptr<llvm::Module> module = takeModule();
    if (!module || compiler.getDiagnostics().hasErrorOccurred()) return;
    ast_facts facts(compiler, *getCodeGenerator());
    const verdict next = transform_(*module, facts);
    failed = next == verdict::fail;
    if (next != verdict::emit) return;
    std::unique_ptr<llvm::raw_pwrite_stream> output = compiler.createDefaultOutputFile();
    if (!output) return;
    clang::EmitBackendOutput(compiler.getDiagnostics(), compiler.getHeaderSearchOpts(), as_given_,
                             compiler.getTargetOpts(), compiler.getLangOpts(), module->getDataLayoutStr(),
                             module.get(),
                             emits_assembly_ ? clang::Backend_EmitAssembly : clang::Backend_EmitObj,
                             &compiler.getVirtualFileSystem(), std::move(output));
  }

 private:
  clang::CodeGenOptions as_given_;
  bool emits_assembly_;
  const std::function<verdict(llvm::Module&, file_facts&)>& transform_;
};

}  // namespace

bool includes_ufunc(const std::vector<std::string>& arguments) {
  const std::unique_ptr<clang::CompilerInstance> compiler = make_compiler(arguments, messages::hidden);
  if (!compiler) return false;
  compiler->getDependencyOutputOpts() = {};
  compiler->getDiagnosticOpts().ShowCarets = false;  // or it prints a count of errors
  search_for_ufunc search;
  compiler->ExecuteAction(search);
  return search.found;
}

bool compile_file(const std::vector<std::string>& arguments,
                  const std::function<verdict(llvm::Module&, file_facts&)>& transform) {
  const std::unique_ptr<clang::CompilerInstance> compiler = make_compiler(arguments, messages::shown);
  if (!compiler) return false;
  transform_and_emit action(*compiler, transform);
  ask_for_raw_ir(compiler->getCodeGenOpts());
  return compiler->ExecuteAction(action) && !action.failed;
}

std::unique_ptr<llvm::Module> compile_text(std::string_view source, llvm::LLVMContext& context) {
  const char* const name = "ufunc_helpers.cpp";
  const std::unique_ptr<clang::CompilerInstance> compiler =
      make_compiler({clang_program(), "-std=c++20", "-O1", "-ffp-contract=off", "-fno-exceptions",
                     "-fno-builtin", "-w", name},
                    messages::shown);
  compiler->getPreprocessorOpts().addRemappedFile(name,
                                                  llvm::MemoryBuffer::getMemBufferCopy(source).release());
  compiler->getCodeGenOpts().DisableLLVMPasses = true;
  compiler->getCodeGenOpts().DiscardValueNames = false;
  clang::EmitLLVMOnlyAction action(&context);
  if (!compiler->ExecuteAction(action)) throw std::runtime_error("the tool's own helpers do not compile");
  return action.takeModule();
}

}  // namespace ufunc::tool
