// Brings a body's loops into the forms that can be split.
#pragma once

#include "span_uses.hpp"

namespace ufunc::tool::rows {

// The entry may then be called only with spans of fewer bytes than this.
inline constexpr std::uint64_t row_bytes_limit = detail::row_bytes_limit;

// Turns the fills of spans, and the copies to them, back into loops.
void spell_out_copies(Function& entry, const site_body& body);

// No written span may escape.
void prepare_loops(Function& entry, const site_body& body);

}  // namespace ufunc::tool::rows
