// See survey_file.hpp.
#include "survey_file.hpp"

#include "../ir/llvm_versions.hpp"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/Support/Regex.h>

namespace ufunc::tool {
namespace {

bool may_use_modules(llvm::StringRef source) {
  static const llvm::Regex line("^[ \t]*(export[ \t]+)?(module|import)[ \t:;<\"]", llvm::Regex::Newline);
  return line.match(source);
}

// `line` has the tokens of a line up to its first semicolon, each followed by a blank. Elsewhere `module` and
// `import` are ordinary names.
module_use use_of_modules(llvm::StringRef line) {
  static const llvm::Regex provides("^(export module [[:alpha:]_]|module [[:alnum:]_ .]+ : )");
  static const llvm::Regex imports("^(module [[:alpha:]_]|(export )?import ([[:alpha:]_<\"]|: ))");
  if (provides.match(line)) return module_use::provides;
  return imports.match(line) ? module_use::imports : module_use::none;
}

class surveyor : public clang::PreprocessorFrontendAction {
 public:
  file_survey found;

 protected:
  void ExecuteAction() override {
    clang::Preprocessor& preprocessor = getCompilerInstance().getPreprocessor();
    const clang::SourceManager& sources = preprocessor.getSourceManager();
    preprocessor.IgnorePragmas();
    preprocessor.SetSuppressIncludeNotFoundError(true);
    preprocessor.addPPCallbacks(std::make_unique<watcher>(found.includes_ufunc));
    preprocessor.EnterMainSourceFile();
    const bool reads_lines = may_use_modules(sources.getBufferData(sources.getMainFileID()));
    std::string line;
    int depth = 0;  // of braces, inside which `module m;` declares a variable
    clang::Token token{};
    do {
      preprocessor.Lex(token);
      if (!reads_lines || token.isAnnotation() || !sources.isInMainFile(token.getLocation())) continue;
      if (token.isAtStartOfLine()) line.clear();
      line += preprocessor.getSpelling(token) + ' ';
      depth += int{token.is(clang::tok::l_brace)} - int{token.is(clang::tok::r_brace)};
      if (token.is(clang::tok::semi) && depth == 0)
        found.modules = std::max(found.modules, use_of_modules(line));
    } while ((reads_lines || !found.includes_ufunc) && token.isNot(clang::tok::eof));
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

// Null if it cannot start.
std::unique_ptr<clang::CompilerInstance> quiet_compiler(llvm::ArrayRef<const char*> arguments,
                                                        clang::DiagnosticConsumer& listener) {
  std::shared_ptr<clang::CompilerInvocation> invocation = invocation_of(arguments, &listener, true);
  if (!invocation) return nullptr;
  invocation->getDependencyOutputOpts() = {};
  invocation->getDiagnosticOpts().ShowCarets = false;  // or it prints a count of errors
  // As plain names, `module` and `import` are passed over, and no other file is looked for.
  invocation->getLangOpts().CPlusPlusModules = false;
  std::unique_ptr<clang::CompilerInstance> compiler = compiler_for(std::move(invocation), &listener);
  return compiler->createTarget() ? std::move(compiler) : nullptr;
}

}  // namespace

file_survey survey_file(const std::vector<std::string>& arguments) {
  clang::IgnoringDiagConsumer deaf;
  std::vector<const char*> words;
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  std::unique_ptr<clang::CompilerInstance> compiler = quiet_compiler(words, deaf);
  // Clang cannot start with a processor or an ABI that only the user's compiler knows.
  if (!compiler) {
    std::erase_if(words, [](llvm::StringRef flag) { return flag.starts_with("-m") && flag.contains('='); });
    compiler = quiet_compiler(words, deaf);
  }
  surveyor action;
  if (compiler) compiler->ExecuteAction(action);
  return action.found;
}

}  // namespace ufunc::tool
