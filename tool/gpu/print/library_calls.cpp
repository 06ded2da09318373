// Prints calls to intrinsics and to the C library.
#include "expressions.hpp"

#include "../../ir/host_target.hpp"
#include "../../ir/math_functions.hpp"
#include "../../stops/stops.hpp"

#include <fmt/format.h>

#include <climits>

namespace ufunc::tool::print {
namespace {

namespace intrinsic = llvm::Intrinsic;

std::string call_text(StringRef name, llvm::ArrayRef<std::string> arguments) {
  return fmt::format("{}({})", name.str(), fmt::join(arguments, ", "));
}

std::string math_call(const CallBase& call, const math_function& known, scalar_texts arguments) {
  const StringRef name = known.name;
  const bool changes_only_sign = name == "fabs" || name == "copysign";
  Type* type = nullptr;
  for (const llvm::Use& argument : call.args()) {
    Type* given = argument->getType()->getScalarType();
    std::string& text = arguments[argument.getOperandNo()];
    if (given->isIntegerTy()) text = as_signed(text, given);
    if (given->isFloatingPointTy() && type == nullptr) type = given;
    if (!changes_only_sign) text = as_number(text, given);
  }
  if (is_own_math(call))
    return wrapped(call_text("ufunc::detail::math::" + name.str(), arguments), call.getType());
  if (changes_only_sign && (type->isHalfTy() || is_long_double(type)))
    return call_text(type_name(type) + "::" + name.str(), arguments);
  const bool is_float = arithmetic_type(type) == "float";
  if (known.writes_memory && is_long_double(type) && (name == "modf" || name == "sincos")) {
    return wrapped(call_text("long_double_" + name.str(), arguments), call.getType());
  }
  if (name == "nexttoward") return wrapped(call_text("next_toward", arguments), type);
  for (const llvm::Use& argument : call.args()) {
    std::string& text = arguments[argument.getOperandNo()];
    if (argument->getType()->isPointerTy())
      text =
          fmt::format("({}*){}", name == "frexp" || name == "remquo" ? "int" : arithmetic_type(type), text);
  }
  if (name == "jn" || name == "yn") return wrapped(call_text("any_order_" + name.str(), arguments), type);
  // CUDA gives INT_MIN for both zero and NaN, but the user's code compares with the host's macros.
  if (name == "ilogb" && (host().ilogb_of_zero != INT_MIN || host().ilogb_of_nan != INT_MIN)) {
    return fmt::format("{0} == 0 ? {1} : {0} != {0} ? {2} : ilogb{3}({0})", arguments[0],
                       host().ilogb_of_zero, host().ilogb_of_nan, is_float ? "f" : "");
  }
  if (type->isFloatTy() && name == "erfc") return call_text("short_erfc", arguments);
  const bool has_fast_form = llvm::is_contained(
      {"sin", "cos", "tan", "exp", "exp2", "exp10", "log", "log2", "log10", "pow", "sqrt"}, name);
  if (type->isFloatTy() && has_fast_form && call.hasApproxFunc())
    return call_text("fast_" + name.str(), arguments);
  return wrapped(call_text(name.str() + (is_float ? "f" : ""), arguments), call.getType()->getScalarType());
}

// The prelude's templates on integers take the container and the width.
const char* integer_template(intrinsic::ID id) {
  switch (id) {
    case intrinsic::ctpop: return "count_ones";
    case intrinsic::ctlz: return "leading_zeros";
    case intrinsic::cttz: return "trailing_zeros";
    case intrinsic::bswap: return "reverse_bytes";
    case intrinsic::bitreverse: return "reverse_bits";
    case intrinsic::fshl: return "funnel_left";
    case intrinsic::fshr: return "funnel_right";
    case intrinsic::uadd_sat: return "saturating_add";
    case intrinsic::usub_sat: return "saturating_subtract";
    case intrinsic::sadd_sat: return "saturating_signed_add";
    case intrinsic::ssub_sat: return "saturating_signed_subtract";
    case intrinsic::uadd_with_overflow: return "add_overflows";
    case intrinsic::usub_with_overflow: return "subtract_overflows";
    case intrinsic::umul_with_overflow: return "multiply_overflows";
    case intrinsic::sadd_with_overflow: return "signed_add_overflows";
    case intrinsic::ssub_with_overflow: return "signed_subtract_overflows";
    case intrinsic::smul_with_overflow: return "signed_multiply_overflows";
    default: return nullptr;
  }
}

std::string integer_call(intrinsic::ID id, Type* type, llvm::ArrayRef<std::string> arguments) {
  const unsigned bits = type->getIntegerBitWidth();
  const std::size_t count = id == intrinsic::ctlz || id == intrinsic::cttz ? 1 : arguments.size();
  return call_text(fmt::format("integer<u{}, {}>::{}", arithmetic_bits(bits), bits, integer_template(id)),
                   arguments.take_front(count));
}

std::string lane_call(const CallBase& call, const scalar_texts& x) {
  if (const math_function* known = math_function_of(call)) return math_call(call, *known, x);
  const intrinsic::ID id = call.getIntrinsicID();
  Type* type = call.getArgOperand(0)->getType()->getScalarType();
  if (integer_template(id) != nullptr) return integer_call(id, type, x);
  scalar_texts numbers = x;
  for (const llvm::Use& argument : call.args())
    numbers[argument.getOperandNo()] =
        as_number(x[argument.getOperandNo()], argument->getType()->getScalarType());
  const auto is_less = [&](bool has_sign, std::size_t a, std::size_t b) {
    return has_sign ? as_signed(x[a], type) + " < " + as_signed(x[b], type) : x[a] + " < " + x[b];
  };
  switch (id) {
    case intrinsic::smin:
    case intrinsic::umin:
      return fmt::format("{} ? {} : {}", is_less(id == intrinsic::smin, 0, 1), x[0], x[1]);
    case intrinsic::smax:
    case intrinsic::umax:
      return fmt::format("{} ? {} : {}", is_less(id == intrinsic::smax, 1, 0), x[0], x[1]);
    case intrinsic::scmp:
    case intrinsic::ucmp:
      return wrapped(fmt::format("i32({}) - i32({})", is_less(id == intrinsic::scmp, 1, 0),
                                 is_less(id == intrinsic::scmp, 0, 1)),
                     call.getType()->getScalarType());
    case intrinsic::abs:
      return wrapped(
          fmt::format("{} < 0 ? 0 - {} : {}", as_signed(x[0], type), as_unsigned(x[0], type), x[0]), type);
    case intrinsic::minimum: return wrapped(call_text("least_or_nan", numbers), type);
    case intrinsic::maximum: return wrapped(call_text("greatest_or_nan", numbers), type);
    case intrinsic::powi: return wrapped(call_text("whole_power", numbers), type);
    case intrinsic::is_fpclass:
      return fmt::format("is_in_class({}, {}, {})", numbers[0], x[1],
                         type->isHalfTy() ? "0x1p-14f" : (type->isFloatTy() ? "0x1p-126f" : "0x1p-1022"));
    case intrinsic::ptrmask: return fmt::format("pointer(u64({}) & {})", x[0], x[1]);
    case intrinsic::canonicalize:
    case intrinsic::arithmetic_fence:
    case intrinsic::expect:
    case intrinsic::launder_invariant_group:
    case intrinsic::strip_invariant_group: return x[0];
    default:
      throw unknown_construct{
          fmt::format("the intrinsic '{}'", callee_name(&call).drop_front(std::strlen("llvm.")).str())};
  }
}

std::string print_call(const CallBase& call, scalar_texts arguments) {
  const StringRef name = callee_name(&call);
  if (name == "putchar") return fmt::format("printf(\"%c\", {})", arguments[0]);
  if (name == "puts") return fmt::format("printf(\"%s\\n\", (const char*){})", arguments[0]);
  if (llvm::any_of(call.args(), [](const Value* argument) { return is_long_double(argument->getType()); })) {
    throw unknown_construct{"printf of a long double"};
  }
  if (name == "__printf_chk") arguments.erase(arguments.begin());
  arguments[0] = "(const char*)" + arguments[0];
  return call_text("printf", arguments);
}

std::string memory_call(const llvm::MemIntrinsic& call, const scalar_texts& x) {
  std::uint64_t alignment = std::min<std::uint64_t>(call.getDestAlign().valueOrOne().value(), 8);
  const auto* copy = dyn_cast<llvm::MemTransferInst>(&call);
  if (copy != nullptr) alignment = std::min(alignment, copy->getSourceAlign().valueOrOne().value());
  const char* name = "set_bytes";
  if (copy != nullptr) name = isa<llvm::MemMoveInst>(call) ? "move_bytes" : "copy_bytes";
  return call_text(fmt::format("{}<u{}>", name, 8 * alignment), llvm::ArrayRef(x).take_front(3));
}

// The sums that LLVM leaves to a vector's own instructions, lane by lane in order.
std::string reduction(const CallBase& call, llvm::ArrayRef<scalar_texts> arguments) {
  const StringRef operation =
      callee_name(&call).drop_front(std::strlen("llvm.vector.reduce.")).split('.').first;
  const std::map<StringRef, const char*> signs{{"add", " + "},  {"fadd", " + "}, {"mul", " * "},
                                               {"fmul", " * "}, {"and", " & "},  {"or", " | "},
                                               {"xor", " ^ "}};
  if (!signs.contains(operation) || call.getType()->isHalfTy())
    throw unknown_construct{"a reduction of a vector type"};
  scalar_texts terms;
  for (const scalar_texts& argument : arguments) llvm::append_range(terms, argument);
  if (call.getType()->isIntegerTy()) terms[0] = as_unsigned(terms[0], call.getType());
  return wrapped(fmt::to_string(fmt::join(terms, signs.at(operation))), call.getType());
}

}  // namespace

scalar_texts print_library_call(const CallBase& call, llvm::ArrayRef<scalar_texts> arguments) {
  const auto lane = [&](std::size_t index) {
    scalar_texts x;
    for (const scalar_texts& argument : arguments)
      x.push_back(argument.empty() ? "" : argument[argument.size() == 1 ? 0 : index]);
    return x;
  };
  if (StringRef name = callee_name(&call); name.consume_front(prelude_prefix))
    return {call_text(name, lane(0))};
  if (call.arg_empty()) throw unknown_construct{fmt::format("the intrinsic '{}'", callee_name(&call).str())};
  if (const auto* memory = dyn_cast<llvm::MemIntrinsic>(&call)) return {memory_call(*memory, lane(0))};
  if (!isa<llvm::IntrinsicInst>(call) && math_function_of(call) == nullptr)
    return {print_call(call, lane(0))};
  if (callee_name(&call).starts_with("llvm.vector.reduce.")) return {reduction(call, arguments)};

  const std::size_t lanes = arguments[0].size();
  const auto* checked = dyn_cast<llvm::WithOverflowInst>(&call);
  Type* type = call.getArgOperand(0)->getType()->getScalarType();
  scalar_texts result;
  for (std::size_t index = 0; index < lanes && call.getType()->isStructTy(); ++index) {
    const scalar_texts x = lane(index);
    if (checked == nullptr) {
      result.push_back(wrapped(call_text("fraction_of", as_number(x[0], type)), type));
    } else {
      const char* sign = checked->getBinaryOp() == Instruction::Mul
                             ? "*"
                             : (checked->getBinaryOp() == Instruction::Add ? "+" : "-");
      result.push_back(wrapped(fmt::format("{} {} {}", as_unsigned(x[0], type), sign, x[1]), type));
    }
  }
  for (std::size_t index = 0; index < lanes; ++index) {
    result.push_back(call.getIntrinsicID() == intrinsic::frexp
                         ? call_text("exponent_of", as_number(lane(index)[0], type))
                         : lane_call(call, lane(index)));
  }
  return result;
}

}  // namespace ufunc::tool::print
