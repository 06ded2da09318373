// Turns one instruction of a lane function into code for all the lanes. Idle lanes never fault, trap or
// store.
#pragma once

#include "masks.hpp"

namespace ufunc::tool::cpu {

// A value that varies is a vector for each of its scalars, so a struct is several. One that does not is
// itself.
using wide_value = llvm::SmallVector<Value*, 1>;

// The scalars of a type.
std::vector<Type*> scalar_types(Type* type);

class widener {
 public:
  // `value_of` gives what has been made so far for a value of the lane function.
  widener(ir_builder& builder, const lane_analysis& analysis, const instruction_set& set,
          const vector_form& form, std::function<wide_value(Value*)> value_of)
      : b_(builder),
        analysis_(analysis),
        set_(set),
        lanes_(form.lanes),
        masks_(builder, form),
        value_of_(std::move(value_of)) {}

  Type* vector_of(Type* scalar) const { return llvm::FixedVectorType::get(scalar, lanes_); }
  // Vectors, even for a value that does not vary.
  wide_value vectors(Value* value);
  // Not for phis, branches or markers.
  wide_value widen(Instruction& instruction, Value* mask);

  // At the address of a load or a store.
  Value* load(Instruction& access, Value* mask);
  void store(llvm::StoreInst& access, Value* mask);
  Value* addresses(Instruction& access);

 private:
  // Returns what the chosen one does. `adjacent` is given the first lane's address.
  Value* move(Instruction& access, llvm::function_ref<Value*(Value*)> adjacent,
              llvm::function_ref<Value*()> scattered);
  Value* vector(Value* scalar_value) { return vectors(scalar_value)[0]; }
  Value* copy_of(Instruction& instruction, llvm::ArrayRef<Value*> operands, Type* type);
  wide_value rearrange(Instruction& instruction);
  wide_value widen_call(llvm::CallInst& call, Value* mask);
  wide_value call_lane_by_lane(llvm::CallInst& call, Value* mask);
  Value* private_copies(llvm::AllocaInst& local);
  void split(Value* whole, wide_value& scalars);
  Value* join(Type* type, llvm::ArrayRef<Value*>& scalars);

  ir_builder& b_;
  const lane_analysis& analysis_;
  const instruction_set& set_;
  unsigned lanes_;
  mask_builder masks_;
  std::function<wide_value(Value*)> value_of_;
};

}  // namespace ufunc::tool::cpu
