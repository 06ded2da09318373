// Symbols' names as a user would write them.
#pragma once

#include <string>
#include <string_view>

namespace ufunc::tool {

// The link adds this and a number to a name that several files or libraries use for different things.
inline constexpr std::string_view renaming_mark = ".in";

// The symbol without the namespace of ufunc's ABI tag at its start, and without libc++'s tags, so that its
// start and end can be matched. It may no longer be a valid mangled name.
std::string untagged(std::string_view symbol);

// Demangled, and without that mark or the namespace of ufunc's ABI tag.
std::string readable_name(std::string_view symbol);

// Likewise, but a function's lacks its parameters and template arguments.
std::string short_name(std::string_view symbol);

// A site's name as an identifier of moderate length, which starts with a letter: lambda_at_main_cpp_12.
std::string as_identifier(std::string_view name);

}  // namespace ufunc::tool
