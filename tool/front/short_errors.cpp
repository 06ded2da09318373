// A diagnostic's *path* is its own location, and then the points at which the templates around it were
// instantiated, from the innermost outwards. If the path starts in our headers, or in a library that they
// call, the error moves to the first point in the user's code. If it starts in the user's code, as in the
// body of a generic lambda, the error stays, and only the notes on our own templates go.
#include "short_errors.hpp"

#include "advice.hpp"
#include "code_owner.hpp"
#include "first_use.hpp"

#include <clang/Basic/DiagnosticSema.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Sema/Sema.h>

#include <set>

namespace ufunc::tool {
namespace {

using clang::DiagnosticsEngine;
using clang::SourceLocation;
using clang::StoredDiagnostic;

// An engine cannot report while it is reporting, so the printer gets one of its own.
template <class Options>
std::unique_ptr<DiagnosticsEngine> engine_like(DiagnosticsEngine& model, Options& options) {
  if constexpr (std::is_constructible_v<DiagnosticsEngine, clang::DiagnosticIDs*, Options&>) {
    return std::make_unique<DiagnosticsEngine>(model.getDiagnosticIDs(), options);
  } else {
    return std::make_unique<DiagnosticsEngine>(model.getDiagnosticIDs(), &options);
  }
}

class error_shortener : public clang::DiagnosticConsumer {
 public:
  explicit error_shortener(clang::CompilerInstance& compiler)
      : compiler_(compiler),
        printer_(engine_like(compiler.getDiagnostics(), compiler.getDiagnostics().getDiagnosticOptions())) {
    printer_->setClient(compiler.getDiagnostics().takeClient().release());
  }

  void BeginSourceFile(const clang::LangOptions& language, const clang::Preprocessor* preprocessor) override {
    printer_->setSourceManager(&compiler_.getSourceManager());
    printer_->getClient()->BeginSourceFile(language, preprocessor);
    is_in_file_ = true;
  }

  void EndSourceFile() override {
    print_held();
    printer_->getClient()->EndSourceFile();
    is_in_file_ = false;
  }

  void finish() override { printer_->getClient()->finish(); }

  void HandleDiagnostic(DiagnosticsEngine::Level level, const clang::Diagnostic& found) override {
    if (level != DiagnosticsEngine::Note) {
      print_held();
      if (is_in_file_ && found.getLocation().isValid()) hold(level, found);
    }
    if (!held_) {
      clang::DiagnosticConsumer::HandleDiagnostic(level, found);
      printer_->getClient()->HandleDiagnostic(level, found);
    } else if (level == DiagnosticsEngine::Note) {
      held_->notes.emplace_back(level, found);
    }
  }

 private:
  // An error or a warning, which waits for its notes.
  struct held_diagnostic {
    StoredDiagnostic first;
    std::vector<StoredDiagnostic> notes;
    std::vector<SourceLocation> path;
    bool ends_with_found_use = false;  // Clang has no note for the path's last point
    std::string facts;
    std::string advice;
  };

  code_owner owner(SourceLocation where) const { return owner_of(where, compiler_.getSourceManager()); }
  bool is_ours(SourceLocation where) const { return owner(where) == code_owner::ufunc; }
  bool is_users(SourceLocation where) const { return owner(where) == code_owner::user; }

  std::pair<clang::FileID, unsigned> line_of(SourceLocation where) const {
    const clang::FullSourceLoc used =
        clang::FullSourceLoc(where, compiler_.getSourceManager()).getExpansionLoc();
    return {used.getFileID(), used.getLineNumber()};
  }

  void hold(DiagnosticsEngine::Level level, const clang::Diagnostic& found) {
    std::vector<SourceLocation> path{found.getLocation()};
    llvm::ArrayRef<clang::Sema::CodeSynthesisContext> contexts;
    if (compiler_.hasSema()) contexts = compiler_.getSema().CodeSynthesisContexts;
    for (const auto& context : llvm::reverse(contexts)) path.push_back(context.PointOfInstantiation);
    const bool passes_ours = llvm::any_of(path, [&](SourceLocation point) { return is_ours(point); });
    // Clang would leave out the middle of a long path, where the user's call may be.
    compiler_.getDiagnostics().setTemplateBacktraceLimit(
        passes_ours ? 0 : compiler_.getDiagnosticOpts().TemplateBacktraceLimit);
    const bool is_error = level >= DiagnosticsEngine::Error;
    if (!passes_ours && !is_error) return;

    held_ = held_diagnostic{};
    held_->first = StoredDiagnostic(level, found);
    held_->path = std::move(path);
    held_->advice = advice_on_error(found);
    if (!passes_ours || contexts.empty()) return;
    held_->facts = facts_of_mistake(contexts.back().Entity);
    if (is_error && !is_users(held_->path.back())) {
      const SourceLocation use = first_use_by_user(contexts.front().Entity);
      held_->ends_with_found_use = use.isValid();
      if (use.isValid()) held_->path.push_back(use);
    }
  }

  void print_held() {
    if (!held_) return;
    held_diagnostic held = *std::exchange(held_, std::nullopt);
    if (!shorten(held)) {
      // Errors that the user never sees must not use up the limit.
      if (const unsigned limit = compiler_.getDiagnosticOpts().ErrorLimit; limit > 0)
        compiler_.getDiagnostics().setErrorLimit(limit + ++dropped_);
      return;
    }
    ++(held.first.getLevel() >= DiagnosticsEngine::Error ? NumErrors : NumWarnings);
    printer_->Report(held.first);
    for (const StoredDiagnostic& note : held.notes) printer_->Report(note);
  }

