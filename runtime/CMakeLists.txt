file(GLOB sources CONFIGURE_DEPENDS *.cpp kernels/*.cpp launch/*.cpp)
file(GLOB skeletons CONFIGURE_DEPENDS kernels/*.cuh)
if(NOT sources)
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  set(sources "${CMAKE_CURRENT_BINARY_DIR}/empty.cpp")
endif()

add_library(ufunc_runtime STATIC ${sources})
add_library(ufunc::runtime ALIAS ufunc_runtime)
ufunc_embed_text(ufunc_runtime ${skeletons})
set_target_properties(ufunc_runtime PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  ARCHIVE_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/lib/ufunc>")
target_include_directories(ufunc_runtime PRIVATE "${PROJECT_SOURCE_DIR}" .)
target_link_libraries(ufunc_runtime PUBLIC ufunc_headers PRIVATE ${CMAKE_DL_LIBS})

# Linking these two would make them a part of the installed package.
foreach(headers IN ITEMS ufunc_fmt ufunc_cuda_headers)
  target_include_directories(ufunc_runtime SYSTEM PRIVATE $<TARGET_PROPERTY:${headers},INTERFACE_INCLUDE_DIRECTORIES>)
endforeach()
target_compile_definitions(ufunc_runtime PRIVATE FMT_HEADER_ONLY)

# For ufuncc and the tests, which include the runtime's own headers.
add_library(ufunc_runtime_internals INTERFACE)
target_include_directories(ufunc_runtime_internals INTERFACE "${PROJECT_SOURCE_DIR}" .)
target_link_libraries(ufunc_runtime_internals INTERFACE ufunc_runtime ufunc_fmt ufunc_cuda_headers)
