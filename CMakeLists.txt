cmake_minimum_required(VERSION 3.25)
project(ufunc VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "NumPy's ufuncs for plain C++, on GPUs and CPUs")

option(UFUNC_WITH_CLANG "Build ufuncc if Clang's libraries are found" ON)
option(UFUNC_WITH_CUDA "Build GPU support if the CUDA toolkit is found" ON)
option(UFUNC_WERROR "Treat warnings in ufunc's own code as errors" OFF)
option(UFUNC_INSTALL "Add the install rules and the packages" ${PROJECT_IS_TOP_LEVEL})
set(UFUNC_ARCHITECTURES "" CACHE STRING "GPU architectures for targets that name none; empty for ufuncc's default")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests and benchmarks" ON)
  option(UFUNC_BUILD_EXAMPLES "Build the examples" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()

# Directory options reach our own targets only, never a consumer's.
add_compile_options(-Wall -Wextra $<$<BOOL:${UFUNC_WERROR}>:-Werror>)

include(tool/cmake/find_dependencies.cmake)
include(tool/cmake/embed_text.cmake)
include(tool/cmake/ufunc_compile.cmake)

add_library(ufunc_headers INTERFACE)
add_library(ufunc::headers ALIAS ufunc_headers)
target_include_directories(ufunc_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                   $<INSTALL_INTERFACE:include>)
target_compile_features(ufunc_headers INTERFACE cxx_std_20)
target_link_libraries(ufunc_headers INTERFACE Threads::Threads)

if(TARGET ufunc_clang)
  add_subdirectory(runtime)
  add_subdirectory(tool)
endif()

if(UFUNC_INSTALL)
  include(tool/cmake/install.cmake)
endif()
if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
if(PROJECT_IS_TOP_LEVEL AND UFUNC_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
