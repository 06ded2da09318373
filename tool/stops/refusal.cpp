// See refusal.hpp.
#include "refusal.hpp"

#include "../sites/find_sites.hpp"
#include "../sites/site_module.hpp"

#include <llvm/IR/DebugInfoMetadata.h>

namespace ufunc::tool {
namespace {

// Merging two instructions leaves line 0.
source_location location_of(const llvm::DILocation& frame) {
  if (frame.getLine() == 0)
    return {frame.getFilename().str(), frame.getScope()->getSubprogram()->getLine(), 0};
  return {frame.getFilename().str(), frame.getLine(), frame.getColumn()};
}

// Hoisting an instruction drops its line; what uses it is the next best.
const llvm::DILocation* nearest_line(const Instruction& instruction) {
  if (instruction.getDebugLoc()) return instruction.getDebugLoc();
  for (const llvm::User* user : instruction.users()) {
    if (const llvm::DebugLoc& line = cast<Instruction>(user)->getDebugLoc()) return line;
  }
  return nullptr;
}

const Instruction* some_caller(const Function& function, llvm::SmallPtrSetImpl<const Function*>& visited) {
  visited.insert(&function);
  for (const llvm::User* user : function.users()) {
    const auto* call = dyn_cast<CallBase>(user);
    if (call != nullptr && !visited.contains(call->getFunction())) return call;
  }
  return nullptr;
}

}  // namespace

source_map::source_map(const site_facts& facts, Module& module) : facts_(facts) {
  if (has_marked_function(module, cpu_only_attribute)) return;
  for (const Function& function : module) {
    if (function.hasFnAttribute(marked_attribute)) marked_.insert(function.getSubprogram());
  }
}

std::vector<const llvm::DILocation*> source_map::frames_of(const Instruction& instruction) const {
  std::vector<const llvm::DILocation*> frames;
  llvm::SmallPtrSet<const Function*, 8> visited;
  for (const Instruction* at = &instruction; at != nullptr; at = some_caller(*at->getFunction(), visited)) {
    for (const llvm::DILocation* frame = nearest_line(*at); frame != nullptr; frame = frame->getInlinedAt()) {
      frames.push_back(frame);
    }
  }
  return frames;
}

bool source_map::is_in_users_code(const Instruction& instruction) const {
  return instruction.getDebugLoc() && !facts_.is_library(instruction.getDebugLoc()->getFilename());
}

bool source_map::is_users_own(const Instruction& instruction) const {
  for (const llvm::DILocation* frame : frames_of(instruction)) {
    const StringRef file = frame->getFilename();
    if (!facts_.is_library(file)) return !facts_.is_imported(file);
    if (!file.contains("/c++/") && !file.contains("/bits/") && !file.contains("include/ufunc/")) return false;
  }
  return false;
}

source_location source_map::users_location(const Instruction& instruction) const {
  for (const llvm::DILocation* frame : frames_of(instruction)) {
    if (!facts_.is_library(frame->getFilename())) return location_of(*frame);
  }
  return facts_.location;
}

problem source_map::explain(const refusal& refused) const {
  problem found{.message = refused.message,
                .fix = refused.fix,
                .location = users_location(*refused.at),
                .chain = {},
                .may_be_linked = refused.may_be_linked};
  for (const llvm::DILocation* frame : frames_of(*refused.at)) {
    const llvm::DISubprogram* function = frame->getScope()->getSubprogram();
    found.is_marked |= marked_.contains(function);
    if (!facts_.is_library(frame->getFilename()))
      found.chain.push_back({name_in_messages(*function), location_of(*frame)});
  }
  if (found.chain.empty()) found.is_marked = !marked_.empty();
  return found;
}

}  // namespace ufunc::tool
