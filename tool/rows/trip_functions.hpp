// One trip of a loop as a function, and its division into terms and carry.
//
// Each is like a body: i1 (ptr state, ptr given, ptr index, ptr streams..., ptr terms..., ptr carried...),
// where `given` holds what does not change in the loop, and the others are locals. It returns false if the
// trip would leave the loop. A target that needs no `state` has no such parameter.
#pragma once

#include "free_order.hpp"
#include "streams.hpp"

namespace ufunc::tool::rows {

// A phi whose value on trip k is `start + k * step`.
struct counter {
  llvm::PHINode* phi;
  Value* start;
  Value* step;

  Value* value_at(ir_builder& b, Value* trip) const;
};

// A bool takes a byte.
Type* type_in_memory(Type* type);
void store_value(ir_builder& b, Value* value, Value* address);
Value* load_value(ir_builder& b, Type* type, Value* address);
bool fits_a_local(Type* type);

Function* add_function_of_pointers(Module& module, std::size_t parameters, StringRef name);

struct trip_function {
  Function* function = nullptr;  // it has no terms
  std::vector<Value*> given;
  llvm::StructType* given_type = nullptr;
  unsigned first_stream = 0;  // among the parameters
  unsigned first_carried = 0;
};

struct trip_parts {
  const llvm::Loop& loop;
  const loop_memory& memory;
  llvm::ArrayRef<counter> counters;
  llvm::ArrayRef<llvm::PHINode*> carried;
  bool is_counted;  // so that the latch's own test is not needed
  bool has_state;
};

trip_function make_trip_function(const trip_parts& parts);

struct divided_trip {
  Function* terms = nullptr;  // null if the carry is all there is; it does not use its carried parameters
  Function* carry = nullptr;
  std::vector<Type*> term_types;  // in memory
};

// The terms are what needs no carried value. They may run for any later trip before the carry of this one.
divided_trip divide_trip(const trip_function& whole);

// i1 (ptr state, ptr carried..., ptr other carried...), which leaves the result in the first ones.
Function* make_combine_function(Module& module, const free_order& order,
                                llvm::ArrayRef<llvm::PHINode*> carried);

}  // namespace ufunc::tool::rows
