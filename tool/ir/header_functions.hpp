// The functions of ufunc's own headers that the tool knows by mangled name. tests/steps/check.py looks for
// each one in real code, so a name that changes in the headers alone fails a test.
#pragma once

#include "symbol_names.hpp"

#include <string_view>

namespace ufunc::tool {

struct header_function {
  std::string_view start;  // of the mangled name, without the ABI tag
  // Template arguments come between a class's name and its member's. Empty stands for any member.
  std::string_view member{};

  bool matches(std::string_view symbol) const {
    return untagged(symbol).starts_with(start) && symbol.find(member) != std::string_view::npos;
  }
};

namespace in_headers {

// These are in arrays/element_access.hpp. data_of gives the address of an array's elements. Inside a function
// on the CPU, it gets those of an array on a GPU from host_copy_of.
inline constexpr header_function data_of{"_ZN5ufunc6detail7data_ofE"};
inline constexpr header_function is_inside_function{"_ZN5ufunc6detail18is_inside_functionEv"};
inline constexpr header_function host_copy_of{"_ZN5ufunc6detail12host_copy_ofE"};

// This is in typed/signature.hpp, and turns an element into a parameter's type.
inline constexpr header_function convert{"_ZN5ufunc6detail7convertI"};

// These are in typed/expression.hpp. An `applied` is one function of an expression, and pass_to holds its
// arguments. They arrive through argument_steps, and a T& comes from an updated_leaf.
inline constexpr header_function applied{"_ZNK5ufunc6detail7applied"};
inline constexpr header_function pass_to{"_ZNK5ufunc6detail8children", "7pass_to"};
inline constexpr header_function argument_steps{"_ZN5ufunc6detail14argument_steps"};
inline constexpr header_function updated_leaf{"_ZNK5ufunc6detail12updated_leaf"};

}  // namespace in_headers
}  // namespace ufunc::tool
