// See expressions.hpp. The functions that these call are in tool/kernels/atomics.cuh.
#include "expressions.hpp"

#include <fmt/format.h>

namespace ufunc::tool::print {
namespace {

// The GPU's instructions take a float or a pointer as its bits.
std::string word_for(Type* type) {
  if (type->isFloatTy()) return "u32";
  if (type->isDoubleTy() || type->isPointerTy()) return "u64";
  if (type->isIntegerTy() && type->getIntegerBitWidth() <= 64) return type_name(type);
  throw unknown_construct{"an atomic operation on this type"};
}

std::string atomic_call(const char* name, const std::string& used_type, Type* type,
                        const std::string& address, llvm::ArrayRef<scalar_texts> values) {
  std::string arguments = address;
  for (const scalar_texts& value : values)
    arguments += fmt::format(", bit_cast<{}>({}({}))", used_type, type_name(type), value[0]);
  return fmt::format("ufunc_kernels::atomic_{}<{}>({})", name, used_type, arguments);
}

std::string print_update(const llvm::AtomicRMWInst& update, llvm::ArrayRef<scalar_texts> operands) {
  using operation = llvm::AtomicRMWInst::BinOp;
  Type* type = update.getType();
  const std::string word = word_for(type);
  const std::string signed_word = "i" + word.substr(1);
  const auto call = [&](const char* name, const std::string& used_type, const std::string& value) {
    return atomic_call(name, used_type, type, operands[0][0], scalar_texts{value});
  };
  const std::string& value = operands[1][0];
  switch (update.getOperation()) {
    case operation::Xchg: return call("exchange", word, value);
    case operation::Add: return call("add", word, value);
    case operation::Sub: return call("add", word, "0 - " + value);
    case operation::FAdd: return call("add", type_name(type), value);
    case operation::FSub: return call("add", type_name(type), "-(" + value + ")");
    case operation::And: return call("and", word, value);
    case operation::Or: return call("or", word, value);
    case operation::Xor: return call("xor", word, value);
    case operation::UMin: return call("min", word, value);
    case operation::UMax: return call("max", word, value);
    case operation::Min: return call("min", signed_word, value);
    case operation::Max: return call("max", signed_word, value);
    default:
      throw unknown_construct{
          fmt::format("the atomic operation '{}'", update.getOperationName(update.getOperation()).str())};
  }
}

}  // namespace

scalar_texts print_atomic(const Instruction& instruction, llvm::ArrayRef<scalar_texts> operands,
                          const std::string& name) {
  if (isa<llvm::StoreInst>(instruction)) {
    Type* type = instruction.getOperand(0)->getType();
    return {atomic_call("store", word_for(type), type, operands[1][0], operands[0])};
  }
  const bool compares = isa<llvm::AtomicCmpXchgInst>(instruction);
  Type* type = compares ? instruction.getOperand(1)->getType() : instruction.getType();
  const auto* update = dyn_cast<llvm::AtomicRMWInst>(&instruction);
  const std::string found = update != nullptr ? print_update(*update, operands)
                                              : atomic_call(compares ? "compare" : "load", word_for(type),
                                                            type, operands[0][0], operands.drop_front());
  scalar_texts result{fmt::format("bit_cast<{}>({})", type_name(type), found)};
  if (compares) result.push_back(fmt::format("{} == {}({})", name, type_name(type), operands[1][0]));
  return result;
}

}  // namespace ufunc::tool::print
