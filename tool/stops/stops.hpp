// A kernel cannot throw, and a trap would kill the context. So wherever an element cannot go on, it calls a
// marker, which the printer turns into "report this stop, and store nothing".
#pragma once

#include "refusal.hpp"

namespace ufunc::tool {

inline constexpr llvm::StringLiteral stop_marker =
    "ufunc.stop";  // (i32 kind, ptr text); later (i32 code, ptr)
// A declaration whose name starts so stands for the prelude's function of the rest of that name.
inline constexpr llvm::StringLiteral prelude_prefix = "ufunc.prelude.";
// (ptr links, ptr address, i1 is_miss) tells the runtime which address a stop is about.
inline constexpr llvm::StringLiteral address_marker = "ufunc.prelude.note_address";
// (ptr heap, i64 bytes, i64 alignment, i1 is_on_stack) gives memory of the element's own, or null.
inline constexpr llvm::StringLiteral allocation_marker = "ufunc.prelude.scratch_allocate";
// i1 () is false in the copies of a body that neither search the snapshot nor note addresses; see map.cuh.
inline constexpr llvm::StringLiteral is_general_marker = "ufunc.prelude.is_general";

Value* call_prelude(ir_builder& b, StringRef name, Type* result, llvm::ArrayRef<Value*> arguments,
                    bool is_pure = false);

// The runtime tests whether the address is wild. `links` is null until the packet has been made.
struct noted_address {
  Value* links = nullptr;
  Value* address = nullptr;
};

// Ends the block at the builder's place with a stop. The text of an `uninitialised` one is its guard's
// symbol.
void stop_here(ir_builder& b, detail::stop_kind kind, StringRef text, noted_address noted = {});
// Leaves the builder where the code goes on.
void stop_unless(ir_builder& b, Value* condition, detail::stop_kind kind, StringRef text,
                 noted_address noted = {});

// Until the stops are numbered.
// The text of a stop that only ends the element, because another has reported one.
inline constexpr llvm::StringLiteral unreported_stop = "unreported";

detail::stop_kind kind_of_stop(const CallBase& marker);
StringRef text_of_stop(const CallBase& marker);

// Gives each marker in these functions the code of its entry in the result.
std::vector<lowered_stop> number_stops(llvm::ArrayRef<Function*> functions, const source_map& sources);
std::uint32_t code_of_stop(std::size_t index, detail::stop_kind kind);

}  // namespace ufunc::tool
