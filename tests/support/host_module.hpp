// A module's printed CUDA, compiled for the host and loaded.
#pragma once

#include <string>

namespace ufunc::test {

// Whether this machine has the compiler and the folder that the build found.
bool can_build_host_modules();

// Takes cuLaunchKernel's parameters. Returns false if the kernel overran its shared memory.
using host_kernel = bool (*)(void** parameters, unsigned blocks, unsigned shared_bytes);

// Compiled libraries are kept in the build folder, by content. Throws if the source does not compile.
void* load_host_module(const std::string& source);
host_kernel find_host_kernel(void* module, const std::string& name);

}  // namespace ufunc::test
