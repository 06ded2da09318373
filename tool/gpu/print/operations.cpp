// Prints the instructions that are not calls.
#include "expressions.hpp"

#include <fmt/format.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>

namespace ufunc::tool::print {
namespace {

std::string binary(const Instruction& instruction, const std::string& a, const std::string& b) {
  Type* type = instruction.getType()->getScalarType();
  const auto plain = [&](const char* sign) {
    return wrapped(fmt::format("{} {} {}", as_number(a, type), sign, as_number(b, type)), type);
  };
  const auto without_sign = [&](const char* sign) {
    return wrapped(fmt::format("{} {} {}", as_unsigned(a, type), sign, b), type);
  };
  const auto with_sign = [&](const char* sign) {
    return wrapped(fmt::format("{} {} {}", as_signed(a, type), sign, as_signed(b, type)), type);
  };
  switch (instruction.getOpcode()) {
    case Instruction::Add: return without_sign("+");
    case Instruction::Sub: return without_sign("-");
    case Instruction::Mul: return without_sign("*");
    case Instruction::UDiv: return without_sign("/");
    case Instruction::URem: return without_sign("%");
    case Instruction::SDiv: return with_sign("/");
    case Instruction::SRem: return with_sign("%");
    case Instruction::Shl:
      return wrapped(
          fmt::format("{} << {}", type_name(type) == "u64" ? "u64(" + a + ")" : as_unsigned(a, type), b),
          type);
    case Instruction::LShr: return fmt::format("{} >> {}", as_unsigned(a, type), b);
    case Instruction::AShr: return wrapped(fmt::format("{} >> {}", as_signed(a, type), b), type);
    case Instruction::And: return fmt::format("{} & {}", a, b);
    case Instruction::Or: return fmt::format("{} | {}", a, b);
    case Instruction::Xor: return fmt::format("{} ^ {}", a, b);
    case Instruction::FAdd: return plain("+");
    case Instruction::FSub: return plain("-");
    case Instruction::FMul: return plain("*");
    case Instruction::FDiv:
      return type->isFloatTy() && instruction.hasApproxFunc() ? fmt::format("fast_divide({}, {})", a, b)
                                                              : plain("/");
    default:
      return wrapped(fmt::format("fmod{}({}, {})", arithmetic_type(type) == "float" ? "f" : "",
                                 as_number(a, type), as_number(b, type)),
                     type);
  }
}

std::string comparison(const llvm::CmpInst& test, const std::string& a, const std::string& b) {
  Type* type = test.getOperand(0)->getType()->getScalarType();
  if (test.isIntPredicate()) {
    const auto side = [&](const std::string& value) {
      return test.isSigned() ? as_signed(value, type) : value;
    };
    const bool is_less =
        llvm::ICmpInst::isLT(test.getPredicate()) || llvm::ICmpInst::isLE(test.getPredicate());
    const char* sign = test.isTrueWhenEqual() ? "==" : "!=";
    if (!test.isEquality())
      sign = std::array{">", ">=", "<", "<="}[(is_less ? 2 : 0) + (test.isTrueWhenEqual() ? 1 : 0)];
    return fmt::format("{} {} {}", side(a), sign, side(b));
  }
  // In the order of LLVM's predicates.
  constexpr std::array<const char*, 16> forms{"false",
                                              "{0} == {1}",
                                              "{0} > {1}",
                                              "{0} >= {1}",
                                              "{0} < {1}",
                                              "{0} <= {1}",
                                              "{0} < {1} || {0} > {1}",
                                              "{0} == {0} && {1} == {1}",
                                              "{0} != {0} || {1} != {1}",
                                              "!({0} < {1} || {0} > {1})",
                                              "!({0} <= {1})",
                                              "!({0} < {1})",
                                              "!({0} >= {1})",
                                              "!({0} > {1})",
                                              "{0} != {1}",
                                              "true"};
  return fmt::format(fmt::runtime(forms[test.getPredicate()]), as_number(a, type), as_number(b, type));
}

std::string conversion(const llvm::CastInst& change, const std::string& given) {
  Type* from = change.getSrcTy()->getScalarType();
  const std::string value = as_number(given, from);
  Type* to = change.getDestTy()->getScalarType();
  const auto converted = [&](const std::string& source) {
    return wrapped(
        fmt::format("{}({})", to->isFloatingPointTy() ? arithmetic_type(to) : type_name(to), source), to);
  };
  switch (change.getOpcode()) {
    case Instruction::Trunc:
    case Instruction::ZExt: return to->isIntegerTy(1) ? wrapped(value, to) : converted(value);
    case Instruction::SExt:
    case Instruction::SIToFP: return converted(as_signed(value, from));
    case Instruction::FPToSI:
      return converted(fmt::format("i{}({})", arithmetic_bits(to->getIntegerBitWidth()), value));
    case Instruction::FPTrunc: return to->isHalfTy() ? wrapped(value, to) : converted(value);
    case Instruction::PtrToInt: return converted(bits_of(value, from));
    case Instruction::IntToPtr: return from_bits(value, to);
    default: return converted(value);
  }
}

// Each result scalar takes the bits that the source's scalars have at its place.
scalar_texts reinterpreted(const Instruction& change, const scalar_texts& source) {
  Type* from = change.getOperand(0)->getType()->getScalarType();
  Type* to = change.getType()->getScalarType();
  if (from == to) return source;
  const unsigned from_bits_each = from->getScalarSizeInBits();
  const unsigned to_bits_each = to->getScalarSizeInBits();
  const std::string wide = fmt::format("u{}", arithmetic_bits(std::max(from_bits_each, to_bits_each)));
  scalar_texts result;
  for (unsigned start = 0; start < from_bits_each * source.size(); start += to_bits_each) {
    std::vector<std::string> parts;
    for (unsigned k = start / from_bits_each; k * from_bits_each < start + to_bits_each; ++k) {
      const int shift = static_cast<int>(k * from_bits_each) - static_cast<int>(start);
      const std::string bits = bits_of(source[k], from);
      parts.push_back(
          shift == 0 ? bits
                     : fmt::format("{}({}) {} {}", wide, bits, shift > 0 ? "<<" : ">>", std::abs(shift)));
    }
    result.push_back(from_bits(fmt::to_string(fmt::join(parts, " | ")), to));
  }
  return result;
}

std::string address(const llvm::GetElementPtrInst& step, llvm::ArrayRef<scalar_texts> operands) {
  if (step.getType()->isVectorTy()) throw unknown_construct{"a vector of addresses"};
  const llvm::DataLayout& layout = step.getModule()->getDataLayout();
  std::string text = operands[0][0];
  std::int64_t constant_bytes = 0;
  std::size_t position = 1;
  for (auto index = llvm::gep_type_begin(step); index != llvm::gep_type_end(step); ++index, ++position) {
    const auto* fixed = dyn_cast<llvm::ConstantInt>(index.getOperand());
    if (llvm::StructType* as_struct = index.getStructTypeOrNull()) {
      constant_bytes += static_cast<std::int64_t>(
          layout.getStructLayout(as_struct)->getElementOffset(static_cast<unsigned>(fixed->getZExtValue())));
      continue;
    }
    const auto stride = static_cast<std::int64_t>(index.getSequentialElementStride(layout));
    if (fixed != nullptr) {
      constant_bytes += fixed->getSExtValue() * stride;
    } else {
      text += fmt::format(" + {} * {}ll", as_signed(operands[position][0], index.getOperand()->getType()),
                          stride);
    }
  }
  return constant_bytes == 0 ? text : fmt::format("{} + {}", text, constant_bytes);
}

scalar_texts with_lane(const Instruction& instruction, llvm::ArrayRef<scalar_texts> operands) {
  scalar_texts result = operands[0];
  const auto* fixed = dyn_cast<llvm::ConstantInt>(instruction.getOperand(2));
  for (std::size_t lane = 0; lane < result.size(); ++lane) {
    if (fixed == nullptr)
      result[lane] = fmt::format("{} == {} ? {} : {}", operands[2][0], lane, operands[1][0], result[lane]);
    if (fixed != nullptr && fixed->getZExtValue() == lane) result[lane] = operands[1][0];
  }
  return result;
}

std::string lane_of(const Instruction& instruction, llvm::ArrayRef<scalar_texts> operands) {
  const scalar_texts& lanes = operands[0];
  if (const auto* fixed = dyn_cast<llvm::ConstantInt>(instruction.getOperand(1)))
    return lanes[fixed->getZExtValue() % lanes.size()];
  std::string text;
  for (std::size_t lane = 1; lane < lanes.size(); ++lane)
    text += fmt::format("{} == {} ? {} : ", operands[1][0], lane, lanes[lane]);
  return text + lanes[0];
}

std::size_t first_leaf(Type* type, llvm::ArrayRef<unsigned> path, const llvm::DataLayout& layout) {
  std::size_t before = 0;
  for (const unsigned index : path) {
    for (unsigned k = 0; k < index; ++k)
      before += scalars_of(llvm::ExtractValueInst::getIndexedType(type, k), layout).size();
    type = llvm::ExtractValueInst::getIndexedType(type, index);
  }
  return before;
}

std::optional<scalar_texts> rearranged(const Instruction& instruction, llvm::ArrayRef<scalar_texts> operands,
                                       std::size_t count) {
  const llvm::DataLayout& layout = instruction.getModule()->getDataLayout();
  if (isa<llvm::FreezeInst>(instruction)) return operands[0];
  if (isa<llvm::BitCastInst>(instruction)) return reinterpreted(instruction, operands[0]);
  if (isa<llvm::InsertElementInst>(instruction)) return with_lane(instruction, operands);
  if (isa<llvm::ExtractElementInst>(instruction)) return scalar_texts{lane_of(instruction, operands)};
  if (const auto* shuffle = dyn_cast<llvm::ShuffleVectorInst>(&instruction)) {
    scalar_texts result;
    for (const int lane : shuffle->getShuffleMask()) {
      const auto source = static_cast<std::size_t>(std::max(lane, 0));
      result.push_back(operands[source / operands[0].size()][source % operands[0].size()]);
    }
    return result;
  }
  if (const auto* extract = dyn_cast<llvm::ExtractValueInst>(&instruction)) {
    return llvm::ArrayRef(operands[0])
        .slice(first_leaf(extract->getOperand(0)->getType(), extract->getIndices(), layout), count)
        .vec();
  }
  if (const auto* insert = dyn_cast<llvm::InsertValueInst>(&instruction)) {
    scalar_texts result = operands[0];
    llvm::copy(operands[1], &result[first_leaf(insert->getType(), insert->getIndices(), layout)]);
    return result;
  }
  return std::nullopt;
}

std::string at_offset(const std::string& base, std::uint64_t offset) {
  return offset == 0 ? base : fmt::format("{} + {}", base, offset);
}

// How a scalar lies in memory: as itself, or as some bytes of an integer.
struct memory_form {
  std::string arguments;  // of the prelude's load and store
  bool is_bits;
};

memory_form form_in_memory(const Instruction& access, const scalar_part& part, llvm::Align whole) {
  if (llvm::getLoadStoreType(const_cast<Instruction*>(&access))->isVectorTy() && part.type->isIntegerTy(1))
    throw unknown_construct{"a vector of bits in memory"};
  const std::uint64_t bytes = access.getModule()->getDataLayout().getTypeStoreSize(part.type);
  const std::uint64_t alignment =
      std::min<std::uint64_t>(llvm::commonAlignment(whole, part.offset).value(), llvm::PowerOf2Ceil(bytes));
  const bool is_plain = part.type->isFloatTy() || part.type->isDoubleTy() || part.type->isPointerTy();
  const std::string type =
      is_plain ? type_name(part.type) : fmt::format("u{}", 8 * llvm::PowerOf2Ceil(bytes));
  if (!llvm::isPowerOf2_64(bytes)) return {fmt::format("{}, {}, {}", type, alignment, bytes), !is_plain};
  return {alignment == bytes ? type : fmt::format("{}, {}", type, alignment), !is_plain};
}

}  // namespace

scalar_texts print_operation(const Instruction& instruction, llvm::ArrayRef<scalar_texts> operands) {
  const std::size_t count =
      scalars_of(instruction.getType(), instruction.getModule()->getDataLayout()).size();
  if (std::optional<scalar_texts> result = rearranged(instruction, operands, count)) return *result;
  if (const auto* step = dyn_cast<llvm::GetElementPtrInst>(&instruction)) return {address(*step, operands)};
  scalar_texts result;
  for (std::size_t k = 0; k < count; ++k) {
    if (isa<llvm::BinaryOperator>(instruction)) {
      result.push_back(binary(instruction, operands[0][k], operands[1][k]));
    } else if (const auto* test = dyn_cast<llvm::CmpInst>(&instruction)) {
      result.push_back(comparison(*test, operands[0][k], operands[1][k]));
    } else if (const auto* change = dyn_cast<llvm::CastInst>(&instruction)) {
      result.push_back(conversion(*change, operands[0][k]));
    } else if (isa<llvm::SelectInst>(instruction)) {
      result.push_back(fmt::format("{} ? {} : {}", operands[0][operands[0].size() == 1 ? 0 : k],
                                   operands[1][k], operands[2][k]));
    } else if (instruction.getOpcode() == Instruction::FNeg) {
      result.push_back("-" + operands[0][k]);
    }
  }
  if (result.empty())
    throw unknown_construct{fmt::format("the instruction '{}'", instruction.getOpcodeName())};
  return result;
}

scalar_texts print_load(const llvm::LoadInst& load, const std::string& address) {
  scalar_texts result;
  for (const scalar_part& part : scalars_of(load.getType(), load.getModule()->getDataLayout())) {
    const memory_form form = form_in_memory(load, part, load.getAlign());
    const std::string loaded = fmt::format("load<{}>({})", form.arguments, at_offset(address, part.offset));
    result.push_back(form.is_bits ? from_bits(loaded, part.type) : loaded);
  }
  return result;
}

scalar_texts print_store(const llvm::StoreInst& store, const scalar_texts& value,
                         const std::string& address) {
  scalar_texts result;
  for (const scalar_part& part :
       scalars_of(store.getValueOperand()->getType(), store.getModule()->getDataLayout())) {
    const memory_form form = form_in_memory(store, part, store.getAlign());
    const std::string& stored = value[result.size()];
    result.push_back(fmt::format("store<{}>({}, {})", form.arguments, at_offset(address, part.offset),
                                 form.is_bits ? bits_of(stored, part.type) : stored));
  }
  return result;
}

}  // namespace ufunc::tool::print
