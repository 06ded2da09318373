// See free_order.hpp.
#include "free_order.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/PatternMatch.h>

namespace ufunc::tool::rows {
namespace {

using llvm::CmpInst;
using llvm::PHINode;
using llvm::SelectInst;

// The standard lets these two regroup their operation.
bool is_standard_reduction(const llvm::Loop& loop, const site_facts& facts) {
  const llvm::DILocation* line = loop.getLoopLatch()->getTerminator()->getDebugLoc();
  if (line == nullptr || !facts.is_library(line->getFilename()) || !line->getFilename().ends_with("/numeric"))
    return false;
  const StringRef name = line->getScope()->getSubprogram()->getName().split('<').first;
  return name == "reduce" || name == "transform_reduce";
}

class order_finder {
 public:
  order_finder(const llvm::Loop& loop, const site_facts& facts)
      : loop_(loop), may_regroup_(!facts.is_reproducible && is_standard_reduction(loop, facts)) {}

  std::optional<free_order> find(llvm::ArrayRef<PHINode*> carried) {
    free_order found;
    llvm::MapVector<Value*, std::vector<PHINode*>> by_test;
    for (PHINode* phi : carried) {
      spell_out_extreme(*phi);
      if (const std::optional<chain> link = as_chain(*phi)) {
        found.chains.push_back(*link);
      } else if (const SelectInst* choice = as_replacement(*phi)) {
        by_test[choice->getOperand(0)].push_back(phi);
      } else {
        return std::nullopt;
      }
    }
    for (const auto& [test, members] : by_test) {
      if (!settle(found.selections.emplace_back(selection{members}), *test)) return std::nullopt;
    }
    for (selection& next : found.selections) add_trip(next);
    return found;
  }

 private:
  Value* next_of(const PHINode& phi) const { return phi.getIncomingValueForBlock(loop_.getLoopLatch()); }
  std::vector<const llvm::User*> users_of(const Value& value) const {
    std::vector<const llvm::User*> users(value.user_begin(), value.user_end());
    std::erase_if(users, [&](const llvm::User* user) { return !loop_.contains(cast<Instruction>(user)); });
    return users;
  }
  bool takes_if_true(const PHINode& phi) const {
    return cast<SelectInst>(next_of(phi))->getFalseValue() == &phi;
  }

  // The operation by which one operand of an instruction passes through it, if that is associative.
  std::optional<chain> link_of(PHINode& phi, const Instruction& link, unsigned operand) const {
    using namespace llvm::PatternMatch;
    const bool is_free = !link.getType()->isFPOrFPVectorTy() || may_regroup_ ||
                         (isa<llvm::FPMathOperator>(link) && link.hasApproxFunc());
    if (match(&link, m_LogicalOr())) return chain{&phi, Instruction::Or};
    if (match(&link, m_LogicalAnd())) return chain{&phi, Instruction::And};
    if (const auto* call = dyn_cast<llvm::IntrinsicInst>(&link)) {
      const llvm::Intrinsic::ID id = call->getIntrinsicID();
      if (id == llvm::Intrinsic::fma && operand == 2 && is_free) return chain{&phi, Instruction::FAdd};
      if (isa<llvm::MinMaxIntrinsic>(call) || id == llvm::Intrinsic::minnum || id == llvm::Intrinsic::maxnum)
        return chain{&phi, Instruction::Call, id};
    }
    if (!is_free || !link.isBinaryOp()) return std::nullopt;
    if (operand == 0 && link.getOpcode() == Instruction::Sub) return chain{&phi, Instruction::Add};
    if (operand == 0 && link.getOpcode() == Instruction::FSub) return chain{&phi, Instruction::FAdd};
    return link.isCommutative() ? std::optional(chain{&phi, link.getOpcode()}) : std::nullopt;
  }

  std::optional<chain> as_chain(PHINode& phi) const {
    llvm::SetVector<const Value*> members;
    members.insert(&phi);
    for (std::size_t next = 0; next < members.size(); ++next) {
      for (const llvm::User* user : users_of(*members[next])) members.insert(user);
    }
    std::optional<chain> found;
    for (const Value* member : llvm::drop_begin(members)) {
      const auto& link = *cast<Instruction>(member);
      std::vector<unsigned> own;
      for (const llvm::Use& operand : link.operands()) {
        if (members.contains(operand)) own.push_back(operand.getOperandNo());
      }
      const bool only_chooses =
          isa<PHINode>(link) ? link.getParent() != loop_.getHeader() && own.size() == link.getNumOperands()
                             : isa<SelectInst>(link) && own == std::vector{1U, 2U};
      if (only_chooses) continue;
      const std::optional<chain> kind = own.size() == 1 ? link_of(phi, link, own[0]) : std::nullopt;
      if (!kind || (found && (found->opcode != kind->opcode || found->intrinsic != kind->intrinsic)))
        return std::nullopt;
      found = kind;
    }
    return members.contains(next_of(phi)) ? found : std::nullopt;
  }

  // LLVM makes an intrinsic of the integer in `if (x[i] > top) top = x[i], at = i`.
  void spell_out_extreme(PHINode& phi) const {
    auto* extreme = dyn_cast<llvm::MinMaxIntrinsic>(next_of(phi));
    if (extreme == nullptr || (extreme->getLHS() == &phi) == (extreme->getRHS() == &phi)) return;
    Value* item = extreme->getArgOperand(extreme->getLHS() == &phi ? 1 : 0);
    for (llvm::User* user : phi.users()) {
      auto* test = dyn_cast<llvm::ICmpInst>(user);
      if (test == nullptr || test->getParent() != extreme->getParent() ||
          !llvm::is_contained(test->operands(), item))
        continue;
      const CmpInst::Predicate asked = CmpInst::getStrictPredicate(
          test->getOperand(0) == item ? test->getPredicate() : test->getSwappedPredicate());
      const bool takes = asked == extreme->getPredicate();
      if (!takes && CmpInst::getSwappedPredicate(asked) != extreme->getPredicate()) continue;
      if (extreme->comesBefore(test)) test->moveBefore(place_of(extreme));
      return replace_and_erase(
          extreme, ir_builder(extreme).CreateSelect(test, takes ? item : &phi, takes ? &phi : item));
    }
  }

