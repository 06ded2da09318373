add_executable(write_random_functions write_random_functions.cpp)
target_compile_options(write_random_functions PRIVATE -O0)
set(UFUNC_RANDOM_SEED 1 CACHE STRING "The seed of the tests' random functions")
add_custom_command(OUTPUT random_functions.inc DEPENDS write_random_functions VERBATIM
                   COMMAND write_random_functions ${UFUNC_RANDOM_SEED} 24 random_functions.inc)

set(sources standard_library.cpp captures.cpp accuracy.cpp control_flow.cpp "${CMAKE_CURRENT_BINARY_DIR}/random_functions.inc")
find_path(UFUNC_EIGEN_INCLUDE_DIR Eigen/Core PATH_SUFFIXES eigen3)
find_path(UFUNC_GLM_INCLUDE_DIR glm/glm.hpp)
find_path(UFUNC_BOOST_INCLUDE_DIR boost/math/special_functions/bessel.hpp)
if(UFUNC_EIGEN_INCLUDE_DIR AND UFUNC_GLM_INCLUDE_DIR AND UFUNC_BOOST_INCLUDE_DIR)
  list(APPEND sources other_libraries.cpp)
else()
  ufunc_add_check(language_other_libraries sh -c "exit 77")
endif()
ufunc_add_test(language SOURCES ${sources})
set_source_files_properties(control_flow.cpp PROPERTIES COMPILE_OPTIONS -w)  # random code earns random warnings
target_include_directories(test_language PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
if(UFUNC_EIGEN_INCLUDE_DIR)
  target_include_directories(test_language SYSTEM PRIVATE "${UFUNC_EIGEN_INCLUDE_DIR}")
endif()

add_executable(write_random_graphs write_random_graphs.cpp)
target_compile_options(write_random_graphs PRIVATE -O0)
set(UFUNC_GRAPH_SEED 1 CACHE STRING "The seed of the tests' random graphs of objects")
set(UFUNC_GRAPH_FUNCTIONS 16 CACHE STRING "How many random functions read those graphs; each is a call site to build")
set(UFUNC_GRAPHS_PER_FUNCTION 4 CACHE STRING "How many graphs each of those functions is run on")
add_custom_command(OUTPUT random_graphs.inc DEPENDS write_random_graphs VERBATIM
                   COMMAND write_random_graphs ${UFUNC_GRAPH_SEED} ${UFUNC_GRAPH_FUNCTIONS} random_graphs.inc)
ufunc_add_test(graphs SOURCES graphs.cpp "${CMAKE_CURRENT_BINARY_DIR}/random_graphs.inc")
target_compile_definitions(test_graphs PRIVATE UFUNC_GRAPHS_PER_FUNCTION=${UFUNC_GRAPHS_PER_FUNCTION})
target_include_directories(test_graphs PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

ufunc_add_test(objects SOURCES objects.cpp rounds.cpp aliases.cpp representations.cpp host_abi.cpp elsewhere.cpp emulator.cpp)
