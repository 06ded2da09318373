// Which of a body's pointers lead into its span operands. A written span shares no memory with anything else
// that the body can reach, because the engine copies whatever would overlap it.
#pragma once

#include "../facts/site_facts.hpp"
#include "../ir/ir.hpp"

namespace ufunc::tool::rows {

inline constexpr int no_span = -1;

// One pointer of a load, a store or a copy.
struct memory_use {
  Instruction* at;
  unsigned operand;
  std::uint64_t bytes;  // 0 if it is not a constant
  llvm::Align alignment;
  bool writes;

  Value* address() const { return at->getOperand(operand); }
};

llvm::SmallVector<memory_use, 2> memory_uses_of(Instruction& instruction);

class span_uses {
 public:
  // Leaves the entry with one load of each span's start and one of its size. It stays valid while they do.
  span_uses(Function& entry, const site_body& body);

  // If so, some other pointer may lead into a written span too, and none of the answers below can be trusted.
  bool written_span_escapes() const { return escapes_; }
  // A bit for each slot.
  std::uint32_t all() const { return all_; }
  std::uint32_t written() const { return written_; }
  std::uint32_t may_be_in(const Value* pointer) const;
  // Or no_span, if it may be anywhere else.
  int is_in(const Value* pointer) const;

  llvm::LoadInst* start(int span) const { return starts_[static_cast<std::size_t>(span)]; }
  llvm::LoadInst* size(int span) const { return sizes_[static_cast<std::size_t>(span)]; }
  const detail::slot& form(int span) const { return body_.slots[static_cast<std::size_t>(span)]; }

 private:
  const site_body& body_;
  std::vector<llvm::LoadInst*> starts_;
  std::vector<llvm::LoadInst*> sizes_;
  std::uint32_t all_ = 0;
  std::uint32_t written_ = 0;
  bool escapes_ = false;
};

}  // namespace ufunc::tool::rows
