# ufunc_add_fake_driver(name): one library that plays both the driver and NVRTC, in a folder of that name.
function(ufunc_add_fake_driver name)
  add_library(${name} MODULE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/fake_driver.cpp")
  target_compile_options(${name} PRIVATE -O0)
  target_include_directories(${name} PRIVATE "${ufunc_SOURCE_DIR}/tests")
  target_link_libraries(${name} PRIVATE ufunc_host_module ufunc_cuda_headers)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${name} OUTPUT_NAME cuda SUFFIX .so.1)
  add_custom_command(TARGET ${name} POST_BUILD COMMAND "${CMAKE_COMMAND}" -E create_symlink libcuda.so.1 ${name}/libnvrtc.so.13)
endfunction()
