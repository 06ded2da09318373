// A module's printed CUDA, compiled for the host and loaded.
#pragma once

#include <string>

namespace ufunc::test {

// Whether this machine has the compiler and the folder that the build found.
bool can_build_host_modules();

// Says whether a GPU would have the bytes, beyond a kernel's locals, parameters and constants.
using memory_test = bool (*)(const void* address, std::size_t bytes);

// Takes cuLaunchKernel's parameters. Returns false if the kernel overran its shared memory, or if a printed
// function touched memory that a GPU would not have.
using host_kernel = bool (*)(void** parameters, unsigned blocks, unsigned threads, unsigned shared_bytes,
                             memory_test is_gpu_memory);

// Compiled libraries are kept in the build folder, by content. Throws if the source does not compile.
void* load_host_module(const std::string& source);
host_kernel find_host_kernel(void* module, const std::string& name);

}  // namespace ufunc::test
