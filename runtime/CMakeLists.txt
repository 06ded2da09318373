# ufunc_runtime_part(target): the settings of everything that is compiled here.
function(ufunc_runtime_part target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                             VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")
  # Linking these would make them a part of the installed package.
  target_include_directories(${target} SYSTEM PRIVATE "${UFUNC_FMT_INCLUDE_DIR}"
                             "$<$<TARGET_EXISTS:ufunc_cuda_headers>:${UFUNC_CUDA_INCLUDE_DIR}>")
  target_compile_definitions(${target} PRIVATE FMT_HEADER_ONLY $<$<TARGET_EXISTS:ufunc_cuda_headers>:UFUNC_WITH_CUDA>)
  # A debug build of the user's program should still get fast loops.
  target_compile_options(${target} PRIVATE -O2)
endfunction()

# The program that compiles the copy kernels needs this before there is a runtime.
add_library(ufunc_nvrtc OBJECT modules/nvrtc.cpp)
ufunc_runtime_part(ufunc_nvrtc)

# These need no CUDA header.
file(GLOB host CONFIGURE_DEPENDS host/*.cpp policy/*.cpp)
add_library(ufunc_runtime STATIC ${host} $<TARGET_OBJECTS:ufunc_nvrtc>)
add_library(ufunc::runtime ALIAS ufunc_runtime)
ufunc_runtime_part(ufunc_runtime)
target_link_libraries(ufunc_runtime PUBLIC ufunc_headers PRIVATE ${CMAKE_DL_LIBS} m)
if(NOT UFUNC_ONLY_RUNTIME)
  set(UFUNC_RUNTIME_FOLDER "${PROJECT_BINARY_DIR}/lib/ufunc")
endif()
set_target_properties(ufunc_runtime PROPERTIES
  ARCHIVE_OUTPUT_DIRECTORY "$<1:${UFUNC_RUNTIME_FOLDER}>"
  EXPORT_PROPERTIES UFUNC_WITH_CUDA
  UFUNC_WITH_CUDA OFF
  UNITY_BUILD ON
  UNITY_BUILD_MODE GROUP)

# The math library's bits must not depend on a user's flags.
set_source_files_properties(host/scalar_math.cpp host/unfused_math.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-fast-math;-ffp-contract=off;-fno-math-errno;-ffunction-sections")
# Its functions would call themselves if a user's flags had them checked.
set_source_files_properties(host/thread_sanitizer.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)

# This program is in tool/kernels. A build for another machine could not run it, and is given what it wrote.
if(TARGET ufunc_cuda_headers AND NOT UFUNC_ONLY_RUNTIME)
  add_custom_command(OUTPUT copy_kernels.cpp DEPENDS ufunc_build_copy_kernels VERBATIM
                     COMMAND ufunc_build_copy_kernels "${UFUNC_NVRTC_FOLDER}" copy_kernels.cpp)
  set(UFUNC_COPY_KERNELS "${CMAKE_CURRENT_BINARY_DIR}/copy_kernels.cpp")
endif()

if(TARGET ufunc_cuda_headers)
  file(GLOB driver CONFIGURE_DEPENDS system/*.cpp driver/*.cpp memory/*.cpp modules/*.cpp backend/*.cpp)
  file(GLOB reads CONFIGURE_DEPENDS reads/*.cpp)
  file(GLOB work CONFIGURE_DEPENDS launch/*.cpp staging/*.cpp)
  list(FILTER driver EXCLUDE REGEX "/nvrtc\\.cpp$")
  set_source_files_properties(${driver} PROPERTIES UNITY_GROUP driver)
  set_source_files_properties(${work} PROPERTIES UNITY_GROUP work)
  set_source_files_properties(${reads} PROPERTIES UNITY_GROUP reads)
  target_sources(ufunc_runtime PRIVATE ${driver} ${work} ${reads} "${UFUNC_COPY_KERNELS}")
  set_target_properties(ufunc_runtime PROPERTIES UFUNC_WITH_CUDA ON)
endif()

# For ufuncc and the tests, which include the runtime's own headers.
add_library(ufunc_runtime_internals INTERFACE)
target_include_directories(ufunc_runtime_internals INTERFACE "${PROJECT_SOURCE_DIR}")
target_link_libraries(ufunc_runtime_internals INTERFACE ufunc_runtime ufunc_fmt $<TARGET_NAME_IF_EXISTS:ufunc_cuda_headers>)
