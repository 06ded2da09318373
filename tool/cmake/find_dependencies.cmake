# Makes a target for each dependency that is present: ufunc_fmt, ufunc_clang and ufunc_cuda_headers.
# None is required, since the headers alone are a working library.

find_package(Threads REQUIRED)

# Only fmt's headers are used, so that programs do not depend on libfmt.so.
find_path(UFUNC_FMT_INCLUDE_DIR fmt/format.h)
if(NOT UFUNC_FMT_INCLUDE_DIR)
  return()
endif()
add_library(ufunc_fmt INTERFACE IMPORTED)
target_include_directories(ufunc_fmt INTERFACE "${UFUNC_FMT_INCLUDE_DIR}")
target_compile_definitions(ufunc_fmt INTERFACE FMT_HEADER_ONLY)

# LLVM's own CMake package would need a C compiler and the headers of half a dozen libraries.
# ufuncc must run during the build, so a cross build takes it from an install.
if(UFUNC_WITH_CLANG AND NOT CMAKE_CROSSCOMPILING)
  find_program(UFUNC_LLVM_CONFIG NAMES llvm-config-19 llvm-config-22 llvm-config)
endif()
if(UFUNC_WITH_CLANG AND NOT CMAKE_CROSSCOMPILING AND UFUNC_LLVM_CONFIG)
  execute_process(COMMAND "${UFUNC_LLVM_CONFIG}" --version OUTPUT_VARIABLE llvm_version)
  execute_process(COMMAND "${UFUNC_LLVM_CONFIG}" --prefix OUTPUT_VARIABLE UFUNC_LLVM_PREFIX
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  string(REGEX MATCH "^[0-9]+" UFUNC_LLVM_MAJOR "${llvm_version}")
  if(NOT UFUNC_LLVM_MAJOR MATCHES "^(19|22)$")
    message(STATUS "ufunc: ufuncc is left out, because ${UFUNC_LLVM_CONFIG} is of LLVM ${UFUNC_LLVM_MAJOR}; set "
                   "UFUNC_LLVM_CONFIG to the llvm-config of LLVM 19 or 22")
  else()
    set(in_llvm PATHS "${UFUNC_LLVM_PREFIX}" PATH_SUFFIXES include lib lib64 NO_DEFAULT_PATH)
    find_path(UFUNC_CLANG_INCLUDE_DIR clang/CodeGen/ModuleBuilder.h ${in_llvm})
    find_library(UFUNC_CLANG_LIBRARY clang-cpp ${in_llvm})
    find_library(UFUNC_LLVM_LIBRARY LLVM ${in_llvm})
    if(UFUNC_CLANG_INCLUDE_DIR AND UFUNC_CLANG_LIBRARY AND UFUNC_LLVM_LIBRARY)
      add_library(ufunc_clang INTERFACE IMPORTED)
      target_include_directories(ufunc_clang INTERFACE "${UFUNC_CLANG_INCLUDE_DIR}")
      target_link_libraries(ufunc_clang INTERFACE "${UFUNC_CLANG_LIBRARY}" "${UFUNC_LLVM_LIBRARY}")
    endif()
  endif()
endif()

# libcuda and libnvrtc are opened at run time, so the headers are all that the build needs.
if(UFUNC_WITH_CUDA)
  find_program(UFUNC_NVCC nvcc)
  set(nvcc_prefix "")
  if(UFUNC_NVCC)
    file(REAL_PATH "${UFUNC_NVCC}" nvcc_prefix)
    cmake_path(GET nvcc_prefix PARENT_PATH nvcc_prefix)
    cmake_path(GET nvcc_prefix PARENT_PATH nvcc_prefix)
  endif()
  find_path(UFUNC_CUDA_INCLUDE_DIR nvrtc.h PATH_SUFFIXES include "targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include"
            HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_HOME ENV CUDA_PATH ${nvcc_prefix} /usr/local/cuda)
  if(UFUNC_CUDA_INCLUDE_DIR AND EXISTS "${UFUNC_CUDA_INCLUDE_DIR}/cuda.h")
    cmake_path(GET UFUNC_CUDA_INCLUDE_DIR PARENT_PATH UFUNC_CUDA_PREFIX)
    # NVIDIA's installers, conda and Debian each have a place of their own for it.
    find_path(UFUNC_NVRTC_FOLDER NAMES libnvrtc.so libnvrtc.so.13 libnvrtc.so.12 NO_DEFAULT_PATH
              PATHS "${UFUNC_CUDA_PREFIX}" PATH_SUFFIXES lib64 lib "lib/${CMAKE_LIBRARY_ARCHITECTURE}")
    add_library(ufunc_cuda_headers INTERFACE IMPORTED)
    target_include_directories(ufunc_cuda_headers INTERFACE "${UFUNC_CUDA_INCLUDE_DIR}")
  endif()
endif()
