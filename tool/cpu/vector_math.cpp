// See vector_math.hpp.
#include "vector_math.hpp"

#include "../ir/math_functions.hpp"
#include "inline_math.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <llvm/Analysis/VectorUtils.h>

namespace ufunc::tool::cpu {

namespace {

bool is_call_to(const CallBase& call, StringRef name) {
  const math_function* known = math_function_of(call);
  return known != nullptr && name == known->name;
}

bool is_float_atan2(const CallBase& call) { return call.getType()->isFloatTy() && is_call_to(call, "atan2"); }

// Empty if this machine's libmvec lacks the function.
std::string libmvec_name(const CallBase& call, const instruction_set& set) {
  const math_function* known = math_function_of(call);
  if (known == nullptr || !known->in_libmvec ||
      !(call.getType()->isFloatTy() || call.getType()->isDoubleTy()))
    return {};
  std::string name = fmt::format(
      "_ZGV{}N{}{}_{}{}", set.abi_letter, set.register_bits / call.getType()->getScalarSizeInBits(),
      std::string(call.arg_size(), 'v'), known->name, call.getType()->isFloatTy() ? "f" : "");
  static void* const library = dlopen("libmvec.so.1", RTLD_LAZY);
  return library != nullptr && dlsym(library, name.c_str()) != nullptr ? name : "";
}

Value* call_libmvec(ir_builder& b, const std::string& name, const instruction_set& set,
                    llvm::ArrayRef<Value*> arguments) {
  auto* whole = cast<llvm::FixedVectorType>(arguments[0]->getType());
  const unsigned lanes = set.register_bits / whole->getScalarSizeInBits();
  Type* part = llvm::FixedVectorType::get(whole->getElementType(), lanes);
  Function* callee = declare_marker(*b.GetInsertBlock()->getModule(), name, part,
                                    std::vector(arguments.size(), part), llvm::MemoryEffects::none());
  std::vector<Value*> results;
  for (unsigned first = 0; first < whole->getNumElements(); first += lanes) {
    std::vector<Value*> parts;
    for (Value* argument : arguments)
      parts.push_back(b.CreateShuffleVector(argument, llvm::createSequentialMask(first, lanes, 0)));
    results.push_back(b.CreateCall(callee, parts));
  }
  return results.size() == 1 ? results[0] : llvm::concatenateVectors(b, results);
}

}  // namespace

// LLVM would split most math intrinsics into scalar calls, in every lane whether it is active or not.
bool has_vector_intrinsic(const CallBase& call) {
  if (isa<llvm::WithOverflowInst>(call)) return true;
  const math_function* known = math_function_of(call);
  const bool is_a_call = known != nullptr && (known->cost >= 10 || call.getType()->isIntegerTy());
  return !is_a_call && call.getIntrinsicID() != llvm::Intrinsic::powi &&
         llvm::isTriviallyVectorizable(call.getIntrinsicID());
}

bool has_vector_math(const CallBase& call, const instruction_set& set) {
  return is_float_atan2(call) || !libmvec_name(call, set).empty();
}

Value* emit_vector_math(ir_builder& b, const CallBase& call, const instruction_set& set,
                        std::vector<Value*> arguments, Value* is_active) {
  // A stray special value in an idle lane would be slow.
  Constant* harmless = llvm::ConstantFP::get(arguments[0]->getType(), is_call_to(call, "acosh") ? 2 : 0.5);
  for (Value*& argument : arguments) argument = b.CreateSelect(is_active, argument, harmless);
  if (is_float_atan2(call)) return emit_atan2(b, set, arguments[0], arguments[1]);
  return call_libmvec(b, libmvec_name(call, set), set, arguments);
}

}  // namespace ufunc::tool::cpu
