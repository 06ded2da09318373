// See vector_math.hpp.
#include "vector_math.hpp"

#include "../ir/estimate_work.hpp"
#include "../ir/host_target.hpp"
#include "../ir/math_functions.hpp"
#include "../ir/passes.hpp"
#include "../math/library.hpp"
#include "linearise.hpp"

#include <fmt/format.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace ufunc::tool::cpu {
namespace {

// A function with more calls than this is slow to build if they are inlined, and outgrows the instruction
// cache.
constexpr std::size_t most_inlined_calls = 16;

Constant* constant_in(Value* vector) {
  auto* constant = dyn_cast<Constant>(vector);
  return constant != nullptr ? constant->getSplatValue() : nullptr;
}

detail::slot slot_of(Type* type, detail::slot_use use) {
  const unsigned bytes = type->getScalarSizeInBits() / 8;
  return {.use = use, .item_bytes = bytes, .alignment = bytes};
}

// Makes the code for the calls of one function that have the same constant arguments.
class math_expander {
 public:
  math_expander(CallBase& call, const instruction_set& set, StringRef features)
      : call_(call), module_(*call.getModule()), set_(set), features_(features) {}

  Function* expand() {
    Function* body = as_body(*add_math_function(module_, call_, set_.has_fma));
    const auto is_rare = [](const BasicBlock& block) { return is_rarely_reached(block); };
    if (llvm::none_of(*body, is_rare)) return vectorise(*body, nullptr);
    Function* whole = vectorise(*body, nullptr);
    whole->addFnAttr(llvm::Attribute::Cold);
    std::vector<BasicBlock*> rare;
    for (BasicBlock& block : llvm::make_filter_range(*body, is_rare)) rare.push_back(&block);
    for (BasicBlock* block : rare) {
      ir_builder b(first_after_phis(*block));
      b.CreateIntrinsic(b.getVoidTy(), llvm::Intrinsic::trap, {});
      llvm::changeToUnreachable(&*b.GetInsertPoint());
    }
    return vectorise(*body, whole);
  }

 private:
  // The vectoriser takes a body, which has a state and then a pointer to each argument and to the result.
  Function* as_body(Function& element) {
    ir_builder b(module_.getContext());
    const std::vector<Type*> parameters(element.arg_size() + 2, b.getPtrTy());
    Function* body = Function::Create(llvm::FunctionType::get(b.getInt1Ty(), parameters, false),
                                      Function::InternalLinkage, "math", module_);
    b.SetInsertPoint(BasicBlock::Create(b.getContext(), "", body));
    std::vector<Value*> arguments;
    for (const auto [k, given] : llvm::enumerate(call_.args())) {
      Type* type = given->getType()->getScalarType();
      Value* constant = constant_in(given);
      arguments.push_back(constant != nullptr ? constant : b.CreateLoad(type, body->arg_begin() + k + 1));
      form_.slots.push_back(slot_of(type, detail::slot_use::read));
    }
    form_.slots.push_back(slot_of(call_.getType(), detail::slot_use::write));
    llvm::CallInst* call = b.CreateCall(&element, arguments);
    b.CreateStore(call, body->arg_end() - 1);
    b.CreateRet(b.getTrue());
    llvm::InlineFunctionInfo inlined;
    llvm::InlineFunction(*call, inlined);
    if (llvm::any_of(call_.args(), constant_in)) simplify(*body);
    return body;
  }

