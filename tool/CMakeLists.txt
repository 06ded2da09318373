add_subdirectory(kernels)

# Each group is one translation unit in a unity build, where most of the time goes to LLVM's headers.
file(GLOB front CONFIGURE_DEPENDS settings/*.cpp front/*.cpp driver/*.cpp ir/llvm_versions.cpp)
file(GLOB host CONFIGURE_DEPENDS ir/*.cpp facts/*.cpp sites/*.cpp math/*.cpp cpu/*.cpp records/*.cpp)
file(GLOB gpu CONFIGURE_DEPENDS stops/*.cpp pointers/*.cpp gpu/*.cpp gpu/*/*.cpp)
file(GLOB rows CONFIGURE_DEPENDS rows/*.cpp cpu/along_rows.cpp)
list(REMOVE_ITEM host ${rows} ${front})
file(GLOB link CONFIGURE_DEPENDS units/*.cpp link/*.cpp)

add_library(ufunc_steps STATIC ${front} ${host} ${gpu} ${rows} ${link} $<TARGET_OBJECTS:ufunc_kernel_source>)
foreach(group IN ITEMS front host gpu rows link)
  set_source_files_properties(${${group}} PROPERTIES UNITY_GROUP ${group})
endforeach()
set_target_properties(ufunc_steps PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
file(GLOB math CONFIGURE_DEPENDS ../runtime/math/*.hpp ../runtime/math/fits/*.hpp)
ufunc_embed_text(ufunc_steps ${math} gpu/c_library.ipp gpu/cpp_library.ipp gpu/print/prelude.cuh gpu/print/host_reads.cuh
                 gpu/print/scratch_space.cuh gpu/print/math_builtins.cuh gpu/containers.ipp ir/complex_functions.ipp
                 gpu/debug_mode.ipp gpu/libcxx.ipp)
target_link_libraries(ufunc_steps PUBLIC ufunc_runtime_internals ufunc_clang)
target_compile_definitions(ufunc_steps PRIVATE
  UFUNC_CUDA_INCLUDE_FOLDER="$<$<TARGET_EXISTS:ufunc_cuda_headers>:${UFUNC_CUDA_INCLUDE_DIR}>"
  UFUNC_LLVM_PREFIX="${UFUNC_LLVM_PREFIX}"
  UFUNC_NVRTC_FOLDER="$<$<TARGET_EXISTS:ufunc_cuda_headers>:${UFUNC_NVRTC_FOLDER}>"
  $<$<TARGET_EXISTS:ufunc_cuda_headers>:UFUNC_WITH_CUDA>)
# The tool's time is spent inside LLVM and NVRTC, so optimising it would only slow its own build.
target_compile_options(ufunc_steps PUBLIC -O0)

add_executable(ufuncc main.cpp)
add_executable(ufunc::ufuncc ALIAS ufuncc)
target_link_libraries(ufuncc PRIVATE ufunc_steps)
target_compile_definitions(ufuncc PRIVATE UFUNC_VERSION="${PROJECT_VERSION}")

# The build tree is laid out like an install, so ufuncc finds the headers and the runtime relative to itself.
set_target_properties(ufuncc PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/bin>"
  UFUNC_BUILT_AT "${PROJECT_BINARY_DIR}/bin/ufuncc"
  INSTALL_RPATH "${UFUNC_LLVM_PREFIX}/lib")
if(NOT EXISTS "${PROJECT_BINARY_DIR}/include")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include" "${PROJECT_BINARY_DIR}/include" SYMBOLIC)
endif()
