// Where ufuncc's other parts are. They are found from its own path, so an install can be moved.
#pragma once

#include <string>

namespace ufunc::tool {

std::string include_folder();
// For the host. Throws if that is another kind of machine, for which none was built.
std::string runtime_library();

// It differs between any two builds of ufuncc.
std::string tool_identity();

// Clang's driver finds its own headers from this name; the program itself is never run.
std::string clang_program();
// Empty if it is not installed.
std::string openmp_library();

// Where the toolkit that ufunc was built with keeps NVRTC; empty if it was built without one.
std::string nvrtc_folder();

}  // namespace ufunc::tool
