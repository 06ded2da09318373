// Functions that the tool has its own versions of, as C++ text, in place of those of the system's libraries.
#pragma once

#include "../ir/ir.hpp"

#include <functional>

namespace ufunc::tool {

class own_library {
 public:
  // `has` says which names the source defines, so that most files are spared the time to compile it.
  own_library(std::string_view source, std::function<bool(StringRef)> has)
      : source_(source), has_(std::move(has)) {}

  // Gives bodies to those that the module calls. Returns whether there were any.
  bool link_into(Module& module);

 private:
  std::string_view source_;
  std::function<bool(StringRef)> has_;
  std::string bitcode_;
};

// For the CPU, whose own could not run in vectors.
void link_complex_functions(Module& module);

}  // namespace ufunc::tool