  // `whole` takes over if a lane gives up.
  Function* vectorise(Function& body, Function* whole) {
    const auto prepared = make_lane_function(body, form_);
    if (const auto* found = std::get_if<obstacle>(&prepared))
      throw std::runtime_error("a math function has no vector form because of " + found->what +
                               "; this is a bug in ufunc");
    const lane_analysis analysis(std::get<lane_function>(prepared));
    auto* first = cast<llvm::FixedVectorType>(call_.getArgOperand(0)->getType());
    const vector_form form{.lanes = first->getNumElements(),
                           .mask_bits = set_.has_mask_registers ? 1 : first->getScalarSizeInBits()};

    Function* made = Function::Create(call_.getFunctionType(), Function::InternalLinkage,
                                      math_function_of(call_)->name + llvm::Twine(".vectors"), module_);
    made->setDoesNotThrow();
    made->setDoesNotAccessMemory();
    made->setWillReturn();
    compile_for(*made, set_, features_);
    ir_builder b(BasicBlock::Create(module_.getContext(), "", made));
    std::vector<Value*> words{llvm::PoisonValue::get(b.getPtrTy())};
    std::vector<Value*> arguments;
    for (llvm::Argument& given : made->args()) {
      arguments.push_back(&given);
      words.push_back(
          b.CreateBitCast(&given, llvm::VectorType::getInteger(cast<llvm::VectorType>(given.getType()))));
    }
    ir_builder giving_up(BasicBlock::Create(b.getContext(), "", made));
    giving_up.CreatePHI(b.getIntNTy(form.lanes), 1);
    whole != nullptr ? cast<Value>(giving_up.CreateRet(giving_up.CreateCall(whole, arguments)))
                     : giving_up.CreateUnreachable();
    group_results results = linearise(b, analysis, set_, form, words, giving_up.GetInsertBlock());
    b.CreateRet(b.CreateBitCast(results.words[{arguments.size(), 0}], call_.getType()));
    finish_vector_code(*made, "mem2reg");
    return made;
  }

  CallBase& call_;
  Module& module_;
  const instruction_set& set_;
  StringRef features_;
  site_body form_;
};

}  // namespace

// LLVM would split most math intrinsics into scalar calls, in every lane whether it is active or not.
bool has_vector_intrinsic(const CallBase& call) {
  if (isa<llvm::WithOverflowInst>(call)) return true;
  const math_function* known = math_function_of(call);
  const bool is_a_call = known != nullptr && (known->cost >= 10 || call.getType()->isIntegerTy());
  return !is_a_call && call.getIntrinsicID() != llvm::Intrinsic::powi &&
         llvm::isTriviallyVectorizable(call.getIntrinsicID());
}

Value* emit_vector_math(ir_builder& b, const CallBase& call, const instruction_set& set,
                        std::vector<Value*> arguments, Value* is_active) {
  // A stray special value in an idle lane would be slow.
  const double harmless = StringRef(math_function_of(call)->name) == "acosh" ? 2 : 0.75;
  for (Value*& argument : arguments) {
    Type* type = argument->getType();
    if (constant_in(argument) == nullptr)
      argument = b.CreateSelect(
          is_active, argument,
          type->isFPOrFPVectorTy() ? llvm::ConstantFP::get(type, harmless) : Constant::getNullValue(type));
  }
  const unsigned lanes = cast<llvm::FixedVectorType>(arguments[0]->getType())->getNumElements();
  const auto types = llvm::map_to_vector(arguments, [](Value* argument) { return argument->getType(); });
  return b.CreateCall(
      declare_marker(*b.GetInsertBlock()->getModule(),
                     fmt::format("{}.{}.{}", callee_name(&call).str(), lanes, set.name),
                     llvm::FixedVectorType::get(call.getType(), lanes), types, llvm::MemoryEffects::none()),
      arguments);
}

void expand_vector_math(Module& module, StringRef features) {
  llvm::MapVector<Function*, std::vector<CallBase*>> calls_in;
  for (auto* call : all_of_kind<CallBase>(module)) {
    if (is_own_math(*call) && call->getType()->isVectorTy()) calls_in[call->getFunction()].push_back(call);
  }
  std::map<std::vector<Value*>, Function*> expanded;  // by the constant arguments and the callee
  for (const auto& [caller, calls] : calls_in) {
    for (CallBase* call : calls) {
      std::vector<Value*> key{call->getCalledFunction()};
      for (Value* argument : call->args()) key.push_back(constant_in(argument));
      Function*& code = expanded[key];
      const auto is_its_set = [&](const instruction_set& set) {
        return callee_name(call).rsplit('.').second == set.name;
      };
      if (code == nullptr)
        code = math_expander(*call, *llvm::find_if(host().instruction_sets, is_its_set), features).expand();
      call->setCalledFunction(code);
      llvm::InlineFunctionInfo inlined;
      if (calls.size() <= most_inlined_calls) llvm::InlineFunction(*call, inlined);
    }
    finish_vector_code(*caller, "mem2reg");
  }
}

}  // namespace ufunc::tool::cpu
