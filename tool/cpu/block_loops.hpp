// The loops around a body. A block has the type of a detail::cpu_block_function.
#pragma once

#include "lane_analysis.hpp"
#include "lean_copy.hpp"

namespace ufunc::tool::cpu {

// Of each function that is made here: a word for the kind of its loop.
inline constexpr const char* loop_attribute = "ufunc-loop";

// void (state, locals, end, stored, begin): one element after another.
Function* make_scalar_range(Function& entry, const site_body& body);

Function* make_scalar_block(Function& scalar_range);

// `scalar_range` takes the groups in which a lane gives up, and the last few elements if that changes no
// bits. `for_few`, unless it is null, is a block that takes the calls that cannot fill one group.
Function* make_vector_block(const lane_analysis& analysis, const instruction_set& set,
                            const vector_form& form, Function& scalar_range, Function* for_few);

// These two make a detail::lean_function.
Function* make_lean_vectors(const lane_analysis& analysis, const instruction_set& set,
                            const vector_form& form);
Function* make_lean_scalars(const lean_copy& lean, const site_body& body);

// As in detail::partial_block.
struct block_parts {
  Function* lean = nullptr;
  Constant* whole = nullptr;
  Constant* turn_lock = nullptr;
  std::uint32_t lanes = 1;
  bool reads_written_globals = false;
  bool may_wait_for_setup = false;
  bool repeats_elements = false;
};

// For `whole`.
Constant* pointer_to(Function& block);
// All the bodies of a site share one.
Constant* turn_lock_of(Module& module);

Function* make_partial_block(Module& module, const site_body& body, const block_parts& parts);

}  // namespace ufunc::tool::cpu
