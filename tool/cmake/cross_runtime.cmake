# The target ufunc_cross_runtime builds the runtime library with UFUNC_CROSS_COMPILER, and puts it where ufuncc looks
# for it in a cross build: lib/ufunc/<architecture>/. The option may be a list, as in "clang++;--target=aarch64-linux-gnu".
include(ExternalProject)

block()
  execute_process(COMMAND ${UFUNC_CROSS_COMPILER} -dumpmachine OUTPUT_VARIABLE triple OUTPUT_STRIP_TRAILING_WHITESPACE
                  ERROR_QUIET)
  if(NOT triple MATCHES "^(aarch64|x86_64)-.*linux")
    message(FATAL_ERROR "ufunc: UFUNC_CROSS_COMPILER must be a compiler for Linux on AArch64 or x86-64, but "
                        "'${UFUNC_CROSS_COMPILER} -dumpmachine' printed '${triple}'; on Debian, install "
                        "g++-aarch64-linux-gnu and name aarch64-linux-gnu-g++")
  endif()
  set(architecture ${CMAKE_MATCH_1})
  set(flags ${UFUNC_CROSS_COMPILER})
  list(POP_FRONT flags compiler)
  list(JOIN flags " " flags)

  # The compiled copy kernels and the headers of fmt and CUDA are the same for every host, so this build's serve.
  set(cuda_settings -DUFUNC_WITH_CUDA=OFF)
  if(TARGET ufunc_cuda_headers)
    set(cuda_settings -DUFUNC_WITH_CUDA=ON "-DUFUNC_CUDA_INCLUDE_DIR=${UFUNC_CUDA_INCLUDE_DIR}"
                      "-DUFUNC_COPY_KERNELS=${PROJECT_BINARY_DIR}/runtime/copy_kernels.cpp")
  endif()
  set(folder "${PROJECT_BINARY_DIR}/lib/ufunc/${architecture}")
  ExternalProject_Add(ufunc_cross_runtime
    SOURCE_DIR "${PROJECT_SOURCE_DIR}"
    PREFIX "${PROJECT_BINARY_DIR}/cross_runtime"
    CMAKE_ARGS -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=${architecture} -DCMAKE_BUILD_TYPE=None
               "-DCMAKE_CXX_COMPILER=${compiler}" "-DCMAKE_CXX_FLAGS=${flags}" -DUFUNC_WERROR=${UFUNC_WERROR}
               -DUFUNC_ONLY_RUNTIME=ON "-DUFUNC_RUNTIME_FOLDER=${folder}"
               "-DUFUNC_FMT_INCLUDE_DIR=${UFUNC_FMT_INCLUDE_DIR}" ${cuda_settings}
    BUILD_ALWAYS ON
    BUILD_BYPRODUCTS "${folder}/libufunc_runtime.a"
    INSTALL_COMMAND ""
    DEPENDS ufunc_runtime)
  if(UFUNC_INSTALL)
    install(FILES "${folder}/libufunc_runtime.a" DESTINATION lib/ufunc/${architecture})
  endif()
endblock()
