// Where ufuncc's other parts are. They are found from its own path, so an install can be moved.
#pragma once

#include <string>
#include <vector>

namespace ufunc::tool {

std::string include_folder();
// They put that folder on a compiler's search path.
std::vector<std::string> own_header_flags();

inline constexpr const char* runtime_file_name = "libufunc_runtime.a";
// The ready-built one for the host. If that is another kind of machine, it need not exist.
std::string runtime_library();
// See tool/cmake/runtime_source.cmake.
std::string runtime_source_folder();
// Where the runtime's sources may find CUDA's headers.
std::vector<std::string> cuda_include_folders();

// It differs between any two builds of ufuncc.
std::string tool_identity();

// Clang's driver finds its own headers from this name; the program itself is never run.
std::string clang_program();
// Empty if it is not installed.
std::string openmp_library();

// Where the toolkit that ufunc was built with keeps NVRTC; empty if it was built without one.
std::string nvrtc_folder();

}  // namespace ufunc::tool
