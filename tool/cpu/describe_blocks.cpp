// See describe_blocks.hpp.
#include "describe_blocks.hpp"

#include "../sites/site_module.hpp"

#include <llvm/IR/DebugInfo.h>

namespace ufunc::tool::cpu {
namespace {

// The line tables' own record of the file, which has its folder and its checksum.
llvm::DIFile* file_named(Function& function, StringRef name) {
  for (const Instruction& instruction : llvm::instructions(function)) {
    for (const llvm::DILocation* frame = instruction.getDebugLoc(); frame != nullptr;
         frame = frame->getInlinedAt()) {
      if (frame->getFilename() == name) return frame->getFile();
    }
  }
  return nullptr;
}

void add_subprogram(Function& function, llvm::DICompileUnit& unit, const source_location& around) {
  llvm::LLVMContext& context = function.getContext();
  llvm::DIFile* const named = file_named(function, around.file);
  llvm::DIFile* const file = named != nullptr ? named : unit.getFile();
  const unsigned line = named != nullptr ? around.line : 0;
  function.setSubprogram(llvm::DISubprogram::getDistinct(
      context, file, function.getName(), "", file, line,
      llvm::DISubroutineType::get(context, llvm::DINode::FlagZero, 0, llvm::MDTuple::get(context, {})), line,
      nullptr, 0, 0, llvm::DINode::FlagArtificial, llvm::DISubprogram::toSPFlags(true, true, true), &unit));
}

void keep_users_lines(Function& function, const site_facts& facts) {
  for (Instruction& instruction : llvm::instructions(function)) {
    if (const llvm::DILocation* line = users_frame(instruction, facts)) instruction.setDebugLoc(line);
  }
}

// Every line must lead out to the function's own subprogram, through the places where it was inlined.
void root_lines(Function& function) {
  llvm::LLVMContext& context = function.getContext();
  llvm::DISubprogram* const own = function.getSubprogram();
  llvm::DILocation* const start = llvm::DILocation::getDistinct(context, own->getLine(), 0, own);
  llvm::DenseMap<const llvm::MDNode*, llvm::MDNode*> known;
  const auto rooted = [&](llvm::DILocation* line) {
    if (line->getInlinedAtScope()->getSubprogram() == own) return line;
    return llvm::DILocation::get(context, line->getLine(), line->getColumn(), line->getScope(),
                                 llvm::DebugLoc::appendInlinedAt(line, start, context, known).get());
  };
  for (Instruction& instruction : llvm::instructions(function)) {
    if (instruction.getDebugLoc()) {
      instruction.setDebugLoc(rooted(instruction.getDebugLoc()));
    } else if (own->isArtificial() || isa<CallBase>(instruction)) {
      // Not for a user's prologue, since a debugger would stop there before the parameters are in place.
      instruction.setDebugLoc(start);
    }
    llvm::updateLoopMetadataDebugLocations(instruction, [&](llvm::Metadata* part) -> llvm::Metadata* {
      auto* line = llvm::dyn_cast_or_null<llvm::DILocation>(part);
      return line != nullptr ? rooted(line) : part;
    });
  }
}

}  // namespace

void describe_blocks(Module& module, const site_facts& facts, line_detail detail) {
  const bool is_for_profiler = detail == line_detail::users_lines;
  for (Function& function : module) {
    if (is_for_profiler) keep_users_lines(function, facts);
    for (const Instruction& instruction : llvm::instructions(function)) {
      if (function.getSubprogram() != nullptr) break;
      if (const llvm::DILocation* line = instruction.getDebugLoc()) {
        add_subprogram(function, *line->getInlinedAtScope()->getSubprogram()->getUnit(),
                       is_for_profiler ? facts.location : source_location{});
      }
    }
    if (!function.isDeclaration() && function.getSubprogram() != nullptr) root_lines(function);
  }
}

}  // namespace ufunc::tool::cpu
