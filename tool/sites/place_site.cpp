// See place_site.hpp.
#include "place_site.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/Instruction.h>

namespace ufunc::tool {

source_location first_users_call(const llvm::Function& function, file_facts& facts) {
  source_location first;
  llvm::SetVector<const llvm::Value*> reached;
  reached.insert(&function);
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const llvm::User* user : reached[next]->users()) {
      const auto* instruction = llvm::dyn_cast<llvm::Instruction>(user);
      const llvm::DILocation* line = instruction != nullptr ? instruction->getDebugLoc().get() : nullptr;
      if (line == nullptr || line->getLine() == 0 || facts.is_library(line->getFilename())) {
        // The way to a ufunc::function's sites is through its virtual table, which is a constant.
        reached.insert(instruction != nullptr ? instruction->getFunction() : user);
        continue;
      }
      const source_location found{line->getFilename().str(), line->getLine(), 0};
      if (first.file.empty() || std::tie(found.file, found.line) < std::tie(first.file, first.line))
        first = found;
    }
  }
  return first;
}

}  // namespace ufunc::tool
