// How a step says that a site cannot run on the GPU, and how that becomes a message at the user's line.
#pragma once

#include "../facts/lowered_site.hpp"
#include "../ir/ir.hpp"

namespace ufunc::tool {

// Thrown by the steps, and caught by lower_site.
struct refusal {
  const Instruction* at;
  std::string message;
  std::string fix;
  bool may_be_linked = false;  // as in `problem`
};

class source_map {
 public:
  // Before inlining, while the functions still carry their marks.
  source_map(const site_facts& facts, Module& module);

  bool is_in_users_code(const Instruction& instruction) const;
  // Whether the user wrote it, or called for it directly from the standard library. A system header's code
  // and an exported library's are not the user's own.
  bool is_users_own(const Instruction& instruction) const;
  bool is_imported(const Instruction& instruction) const {
    return facts_.is_imported(users_location(instruction).file);
  }
  // The innermost place in the user's own code that leads to the instruction.
  source_location users_location(const Instruction& instruction) const;
  problem explain(const refusal& refused) const;

 private:
  // From the instruction out to a body, through inlined calls and real ones.
  std::vector<const llvm::DILocation*> frames_of(const Instruction& instruction) const;

  const site_facts& facts_;
  llvm::SmallPtrSet<const llvm::DISubprogram*, 4> marked_;
};

}  // namespace ufunc::tool
