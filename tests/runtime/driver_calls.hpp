// A neighbour of ufunc's, which finds the driver for itself.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <stdexcept>
#include <string>

// The names are macros for their versioned symbols.
#define NAME_OF(function) #function
#define DRIVER(function, ...)                                                                        \
  reinterpret_cast<decltype(&function)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), NAME_OF(function)))( \
      __VA_ARGS__)
#define CUDA(function, ...) ufunc::test::check_driver(DRIVER(function, __VA_ARGS__), #function)

namespace ufunc::test {

inline void check_driver(CUresult result, const std::string& call) {
  if (result != CUDA_SUCCESS) throw std::runtime_error(call + " failed with " + std::to_string(result));
}

// Makes the primary context current, as cudart would, and a stream. By default that is not ordered with the
// legacy one.
inline CUstream join_context(unsigned flags = CU_STREAM_NON_BLOCKING) {
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  CUDA(cuInit, 0);
  CUDA(cuDevicePrimaryCtxRetain, &context, 0);
  CUDA(cuCtxSetCurrent, context);
  CUDA(cuStreamCreate, &stream, flags);
  return stream;
}

template <class T>
T* as_pointer(CUdeviceptr address) {
  return reinterpret_cast<T*>(address);
}

}  // namespace ufunc::test
