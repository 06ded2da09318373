ufunc_add_test(process SOURCES process.cpp)
ufunc_add_test(small_stacks SOURCES small_stacks.cpp)
ufunc_add_test(small_stacks_header_only HEADER_ONLY SOURCES small_stacks.cpp)
ufunc_add_test(workers HEADER_ONLY SOURCES workers.cpp)
if(NOT has_kernels)
  ufunc_add_check(runtime_with_cuda sh -c "exit 77")
  return()
endif()

ufunc_add_test(neighbours SOURCES neighbours.cpp LIBRARIES ufunc_cuda_headers)

# One library plays both the driver and NVRTC; its twin lacks a symbol.
foreach(name IN ITEMS fake_driver old_driver)
  add_library(${name} MODULE fake_driver.cpp)
  target_compile_options(${name} PRIVATE -O0)
  target_include_directories(${name} PRIVATE ..)
  target_link_libraries(${name} PRIVATE ufunc_host_module ufunc_cuda_headers)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${name} OUTPUT_NAME cuda SUFFIX .so.1)
  add_custom_command(TARGET ${name} POST_BUILD COMMAND "${CMAKE_COMMAND}" -E create_symlink libcuda.so.1 ${name}/libnvrtc.so.13)
endforeach()
target_compile_definitions(old_driver PRIVATE WITHOUT_POOLS)

add_executable(typical_program typical_program.cpp)
target_compile_options(typical_program PRIVATE -O0)
ufunc_compile(typical_program)
ufunc_add_check(driver_failures python3 tests/runtime/driver_failures.py "${CMAKE_CURRENT_BINARY_DIR}" $<TARGET_FILE:ufuncc>)

# The same program on several threads, over a runtime that is itself built with each sanitizer.
get_target_property(runtime_sources ufunc_runtime SOURCES)
list(FILTER runtime_sources EXCLUDE REGEX "copy_kernels|TARGET_OBJECTS|host/engine|thread_sanitizer")
foreach(kind IN ITEMS thread address)
  add_executable(${kind}_sanitizer typical_program.cpp ${runtime_sources})
  ufunc_runtime_part(${kind}_sanitizer)
  set_target_properties(${kind}_sanitizer PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${kind}_sanitizer PRIVATE -O0 -fsanitize=${kind})
  target_link_options(${kind}_sanitizer PRIVATE -fsanitize=${kind})
  ufunc_compile(${kind}_sanitizer)
  # Some kernels place memory where the sanitizers do not expect it, unless told not to randomise.
  # The leak checker of g++ 12 guesses the bounds of a loaded library's thread-local data, and can crash on them.
  ufunc_add_check(${kind}_sanitizer "${CMAKE_COMMAND}" -E env "LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/fake_driver"
                  ASAN_OPTIONS=intercept_tls_get_addr=0 UFUNC_THREADS=4 UFUNC_TARGET=auto
                  setarch -R $<TARGET_FILE:${kind}_sanitizer> threads)
  set_tests_properties(${kind}_sanitizer PROPERTIES FAIL_REGULAR_EXPRESSION "WRONG;error")
endforeach()
