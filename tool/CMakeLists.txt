# Each group is one translation unit in a unity build, where most of the time goes to LLVM's headers.
file(GLOB front CONFIGURE_DEPENDS main.cpp driver/*.cpp front/*.cpp)
file(GLOB host CONFIGURE_DEPENDS *.cpp ir/*.cpp cpu/*.cpp)
file(GLOB gpu CONFIGURE_DEPENDS gpu/*.cpp gpu/print/*.cpp)
list(FILTER host EXCLUDE REGEX "/main\\.cpp$")

add_executable(ufuncc ${front} ${host} ${gpu})
add_executable(ufunc::ufuncc ALIAS ufuncc)
foreach(group IN ITEMS front host gpu)
  set_source_files_properties(${${group}} PROPERTIES UNITY_GROUP ${group})
endforeach()
ufunc_embed_text(ufuncc gpu/c_library.ipp gpu/print/prelude.cuh)
target_link_libraries(ufuncc PRIVATE ufunc_runtime_internals ufunc_clang)
target_compile_definitions(ufuncc PRIVATE
  UFUNC_VERSION="${PROJECT_VERSION}"
  UFUNC_LLVM_PREFIX="${UFUNC_LLVM_PREFIX}"
  UFUNC_NVRTC_FOLDER="$<$<TARGET_EXISTS:ufunc_cuda_headers>:${UFUNC_CUDA_PREFIX}/lib64>")
# The tool's time is spent inside LLVM and NVRTC, so optimising it would only slow its own build.
target_compile_options(ufuncc PRIVATE -O0)

# The build tree is laid out like an install, so ufuncc finds the headers and the runtime relative to itself.
set_target_properties(ufuncc PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/bin>"
  UFUNC_BUILT_AT "${PROJECT_BINARY_DIR}/bin/ufuncc"
  INSTALL_RPATH "${UFUNC_LLVM_PREFIX}/lib"
  UNITY_BUILD ON
  UNITY_BUILD_MODE GROUP)
if(NOT EXISTS "${PROJECT_BINARY_DIR}/include")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include" "${PROJECT_BINARY_DIR}/include" SYMBOLIC)
endif()