  const SelectInst* as_replacement(const PHINode& phi) const {
    const auto* choice = dyn_cast<SelectInst>(next_of(phi));
    if (choice == nullptr || !loop_.contains(choice) ||
        (choice->getTrueValue() == &phi) == (choice->getFalseValue() == &phi) ||
        choice->getCondition() == &phi || choice->getCondition()->getType()->isVectorTy())
      return nullptr;
    const bool is_confined =
        llvm::all_of(
            users_of(phi),
            [&](const llvm::User* user) { return user == choice || user == choice->getCondition(); }) &&
        llvm::all_of(users_of(*choice), [&](const llvm::User* user) { return user == &phi; });
    return is_confined ? choice : nullptr;
  }

  // Returns false if the result could depend on the order.
  bool settle(selection& group, Value& test) const {
    const bool if_true = takes_if_true(*group.members[0]);
    for (PHINode* member : group.members) {
      if (takes_if_true(*member) != if_true) return false;
      if (!llvm::is_contained(member->users(), &test)) continue;
      const auto* comparison = dyn_cast<CmpInst>(&test);
      const Value* item = cast<SelectInst>(next_of(*member))->getOperand(if_true ? 1 : 2);
      if (comparison == nullptr || group.leader != nullptr ||
          !llvm::is_contained(comparison->operands(), item))
        return false;
      group.leader = member;
      group.beats =
          comparison->getOperand(0) == item ? comparison->getPredicate() : comparison->getSwappedPredicate();
      if (!if_true) group.beats = CmpInst::getInversePredicate(group.beats);
    }
    if (group.leader == nullptr) return true;
    // A test that a NaN passes would let it displace everything before it.
    const bool is_an_order =
        CmpInst::isStrictPredicate(group.beats) || CmpInst::isNonStrictPredicate(group.beats);
    return is_an_order && !CmpInst::isUnordered(group.beats) &&
           llvm::all_of(test.uses(), [&](const llvm::Use& use) {
             const auto is_its_choice = [&](const PHINode* member) {
               return next_of(*member) == use.getUser() && use.getOperandNo() == 0;
             };
             return !loop_.contains(cast<Instruction>(use.getUser())) ||
                    llvm::any_of(group.members, is_its_choice);
           });
  }

  void add_trip(selection& group) const {
    ir_builder b(&loop_.getHeader()->front());
    PHINode* index = b.CreatePHI(b.getInt32Ty(), 2, "trip");
    group.trip = b.CreatePHI(b.getInt32Ty(), 2, "chosen_trip");
    b.SetInsertPoint(loop_.getLoopLatch()->getTerminator());
    index->addIncoming(b.getInt32(0), loop_.getLoopPreheader());
    index->addIncoming(b.CreateAdd(index, b.getInt32(1)), loop_.getLoopLatch());
    const bool if_true = takes_if_true(*group.members[0]);
    group.trip->addIncoming(b.getInt32(~0U), loop_.getLoopPreheader());
    group.trip->addIncoming(
        b.Insert(SelectInst::Create(cast<SelectInst>(next_of(*group.members[0]))->getCondition(),
                                    if_true ? index : group.trip, if_true ? group.trip : index)),
        loop_.getLoopLatch());
    group.members.push_back(group.trip);
  }

  const llvm::Loop& loop_;
  bool may_regroup_;
};

}  // namespace

bool free_order::is_exact() const {
  return llvm::none_of(chains, [](const chain& next) {
    return next.opcode == Instruction::FAdd || next.opcode == Instruction::FMul;
  });
}

Value* free_order::neutral(PHINode* phi, Value* initial) const {
  for (const chain& next : chains) {
    if (next.phi == phi && next.opcode != Instruction::Call)
      return llvm::ConstantExpr::getBinOpIdentity(next.opcode, phi->getType());
  }
  return initial;
}

carried_map free_order::combine(ir_builder& b, const carried_map& left, const carried_map& right) const {
  carried_map joined;
  for (const auto& [phi, opcode, intrinsic] : chains) {
    joined[phi] =
        opcode == Instruction::Call
            ? b.CreateBinaryIntrinsic(intrinsic, left.at(phi), right.at(phi))
            : b.CreateBinOp(static_cast<Instruction::BinaryOps>(opcode), left.at(phi), right.at(phi));
  }
  for (const selection& group : selections) {
    Value* takes_right = b.CreateICmpSLT(left.at(group.trip), right.at(group.trip));
    if (group.leader != nullptr) {
      Value* right_wins = b.CreateCmp(group.beats, right.at(group.leader), left.at(group.leader));
      Value* left_wins = b.CreateCmp(group.beats, left.at(group.leader), right.at(group.leader));
      takes_right = b.CreateSelect(takes_right, right_wins, b.CreateNot(left_wins));
    }
    for (PHINode* member : group.members)
      joined[member] = b.CreateSelect(takes_right, right.at(member), left.at(member));
  }
  return joined;
}

std::optional<free_order> find_free_order(const llvm::Loop& loop, llvm::ArrayRef<PHINode*> carried,
                                          const site_facts& facts) {
  return order_finder(loop, facts).find(carried);
}

}  // namespace ufunc::tool::rows