  // False for an error that only follows from an earlier one.
  bool shorten(held_diagnostic& held) {
    const bool is_error = held.first.getLevel() >= DiagnosticsEngine::Error;
    if (is_error && NumErrors > 0 && calls_broken_template(held)) return false;
    if (move_to_include(held)) return true;

    const auto ours = llvm::find_if(held.path, [&](SourceLocation point) { return is_ours(point); });
    const auto call =
        std::find_if(ours, held.path.end(), [&](SourceLocation point) { return is_users(point); });
    const bool starts_with_user =
        std::any_of(held.path.begin(), ours, [&](SourceLocation point) { return is_users(point); });
    if (call != held.path.end()) {
      const bool is_first = !is_error || failed_lines_.insert(line_of(*call)).second;
      if (is_error && !starts_with_user) {
        if (is_first) move_to_call(held, *call);
        return is_first;
      }
      drop_notes_on_our_templates(held);
      if (held.ends_with_found_use) held.notes.push_back(note_at(held.path.back(), "in this call of ufunc"));
    }
    if (is_error) add_advice(held);
    return true;
  }

  // A template whose instantiation has failed no longer matches, for no reason that Clang can give.
  bool calls_broken_template(const held_diagnostic& held) const {
    return llvm::any_of(held.notes, [&](const StoredDiagnostic& note) {
      return note.getID() == clang::diag::note_ovl_candidate_substitution_failure &&
             is_ours(note.getLocation()) && note.getMessage().ends_with("]") &&
             !note.getMessage().contains("]: ");
    });
  }

  // For needs_cxx20.hpp, which puts its message in the name of a missing file.
  bool move_to_include(held_diagnostic& held) const {
    const llvm::StringRef name = held.first.getMessage().split('\'').second.split('\'').first;
    SourceLocation where = held.path.front();
    if (!is_ours(where) || !name.starts_with("ufunc needs ")) return false;
    const clang::SourceManager& sources = compiler_.getSourceManager();
    while (is_ours(where)) where = sources.getIncludeLoc(sources.getFileID(where));
    held.first = diagnostic_at(DiagnosticsEngine::Error, held.first.getID(), where, name);
    return true;
  }

  void move_to_call(held_diagnostic& held, SourceLocation call) const {
    std::erase_if(held.notes, [&](const StoredDiagnostic& note) {
      return !is_users(note.getLocation()) || note.getLocation() == call;
    });
    const llvm::StringRef said = held.first.getMessage();
    const std::size_t own_words = said.find(": ufunc: ");
    std::string text;
    if (own_words != llvm::StringRef::npos) {
      text = said.substr(own_words + 2).str() + held.facts;
    } else {
      text = "ufunc: this does not compile for the types that are given: " + said.str();
      held.notes.insert(held.notes.begin(), note_at(held.path.front(), "the library needs that here"));
    }
    held.first = diagnostic_at(held.first.getLevel(), held.first.getID(), call, text);
  }

  // The standard library's templates go too, where they lie between ours and the user's.
  void drop_notes_on_our_templates(held_diagnostic& held) const {
    std::set<SourceLocation> dropped;
    for (auto start = held.path.begin(); start != held.path.end();) {
      const auto stop =
          std::find_if(start, held.path.end(), [&](SourceLocation point) { return is_users(point); });
      if (std::any_of(start, stop, [&](SourceLocation point) { return is_ours(point); }))
        dropped.insert(start, stop);
      start = stop == held.path.end() ? stop : stop + 1;
    }
    std::erase_if(held.notes,
                  [&](const StoredDiagnostic& note) { return dropped.contains(note.getLocation()); });
  }

  // How to use what the user tried to use takes the place of the candidates that did not match.
  void add_advice(held_diagnostic& held) const {
    const auto is_candidate = [&](const StoredDiagnostic& note) {
      return !llvm::is_contained(held.path, note.getLocation());
    };
    const auto is_in_library = [&](const StoredDiagnostic& note) {
      return is_candidate(note) && !is_users(note.getLocation());
    };
    if (held.advice.empty()) {
      for (const StoredDiagnostic& note : held.notes) {
        // A function with no overloads has a note on its parameter in the place of the candidates.
        const bool is_on_parameter = note.getID() == clang::diag::note_parameter_named_here;
        if (!is_on_parameter && !(is_candidate(note) && note.getMessage().starts_with("candidate ")))
          continue;
        if (!is_on_parameter && is_users(note.getLocation())) return;
        if (held.advice.empty() && is_ours(note.getLocation()))
          held.advice = advice_on_candidate(note.getLocation());
      }
    }
    if (held.advice.empty()) return;
    std::erase_if(held.notes, is_in_library);
    const SourceLocation where = compiler_.getSourceManager().getFileLoc(held.first.getLocation());
    held.first = diagnostic_at(held.first.getLevel(), held.first.getID(), where,
                               held.first.getMessage().str() + "; ufunc: " + held.advice);
  }

  StoredDiagnostic diagnostic_at(DiagnosticsEngine::Level level, unsigned id, SourceLocation where,
                                 llvm::StringRef text) const {
    return {level, id, text, clang::FullSourceLoc(where, compiler_.getSourceManager()), {}, {}};
  }

  StoredDiagnostic note_at(SourceLocation where, llvm::StringRef text) const {
    return diagnostic_at(DiagnosticsEngine::Note, clang::diag::note_declared_at, where, text);
  }

  clang::CompilerInstance& compiler_;
  std::unique_ptr<DiagnosticsEngine> printer_;
  std::optional<held_diagnostic> held_;
  std::set<std::pair<clang::FileID, unsigned>> failed_lines_;  // one call can fail at several columns
  unsigned dropped_ = 0;
  bool is_in_file_ = false;
};

}  // namespace

void shorten_errors(clang::CompilerInstance& compiler) {
  compiler.getDiagnostics().setClient(new error_shortener(compiler));
}

}  // namespace ufunc::tool
