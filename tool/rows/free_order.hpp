// Finds whether a loop's trips may be dealt out in any order, each hand with carried values of its own, which
// are combined afterwards. The result is the same, but for sums and products of floats, which need
// permission.
#pragma once

#include "../facts/site_facts.hpp"
#include "../ir/analyses.hpp"

namespace ufunc::tool::rows {

using carried_map = llvm::DenseMap<llvm::PHINode*, Value*>;

// As in `total += x[i]`: the value is only ever an operand of one associative operation.
struct chain {
  llvm::PHINode* phi;
  unsigned opcode = 0;  // Call for an intrinsic
  llvm::Intrinsic::ID intrinsic = llvm::Intrinsic::not_intrinsic;
};

// As in `if (x[i] > top) top = x[i], at = i`: some values are replaced together.
struct selection {
  std::vector<llvm::PHINode*> members;
  llvm::PHINode* trip = nullptr;    // of the last replacement, or -1; it settles ties as the loop would
  llvm::PHINode* leader = nullptr;  // null if the test does not look at any member
  llvm::CmpInst::Predicate beats = llvm::CmpInst::BAD_ICMP_PREDICATE;  // of a new value and the leader
};

struct free_order {
  std::vector<chain> chains;
  std::vector<selection> selections;

  bool is_exact() const;
  // What all hands but one start from.
  Value* neutral(llvm::PHINode* phi, Value* initial) const;
  carried_map combine(ir_builder& b, const carried_map& left, const carried_map& right) const;
};

// It adds a phi to the loop for each selection's `trip`.
std::optional<free_order> find_free_order(const llvm::Loop& loop, llvm::ArrayRef<llvm::PHINode*> carried,
                                          const site_facts& facts);

}  // namespace ufunc::tool::rows
