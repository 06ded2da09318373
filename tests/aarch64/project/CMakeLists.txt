# A part of the tests, built for AArch64 against an installed ufunc, as a user's project would be. These are left out:
# - those of interop and others that need MPI, Python, LLVM's OpenMP or a GPU, which a cross compiler does not bring;
# - those that look for races or run under a sanitizer, since qemu-user keeps this machine's memory order;
# - those that drive this machine's own compilers and run what they build, for which builds.py stands in;
# - those of huge sizes, since emulation is about twenty times slower.
cmake_minimum_required(VERSION 3.25)
project(ufunc_on_aarch64 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
# g++ would note each type that it has passed differently before version 10.
add_compile_options(-Wall -Wextra -Werror -Wno-psabi)
enable_testing()

find_package(ufunc REQUIRED)
# What follows PTX is the same for every host, and takes time.
set(UFUNC_ARCHITECTURES 90-virtual)
# Objects do not depend on an installed ufuncc, so a changed one must show in their flags.
get_target_property(ufuncc ufunc::ufuncc LOCATION)
file(SHA1 "${ufuncc}" ufuncc_hash)
add_compile_definitions(UFUNCC_HASH=${ufuncc_hash})

cmake_path(SET ufunc_SOURCE_DIR NORMALIZE "${PROJECT_SOURCE_DIR}/../../..")
set(tests "${ufunc_SOURCE_DIR}/tests")
include("${ufunc_SOURCE_DIR}/tool/cmake/embed_text.cmake")

# The emulator of kernels includes the runtime's own headers.
load_cache("${UFUNC_NATIVE_BUILD}" READ_WITH_PREFIX "" UFUNC_DOCTEST_INCLUDE_DIR UFUNC_CUDA_INCLUDE_DIR
           UFUNC_FMT_INCLUDE_DIR UFUNC_HOST_COMPILER)
get_target_property(has_kernels ufunc::runtime UFUNC_WITH_CUDA)
add_library(ufunc_runtime_internals INTERFACE)
target_include_directories(ufunc_runtime_internals INTERFACE "${ufunc_SOURCE_DIR}")
target_link_libraries(ufunc_runtime_internals INTERFACE ufunc::runtime)
set(host_module_flags --target=aarch64-linux-gnu)
include("${tests}/support/programs.cmake")

function(add_tests_from folder name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;LIBRARIES")
  list(TRANSFORM arg_SOURCES PREPEND "${tests}/${folder}/")
  ufunc_add_test(${name} ${arg_UNPARSED_ARGUMENTS} SOURCES ${arg_SOURCES} LIBRARIES ${arg_LIBRARIES})
endfunction()

foreach(name IN ITEMS elementwise layouts folds scatter captured_arrays floating_point conversions rows applied_shapes reproducible)
  add_tests_from(calls ${name} SOURCES ${name}.cpp)
endforeach()
add_tests_from(calls header_only HEADER_ONLY SOURCES floating_point.cpp conversions.cpp folds.cpp)
add_tests_from(runtime workers HEADER_ONLY SOURCES workers.cpp)
add_tests_from(runtime small_stacks SOURCES small_stacks.cpp)
add_executable(test_process "${tests}/runtime/process.cpp")
target_link_libraries(test_process PRIVATE ufunc_test_main)
ufunc_compile(test_process OPTIONS --verify-steps)
# qemu-user 7.2 fails an assertion of its own when the child of a process with several threads starts one.
ufunc_add_check(process test_process "--test-case-exclude=a forked child has the CPU's threads again*")
add_tests_from(units units HEADER_ONLY SOURCES plans.cpp policy.cpp printing.cpp)
target_include_directories(test_units PRIVATE "${ufunc_SOURCE_DIR}" "${UFUNC_FMT_INCLUDE_DIR}")
target_compile_definitions(test_units PRIVATE FMT_HEADER_ONLY)
add_subdirectory("${tests}/language" language)
add_subdirectory("${tests}/libraries" libraries)

add_tests_from(math math_hashes SOURCES hashes.cpp sites.cpp arguments.cpp)
add_executable(path_tracer "${ufunc_SOURCE_DIR}/examples/path_tracer.cpp")
target_compile_options(path_tracer PRIVATE -ffp-contract=off)
ufunc_compile(path_tracer)
ufunc_add_check(picture tests/math/picture neon ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:path_tracer>)

# The runtime's launches, staging and streams run against the fake driver.
if(has_kernels)
  add_library(ufunc_cuda_headers INTERFACE)
  target_include_directories(ufunc_cuda_headers SYSTEM INTERFACE "${UFUNC_CUDA_INCLUDE_DIR}")
  include("${tests}/runtime/fake_driver.cmake")
  ufunc_add_fake_driver(fake_driver)
  add_tests_from(runtime host_data SOURCES host_data.cpp LIBRARIES ufunc_cuda_headers)
  set_tests_properties(host_data PROPERTIES ENVIRONMENT
                       "LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/fake_driver;FAKE_MEMORY=100000000")
endif()

cmake_path(SET install_folder NORMALIZE "${ufuncc}/../..")
find_program(UFUNC_FILECHECK FileCheck-19 REQUIRED)
ufunc_add_check(steps python3 tests/steps/check.py "${ufuncc}" "${UFUNC_FILECHECK}" "${CMAKE_CXX_COMPILER}")
ufunc_add_check(builds python3 tests/aarch64/builds.py "${install_folder}" clang++-19)
