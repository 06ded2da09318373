# The library that every test program links, and the functions that add tests. The including project sets has_kernels,
# and may set host_module_flags, which Clang gets when a test compiles printed CUDA for the host.

add_library(ufunc_test_main STATIC "${CMAKE_CURRENT_LIST_DIR}/main.cpp" "${CMAKE_CURRENT_LIST_DIR}/sides.cpp")
target_include_directories(ufunc_test_main PUBLIC "${ufunc_SOURCE_DIR}/tests" "${UFUNC_DOCTEST_INCLUDE_DIR}")
target_compile_definitions(ufunc_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
# Expected values come from plain loops, which must not be fused either.
target_compile_options(ufunc_test_main PUBLIC -ffp-contract=off -UNDEBUG PRIVATE -O0)
target_link_libraries(ufunc_test_main PUBLIC ufunc::headers)

if(has_kernels)
  find_program(UFUNC_HOST_COMPILER clang++ HINTS "${UFUNC_LLVM_PREFIX}/bin")
  file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/host_modules")
  add_library(ufunc_host_module OBJECT "${CMAKE_CURRENT_LIST_DIR}/host_module.cpp")
  ufunc_embed_text(ufunc_host_module "${CMAKE_CURRENT_LIST_DIR}/cuda_on_host.cuh")
  set_target_properties(ufunc_host_module PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_definitions(ufunc_host_module PRIVATE UFUNC_HOST_COMPILER="${UFUNC_HOST_COMPILER}"
                                                       UFUNC_HOST_FLAGS="${host_module_flags}"
                                                       UFUNC_MODULE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}/host_modules")
  target_sources(ufunc_test_main PRIVATE "${CMAKE_CURRENT_LIST_DIR}/printed_backend.cpp")
  target_compile_definitions(ufunc_test_main PRIVATE UFUNC_WITH_CUDA)
  target_link_libraries(ufunc_test_main PRIVATE ufunc_host_module ufunc_runtime_internals)
endif()

# ufunc_add_check(name command...): a test that is any command. It exits with 77 to be reported as skipped.
function(ufunc_add_check name)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY "${ufunc_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()

# ufunc_add_test(name [HEADER_ONLY] SOURCES files... [LIBRARIES targets...]): a doctest program, built with
# ufuncc unless it is HEADER_ONLY. It is the target test_<name>, and runs in the root of the checkout.
function(ufunc_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "HEADER_ONLY" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE ufunc_test_main ufunc::headers ${arg_LIBRARIES})
  # Blocks and the engine are optimised whatever the level, and the rest of a test is not worth the time.
  target_compile_options(test_${name} PRIVATE -O0)
  if(NOT arg_HEADER_ONLY)
    ufunc_compile(test_${name} OPTIONS --verify-steps)
  endif()
  ufunc_add_check(${name} test_${name})
endfunction()
