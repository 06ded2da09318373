// See values.hpp.
#include "values.hpp"

#include "../../ir/host_target.hpp"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>

#include <cfloat>
#include <cmath>

namespace ufunc::tool::print {
namespace {

unsigned container_bits(unsigned bits) {
  return std::max(8U, static_cast<unsigned>(llvm::PowerOf2Ceil(bits)));
}

std::string integer_literal(const llvm::APInt& value) {
  if (value.getBitWidth() == 1) return value.isOne() ? "true" : "false";
  if (value.getBitWidth() > 64) {
    return fmt::format("make_u128({:#x}ull, {:#x}ull)", value.lshr(64).getZExtValue(),
                       value.trunc(64).getZExtValue());
  }
  const char* suffix = value.getBitWidth() > 32 ? "ull" : "u";
  const std::uint64_t number = value.getZExtValue();
  return number < 1000000 ? fmt::format("{}{}", number, suffix) : fmt::format("{:#x}{}", number, suffix);
}

// A library's limits for long double must become those for double, and their square roots likewise.
double within_double(const llvm::APFloat& value) {
  const int exponent = ilogb(value);
  const bool is_root_of_limit = std::abs(std::abs(exponent) - 8191) <= 1;
  const double limit = exponent < 0 ? DBL_MIN : DBL_MAX;
  return std::copysign(is_root_of_limit ? std::sqrt(limit) : limit, value.isNegative() ? -1.0 : 1.0);
}

// The shortest decimal that reads back as the same value.
std::string floating_literal(const llvm::APFloat& given, bool is_float) {
  llvm::APFloat value = given;
  bool is_inexact = false;
  value.convert(is_float ? llvm::APFloat::IEEEsingle() : llvm::APFloat::IEEEdouble(),
                llvm::APFloat::rmNearestTiesToEven, &is_inexact);
  if (given.isFiniteNonZero() && !value.isFiniteNonZero()) value = llvm::APFloat(within_double(given));
  if (!value.isFinite() || value.isDenormal()) {
    return fmt::format("bit_cast<{}>({})", is_float ? "float" : "double",
                       integer_literal(value.bitcastToAPInt()));
  }
  std::string text =
      is_float ? fmt::format("{}", value.convertToFloat()) : fmt::format("{}", value.convertToDouble());
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  if (is_float) text += 'f';
  return value.isNegative() ? "(" + text + ")" : text;
}

}  // namespace

std::string type_name(Type* scalar) {
  if (scalar->isPointerTy()) return "pointer";
  if (scalar->isFloatTy() || scalar->isDoubleTy()) return arithmetic_type(scalar);
  if (scalar->isHalfTy()) return "half_float";
  if (is_long_double(scalar)) return "long_double";
  if (scalar->isIntegerTy(1)) return "bool";
  if (scalar->isIntegerTy() && scalar->getIntegerBitWidth() <= 128)
    return fmt::format("u{}", container_bits(scalar->getIntegerBitWidth()));
  std::string name;
  llvm::raw_string_ostream(name) << *scalar;
  throw unknown_construct{fmt::format("the type '{}'", scalar->isFP128Ty() ? "__float128" : name)};
}

std::string arithmetic_type(Type* scalar) {
  return scalar->isFloatTy() || scalar->isHalfTy() ? "float" : "double";
}

std::string as_number(const std::string& value, Type* type) {
  return type->isHalfTy() || is_long_double(type) ? value + ".number" : value;
}

unsigned arithmetic_bits(unsigned bits) { return std::max(32U, container_bits(bits)); }

std::string as_signed(const std::string& value, Type* type) {
  const unsigned bits = type->isPointerTy() ? 64 : type->getIntegerBitWidth();
  if (bits == container_bits(bits)) return fmt::format("i{}({})", bits, value);
  return fmt::format("sign_extend<i{}, {}>({})", arithmetic_bits(bits), bits, value);
}

std::string as_unsigned(const std::string& value, Type* type) {
  if (type->isPointerTy()) return fmt::format("u64({})", value);
  return type->getIntegerBitWidth() <= 16 ? fmt::format("u32({})", value) : value;
}

std::string wrapped(const std::string& value, Type* type) {
  if (type->isHalfTy() || is_long_double(type)) return fmt::format("{}::nearest({})", type_name(type), value);
  if (!type->isIntegerTy()) return value;
  const unsigned bits = type->getIntegerBitWidth();
  if (bits == container_bits(bits)) return value;
  return fmt::format("low_bits<u{}, {}>({})", container_bits(bits), bits, value);
}

std::string bits_of(const std::string& value, Type* type) {
  if (type->isIntegerTy()) return value;
  if (type->isPointerTy()) return fmt::format("u64({})", value);
  if (type->isHalfTy() || is_long_double(type)) return value + ".bits";
  return fmt::format("bit_cast<u{}>({})", type->getScalarSizeInBits(), value);
}

std::string from_bits(const std::string& bits, Type* type) {
  if (type->isIntegerTy()) return wrapped(bits, type);
  if (type->isPointerTy()) return fmt::format("pointer(u64({}))", bits);
  if (type->isHalfTy() || is_long_double(type))
    return fmt::format("{}::from_bits({})", type_name(type), bits);
  return fmt::format("bit_cast<{}>(u{}({}))", type_name(type), type->getScalarSizeInBits(), bits);
}

// Every name is in lower case and ends in an underscore and a number, as no keyword, no macro and none of the
// prelude's does.
std::string name_pool::take(StringRef wanted, StringRef otherwise) {
  std::string stem;
  for (const char next : wanted.ltrim("._")
                             .take_while([](char c) { return llvm::isAlnum(c) || c == '_'; })
                             .rtrim("0123456789_")) {
    if (next != '_' || !stem.ends_with('_')) stem += llvm::toLower(next);
  }
  if (stem.empty() || llvm::isDigit(stem[0]) || stem.size() > 40) stem = otherwise;
  return fmt::format("{}_{}", stem, counts_[stem]++);
}

symbol_names::symbol_names(const printed_site& site) : site_(site) {
  for (const auto [index, function] : llvm::enumerate(site.functions)) {
    const StringRef name =
        function->getSubprogram() != nullptr ? function->getSubprogram()->getName() : function->getName();
    names_[function] = index < site.entry_count ? fmt::format("body{}", index) : pool_.take(name, "function");
    for (Instruction& instruction : llvm::instructions(*function)) {
      for (Value* operand : instruction.operands()) {
        if (!isa<Constant>(operand)) continue;
        if (auto* variable = dyn_cast<GlobalVariable>(llvm::getUnderlyingObject(operand)))
          add_global(*variable);
      }
    }
  }
}

void symbol_names::add_global(GlobalVariable& variable) {
  if (is_element_variable(variable)) {
    const std::uint64_t bytes =
        variable.getParent()->getDataLayout().getTypeAllocSize(variable.getValueType());
    if (own_offsets_.try_emplace(&variable, own_bytes_).second) own_bytes_ += llvm::alignTo(bytes, 8);
  } else if (variable.hasInitializer() && !names_.contains(&variable)) {
    names_[&variable] = pool_.take(variable.getName(), "table");
    tables_.push_back(&variable);
  }
}

std::string symbol_names::address_of(const Value& symbol) const {
  if (const auto offset = site_.offsets.find(&symbol); offset != site_.offsets.end()) {
    return offset->second == 0 ? "thread.state" : fmt::format("(thread.state + {})", offset->second);
  }
  if (own_offsets_.contains(&symbol)) return fmt::format("(thread.own + {})", own_offsets_.lookup(&symbol));
  if (!isa<GlobalVariable>(symbol) || !names_.contains(&symbol))
    throw unknown_construct{"arithmetic on a symbol's address"};
  return fmt::format("pointer({})", name_of(symbol));
}

scalar_texts symbol_names::constant(Constant& value) const {
  Type* type = value.getType();
  if (type->isAggregateType() || type->isVectorTy()) {
    scalar_texts parts;
    for (unsigned k = 0; Constant* part = value.getAggregateElement(k); ++k)
      llvm::append_range(parts, constant(*part));
    return parts;
  }
  if (isa<llvm::GlobalValue>(value)) return {address_of(value)};
  const std::string spelt_type = type_name(type);
  if (const auto* number = dyn_cast<llvm::ConstantInt>(&value)) return {integer_literal(number->getValue())};
  if (const auto* number = dyn_cast<llvm::ConstantFP>(&value)) {
    const std::string literal = floating_literal(number->getValue(), arithmetic_type(type) == "float");
    if (spelt_type == arithmetic_type(type)) return {literal};
    return {fmt::format("{}{{{}, {}}}", spelt_type, literal,
                        integer_literal(number->getValue().bitcastToAPInt()))};
  }
  if (isa<llvm::UndefValue>(value) || value.isNullValue()) return {spelt_type + "()"};
  if (llvm::Operator::getOpcode(&value) == Instruction::IntToPtr)
    return {from_bits(constant(*cast<Constant>(value.getOperand(0)))[0], type)};
  llvm::APInt offset(64, 0);
  Value* base = type->isPointerTy() ? value.stripAndAccumulateConstantOffsets(
                                          site_.functions[0]->getParent()->getDataLayout(), offset, true)
                                    : &value;
  if (base == &value) throw unknown_construct{"arithmetic on the address of a function or a label"};
  return {fmt::format("({} + {})", constant(*cast<Constant>(base))[0], offset.getSExtValue())};
}

}  // namespace ufunc::tool::print
