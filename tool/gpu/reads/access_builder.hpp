// What range checks and look-ups share while they rewrite the accesses of one function.
#pragma once

#include "packet.hpp"
#include "plan_accesses.hpp"

namespace ufunc::tool {

// start + index * scale + offset
struct indexed_address {
  Value* start;
  Value* index;
  std::uint64_t scale;
  std::uint64_t offset;
};

// Makes the access use another address, with the alignment that its plan has found.
void redirect(const access& which, Value* address);

// An IR builder with the pieces that both kinds of translation are made of. Like any other instruction, a
// check goes before the instruction at which the builder stands.
class access_builder : public ir_builder {
 public:
  // Gives a variable for each span of the element's own, with its start and its size in bytes.
  using span_bounds_source = llvm::function_ref<llvm::ArrayRef<GlobalVariable*>()>;

  access_builder(pointer_flow& given_flow, packet_builder& given_packet, Function& given_function,
                 span_bounds_source span_bounds)
      : ir_builder(given_function.getContext()),
        flow(given_flow),
        regions(given_flow.regions()),
        packet(given_packet),
        function(given_function),
        span_bounds_(span_bounds) {}

  // Loads a 64-bit member.
  Value* word(Value* structure, std::size_t offset);
  Value* number(Value* pointer);
  // Tells the compiler that the pointer leads to the GPU's global memory.
  Value* as_global(Value* pointer);
  Value* is_aligned(Value* pointer, llvm::Align alignment);
  // Whether the pointer leads to the element's own memory, which needs no translation.
  Value* is_own(Value* pointer);

  // The user's name for what the access reads or writes. It is empty if there is none.
  std::string quoted_name(const access& which);
  // Stops the element for having left the memory that its pointer came from.
  void stray_unless(Value* is_fine, const access& which, Value* address);

  // Notes a load that reads one known place.
  void add_fixed_pointer(Value* load) { fixed_pointers_.insert(load); }
  // It succeeds only if the start is the very pointer that the runtime has read for the region.
  std::optional<indexed_address> as_indexed(const access& which);

  pointer_flow& flow;
  region_table& regions;
  packet_builder& packet;
  Function& function;

 private:
  span_bounds_source span_bounds_;
  llvm::SmallPtrSet<Value*, 8> fixed_pointers_;
};

}  // namespace ufunc::tool
