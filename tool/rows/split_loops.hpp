// Takes the loops over rows out of a body, so that a target can spread their trips over threads or lanes.
//
// In `for (i...) total += exp(x[i] - top)`, the items of `x` are a *stream*, and `total` is *carried*. The
// exponential is a *term*: it needs nothing of other trips. The addition is the *carry*, which must go trip
// by trip unless its order is free. A target's code runs as many of the first trips as it likes, and the loop
// itself, where it is still needed, goes on from there. That is how a loop with a `break` finds its very
// trip.
#pragma once

#include "trip_functions.hpp"

namespace ufunc::tool::rows {

// As in rows.cuh.
enum class loop_order : std::uint8_t { any, in_order, alone };

struct split_loop {
  loop_order order = loop_order::any;
  bool can_leave = false;  // the functions may return false
  bool is_exact = true;    // the result does not depend on how the trips are dealt out
  bool is_nested = false;
  bool writes_spans = false;
  Function* terms = nullptr;
  Function* carry = nullptr;  // the whole trip, unless the order is kept
  Function* combine = nullptr;
  std::vector<stream> streams;
  std::vector<Type*> term_types;
  std::vector<Type*> carried_types;
};

// The values of one run of a loop, as they are in memory.
struct loop_values {
  Value* count;  // an i64 of at most row_bytes_limit
  Value* given;
  std::vector<Value*> starts;
  std::vector<Value*> carried;  // the target's code replaces these with those after its trips
  std::vector<Value*> neutral;
};

class loop_target {
 public:
  virtual bool has_state() const = 0;
  virtual bool can_call(const Function& /*callee*/) const { return true; }
  virtual bool is_table(const Value* /*address*/) const { return false; }
  // Whether an element that takes this exit will come back, and make the loop's other trips too.
  virtual bool is_detour(const BasicBlock& /*exit*/) const { return false; }
  virtual bool accepts(const split_loop& loop) = 0;
  // For the loop that it has just accepted. Fewer trips than this are left to the loop itself.
  virtual std::uint64_t least_count(const split_loop& loop) const = 0;
  // Likewise. Returns the number of trips that are done, as an i64, which is all of them unless one leaves.
  virtual Value* emit(ir_builder& b, const split_loop& loop, loop_values& values) = 0;

 protected:
  ~loop_target() = default;
};

// The entry's loops must have been prepared. Returns the headers of the loops that stay for their last trips.
block_set split_loops(Function& entry, const site_facts& facts, loop_target& target);

}  // namespace ufunc::tool::rows
