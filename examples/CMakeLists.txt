# Each NAME.cpp here is the target example_NAME and the program examples/NAME in the build folder.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} "${source}")
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  ufunc_compile(example_${name})
  if(BUILD_TESTING)
    add_test(NAME example_${name} COMMAND example_${name})
  endif()
endforeach()

# Its camera is set up outside any ufunc, where a compiler for Arm would fuse multiplications and additions.
target_compile_options(example_path_tracer PRIVATE -ffp-contract=off)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
  add_executable(example_flux_mpi mpi/flux_mpi.cpp)
  set_target_properties(example_flux_mpi PROPERTIES OUTPUT_NAME flux_mpi)
  target_link_libraries(example_flux_mpi PRIVATE MPI::MPI_CXX)
  ufunc_compile(example_flux_mpi)
endif()

if(UFUNC_NVCC AND TARGET ufuncc AND TARGET ufunc_cuda_headers)
  add_custom_command(OUTPUT sort.o DEPENDS thrust/sort.cu DEPFILE sort.d VERBATIM
                     COMMAND "${UFUNC_NVCC}" -std=c++20 -arch=sm_80 "-I${PROJECT_SOURCE_DIR}/include" -MD -MF sort.d -MT examples/sort.o
                             -c "${CMAKE_CURRENT_SOURCE_DIR}/thrust/sort.cu" -o sort.o)
  add_executable(example_thrust thrust/keys.cpp "${CMAKE_CURRENT_BINARY_DIR}/sort.o")
  set_target_properties(example_thrust PROPERTIES OUTPUT_NAME thrust_sort)
  target_link_libraries(example_thrust PRIVATE "${UFUNC_CUDA_PREFIX}/lib64/libcudart_static.a" rt)
  ufunc_compile(example_thrust)
  if(BUILD_TESTING)
    add_test(NAME example_thrust COMMAND example_thrust)
    set_tests_properties(example_thrust PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endif()
