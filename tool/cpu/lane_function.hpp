// A body in the form that the vectoriser takes: values in, values out, and nothing that cannot run under a
// mask.
#pragma once

#include "../facts/site_facts.hpp"
#include "../ir/ir.hpp"

#include <variant>

namespace ufunc::tool::cpu {

// Markers in a lane function.
// (i32 slot, i32 word, value). The word's bytes complete the name.
inline constexpr llvm::StringLiteral output_marker = "ufunc.output.";
// (i1): the body's result.
inline constexpr llvm::StringLiteral stored_marker = "ufunc.stored";
// (i1): if true, the body goes on to a throw or a cold path, which only the scalar code can take.
inline constexpr llvm::StringLiteral give_up_marker = "ufunc.give_up";
// ptr (ptr first, ptr last, ptr each) is the address of one load or store in a loop. The lanes' addresses
// follow one another from `first`; but if `last` is not null, only if that agrees. Otherwise they are `each`.
inline constexpr llvm::StringLiteral adjacent_marker = "ufunc.adjacent";

// Of a loop's lane function, which may write any memory.
inline constexpr llvm::StringLiteral loop_lanes_attribute = "ufunc.loop_lanes";
inline bool is_loop_lane(const Function& lane) { return lane.hasFnAttribute(loop_lanes_attribute); }

inline Function* lane_marker(Module& module, const llvm::Twine& name, llvm::ArrayRef<Type*> parameters) {
  Function* marker = declare_marker(module, name.str(), Type::getVoidTy(module.getContext()), parameters,
                                    llvm::MemoryEffects::inaccessibleMemOnly());
  marker->addFnAttr(llvm::Attribute::NoMerge);
  return marker;
}

// A local is moved as a row of equal words.
struct local_words {
  unsigned bytes = 0;
  unsigned count = 0;
  bool is_read = false;
  bool is_written = false;
  bool is_span = false;  // its second word, the length, is the same in every lane
};

// What keeps a body scalar, or some of its elements.
struct obstacle {
  const llvm::DILocation* at = nullptr;
  std::string what;
};

struct lane_function {
  // void (ptr state, the words of each local that is read...). It has one return, branches but no switch, and
  // loops in LCSSA and simplified form. That of a for_each also takes the last coordinate of the first lane
  // and of the last.
  Function* function = nullptr;
  std::vector<local_words> locals;
  bool is_masked = false;
  bool shares_spans = false;               // their first words are the same in every lane too
  std::optional<obstacle> cold_path = {};  // the first at which lanes give up, if it is not just a throw
};

// `entry` is optimised, and stays as it is.
std::variant<lane_function, obstacle> make_lane_function(Function& entry, const site_body& body);

}  // namespace ufunc::tool::cpu
