// Prints one function.
#pragma once

#include "../../stops/refusal.hpp"
#include "values.hpp"

namespace ufunc::tool::print {

struct printed_function {
  std::string declaration;  // with the struct that it returns, if it has several scalars; empty for an entry
  std::string definition;
};

// Whether printing the instruction would be refused.
std::optional<refusal> why_unprintable(Instruction& instruction);

printed_function print_function(Function& function, bool is_entry, const symbol_names& symbols);

}  // namespace ufunc::tool::print
