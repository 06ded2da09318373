# The generator of kernels needs neither LLVM nor a CUDA header. ufuncc uses it, and so does the program that compiles
# the runtime's copy kernels.
file(GLOB skeletons CONFIGURE_DEPENDS *.cuh)
add_library(ufunc_kernel_source OBJECT kernel_source.cpp)
ufunc_runtime_part(ufunc_kernel_source)
ufunc_embed_text(ufunc_kernel_source ../../runtime/kernels/parameters.hpp
                 ../../include/ufunc/detail/seams/segment_stop.ipp ${skeletons})
# The text of a header is included by the same path as the header.
target_include_directories(ufunc_kernel_source PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/embedded/include")
target_compile_options(ufunc_kernel_source PRIVATE -O0)

if(TARGET ufunc_cuda_headers)
  add_executable(ufunc_build_copy_kernels build_copy_kernels.cpp)
  ufunc_runtime_part(ufunc_build_copy_kernels)
  target_compile_options(ufunc_build_copy_kernels PRIVATE -O0)
  target_link_libraries(ufunc_build_copy_kernels PRIVATE ufunc_kernel_source ufunc_nvrtc Threads::Threads ${CMAKE_DL_LIBS})
endif()
