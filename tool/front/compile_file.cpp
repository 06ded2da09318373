// Clang's front end and back end, with our step between them.
#include "compile_file.hpp"

#include "../ir/host_target.hpp"
#include "../ir/join_code.hpp"
#include "../ir/passes.hpp"
#include "../settings/installation.hpp"
#include "../sites/site_module.hpp"
#include "ast_facts.hpp"
#include "short_errors.hpp"

#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Regex.h>
#include <llvm/TargetParser/X86TargetParser.h>

namespace ufunc::tool {
namespace {

// Whether it is about one of GCC's attributes or pragmas, which Clang passes over, that changes what code
// does.
bool changes_meaning(const clang::Diagnostic& found) {
  static const llvm::Regex words(
      "scalar_storage_order|symver|optimize.*(math|contract|float|wrapv|alias|overflow)");
  if (found.getLocation().isInvalid()) return false;
  const clang::SourceManager& sources = found.getSourceManager();
  const char* rest = sources.getCharacterData(found.getLocation());
  return words.match({rest, std::strcspn(rest, "\n")});
}

class first_error_keeper : public clang::DiagnosticConsumer {
 public:
  std::string text;

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& found) override {
    if (level < clang::DiagnosticsEngine::Error && !changes_meaning(found)) return;
    clang::DiagnosticConsumer::HandleDiagnostic(clang::DiagnosticsEngine::Error, found);
    if (!text.empty()) return;
    llvm::SmallString<128> words;
    found.FormatDiagnostic(words);
    if (found.getLocation().isValid()) {
      const clang::SourceManager& sources = found.getSourceManager();
      text = sources.getFileLoc(found.getLocation()).printToString(sources) + ": ";
    }
    text += words;
  }
};

// Messages are printed unless there is a listener.
std::unique_ptr<clang::CompilerInstance> make_compiler(const std::vector<std::string>& arguments,
                                                       clang::DiagnosticConsumer* listener = nullptr) {
  initialise_target();
  std::vector<const char*> words;
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  std::shared_ptr<clang::CompilerInvocation> invocation = invocation_of(words, listener, false);
  if (!invocation) return nullptr;
  // g++ can tune for processors that Clang does not know, such as `intel`. Tuning changes no result.
  clang::TargetOptions& target = invocation->getTargetOpts();
  if (llvm::Triple(target.Triple).isX86() && llvm::X86::parseTuneCPU(target.TuneCPU) == llvm::X86::CK_None)
    target.TuneCPU.clear();
  // Clang spells out a rough complex division at once, and no later step could make it exact again.
  if (invocation->getLangOpts().FastMath)
    invocation->getLangOpts().setComplexRange(clang::LangOptions::CX_Full);
  std::unique_ptr<clang::CompilerInstance> compiler = compiler_for(std::move(invocation), listener);
  if (listener != nullptr)
    compiler->getDiagnosticOpts().ShowCarets = false;  // or it prints a count of errors
  return compiler;
}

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

bool is_debug_build(const clang::CodeGenOptions& options, const clang::LangOptions& language) {
  namespace kind = llvm::codegenoptions;
  // These check nothing that a function of elements does.
  const clang::SanitizerMask idle = clang::SanitizerKind::Leak | clang::SanitizerKind::Fuzzer |
                                    clang::SanitizerKind::FuzzerNoLink | clang::SanitizerKind::SafeStack |
                                    clang::SanitizerKind::ShadowCallStack | clang::SanitizerKind::Scudo;
  return language.Sanitize.hasOneOf(~idle) ||
         (options.OptimizationLevel == 0 && options.getDebugInfo() > kind::LocTrackingOnly);
}

class transform_and_emit : public clang::EmitLLVMOnlyAction {
 public:
  transform_and_emit(const clang::CompilerInstance& compiler, const file_transform& step)
      : as_given_(compiler.getCodeGenOpts()), transform_(step) {}

  bool failed = false;

 protected:
  void EndSourceFileAction() override {
    clang::EmitLLVMOnlyAction::EndSourceFileAction();
    clang::CompilerInstance& compiler = getCompilerInstance();
    const std::unique_ptr<llvm::Module> module = takeModule();
    if (!module || compiler.getDiagnostics().hasErrorOccurred()) return;
    ast_facts facts(compiler, *getCodeGenerator());
    back_end rest{.is_optimising = as_given_.OptimizationLevel > 0,
                  .is_debug_build = is_debug_build(as_given_, compiler.getLangOpts()),
                  .finished_code = {}};
    const verdict next = transform_(*module, facts, rest);
    failed = next == verdict::fail;
    if (next != verdict::emit) return;
    std::unique_ptr<llvm::raw_pwrite_stream> output = compiler.createDefaultOutputFile();
    if (!output) return;
    // Otherwise -ffp-contract=fast would hold for the whole module. The file's own code has its marks for it.
    if (rest.is_debug_build || !rest.finished_code.empty())
      compiler.getLangOpts().setDefaultFPContractMode(clang::LangOptions::FPM_On);
    if (!rest.finished_code.empty()) optimise_and_join(*module, rest);
    run_clang_back_end(compiler, as_given_, *module, std::move(output));
  }

 private:
  // Leaves only the code generator to run. Its level holds for the whole module, so it is set for the
  // finished code.
  void optimise_and_join(llvm::Module& module, const back_end& rest) {
    run_clang_back_end(getCompilerInstance(), as_given_, module, nullptr);
    if (!rest.is_optimising) exempt_from_optimisation(module);
    for (const std::string& bitcode : rest.finished_code)
      join_finished_code(module, *from_bitcode(bitcode, module.getContext()));
    as_given_.DisableLLVMPasses = true;
    as_given_.OptimizationLevel = std::max(2U, unsigned{as_given_.OptimizationLevel});
  }

  clang::CodeGenOptions as_given_;
  const file_transform& transform_;
};

}  // namespace

bool compile_file(const std::vector<std::string>& arguments, const file_transform& transform,
                  std::string* first_error) {
  first_error_keeper keeper;
  const std::unique_ptr<clang::CompilerInstance> compiler =
      make_compiler(arguments, first_error != nullptr ? &keeper : nullptr);
  bool is_built = false;
  if (compiler) {
    if (first_error == nullptr) shorten_errors(*compiler);
    transform_and_emit action(*compiler, transform);
    ask_for_raw_ir(compiler->getCodeGenOpts());
    is_built = compiler->ExecuteAction(action) && !action.failed;
  }
  if (first_error != nullptr) *first_error = keeper.text;
  return is_built && keeper.text.empty();
}

std::unique_ptr<llvm::Module> compile_text(std::string_view source, llvm::LLVMContext& context) {
  const char* const name = "ufunc_helpers.cpp";
  const std::unique_ptr<clang::CompilerInstance> compiler =
      make_compiler({clang_program(), "--target=" + host_triple().str(), "-std=c++20", "-O1",
                     "-ffp-contract=off", "-fno-exceptions", "-fno-builtin", "-w", name});
  compiler->getPreprocessorOpts().addRemappedFile(name,
                                                  llvm::MemoryBuffer::getMemBufferCopy(source).release());
  compiler->getCodeGenOpts().DisableLLVMPasses = true;
  compiler->getCodeGenOpts().DiscardValueNames = false;
  clang::EmitLLVMOnlyAction action(&context);
  if (!compiler->ExecuteAction(action)) throw std::runtime_error("the tool's own helpers do not compile");
  return action.takeModule();
}

}  // namespace ufunc::tool
