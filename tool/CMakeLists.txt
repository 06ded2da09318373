file(GLOB sources CONFIGURE_DEPENDS *.cpp cpu/*.cpp)
file(GLOB gpu_sources CONFIGURE_DEPENDS gpu/*.cpp)
file(GLOB texts CONFIGURE_DEPENDS gpu/*.cuh gpu/*.ll cpu/*.ll)

add_executable(ufuncc ${sources})
add_executable(ufunc::ufuncc ALIAS ufuncc)
ufunc_embed_text(ufuncc ${texts})
target_include_directories(ufuncc PRIVATE . "${PROJECT_SOURCE_DIR}")
target_link_libraries(ufuncc PRIVATE ufunc_headers ufunc_fmt ufunc_clang)
if(TARGET ufunc_runtime)
  target_sources(ufuncc PRIVATE ${gpu_sources})
  target_link_libraries(ufuncc PRIVATE ufunc_runtime_internals)
endif()

# The build tree is laid out like an install, so ufuncc finds the headers and the runtime relative to itself.
set_target_properties(ufuncc PROPERTIES RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/bin>")
if(NOT EXISTS "${PROJECT_BINARY_DIR}/include")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include" "${PROJECT_BINARY_DIR}/include" SYMBOLIC)
endif()
