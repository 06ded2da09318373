# A header-only build calls the C library's functions, which these programs are not about.
if(NOT TARGET ufunc::ufuncc)
  ufunc_add_check(math sh -c "exit 77")
  return()
endif()

add_library(math_arguments STATIC arguments.cpp)
target_compile_options(math_arguments PRIVATE -O2 -ffp-contract=off)
add_library(math_sites STATIC sites.cpp)
target_compile_options(math_sites PRIVATE -O0)
target_link_libraries(math_sites PUBLIC math_arguments)
ufunc_compile(math_sites)

ufunc_add_test(math_hashes SOURCES hashes.cpp LIBRARIES math_sites)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  foreach(side IN ITEMS avx2 avx512 gpu)
    ufunc_add_check(picture_${side} tests/math/picture ${side} $<TARGET_FILE:example_path_tracer>)
  endforeach()
  add_executable(bench_math EXCLUDE_FROM_ALL speed.cpp)
  target_compile_options(bench_math PRIVATE -O2)
  target_link_libraries(bench_math PRIVATE math_sites ${CMAKE_DL_LIBS})
endif()

# The archives let the survey run on a machine that has neither library.
find_path(UFUNC_MPFR_INCLUDE_DIR mpfr.h)
find_library(UFUNC_MPFR_LIBRARY libmpfr.a)
find_library(UFUNC_GMP_LIBRARY libgmp.a)
if(NOT UFUNC_MPFR_INCLUDE_DIR OR NOT UFUNC_MPFR_LIBRARY OR NOT UFUNC_GMP_LIBRARY)
  ufunc_add_check(math_errors sh -c "exit 77")
  return()
endif()
add_library(math_truth STATIC truth.cpp)
target_compile_options(math_truth PRIVATE -O2 -ffp-contract=off)
target_include_directories(math_truth SYSTEM PRIVATE "${UFUNC_MPFR_INCLUDE_DIR}")
target_link_libraries(math_truth PRIVATE "${UFUNC_MPFR_LIBRARY}" "${UFUNC_GMP_LIBRARY}")

ufunc_add_test(math_errors SOURCES errors.cpp LIBRARIES math_sites math_truth)

# It is not built with ufuncc, so that its estimates come from the C library.
add_executable(math_survey EXCLUDE_FROM_ALL survey.cpp)
target_compile_options(math_survey PRIVATE -O3 -ffp-contract=off -fno-trapping-math)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(math_survey PRIVATE -mavx2)
endif()
target_link_libraries(math_survey PRIVATE math_sites math_truth)
