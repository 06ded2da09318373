// Finds out, by preprocessing it, whether a source is one for Clang.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ufunc::tool {

// Of C++20's modules. A unit that provides one must also write a file for those that import it.
enum class module_use : std::uint8_t { none, imports, provides };

struct file_survey {
  bool includes_ufunc = false;
  module_use modules = module_use::none;
};

// `arguments` is a whole command line for Clang's driver, with one source file. It preprocesses only as far
// as it must, and finds nothing if Clang cannot start.
file_survey survey_file(const std::vector<std::string>& arguments);

}  // namespace ufunc::tool
