ufunc_add_test(process SOURCES process.cpp)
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
