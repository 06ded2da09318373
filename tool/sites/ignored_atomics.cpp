// See ignored_atomics.hpp.
#include "ignored_atomics.hpp"

#include "../ir/copy_symbols.hpp"

#include <fmt/format.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Regex.h>

namespace ufunc::tool {
namespace {

// Gives the number of the pragma's line, or 0. Braces, comments and an #endif may come between.
unsigned pragma_before(llvm::ArrayRef<StringRef> lines, unsigned line) {
  static const llvm::Regex pragma(R"(^#[[:blank:]]*pragma[[:blank:]]+omp[[:blank:]]+(atomic|critical))");
  for (unsigned before = std::min(line, static_cast<unsigned>(lines.size())); before-- > 1;) {
    const StringRef text = lines[before - 1].trim();
    if (pragma.match(text)) return before;
    if (!text.empty() && text != "{" && !text.starts_with("//") && !text.starts_with("#endif")) break;
  }
  return 0;
}

}  // namespace

std::vector<message> find_ignored_atomics(const found_site& site, source_facts& facts) {
  std::vector<message> errors;
  if (!site.facts.is_loop() || facts.has_openmp()) return errors;
  llvm::StringMap<llvm::SmallVector<StringRef, 0>> files;
  for (llvm::GlobalValue* symbol : symbols_reached_from(site.runs.front())) {
    if (!isa<Function>(symbol)) continue;
    for (const Instruction& instruction : llvm::instructions(*cast<Function>(symbol))) {
      const llvm::DILocation* at = instruction.getDebugLoc();
      if (at == nullptr || !instruction.mayWriteToMemory() || facts.is_library(at->getFilename())) continue;
      const auto [lines, is_new] = files.try_emplace(at->getFilename());
      if (is_new) StringRef(facts.text_of(at->getFilename())).split(lines->second, '\n');
      if (const unsigned line = pragma_before(lines->second, at->getLine())) {
        errors.push_back(
            {fmt::format("{}:{}: error: this pragma is ignored without -fopenmp, but for_each runs the "
                         "code in parallel; use std::atomic_ref\n",
                         at->getFilename().str(), line),
             true});
      }
    }
  }
  return errors;
}

}  // namespace ufunc::tool
