if(NOT has_kernels)
  return()
endif()

enable_language(C)
add_library(exported_c STATIC exported/series.c exported/errors.c)
add_library(exported_cxx SHARED exported/models.cpp)
set_target_properties(exported_cxx PROPERTIES CXX_VISIBILITY_PRESET hidden BUILD_RPATH_USE_ORIGIN ON)
foreach(library IN ITEMS exported_c exported_cxx)
  ufunc_compile(${library} EXPORT OPTIONS --verify-steps)
endforeach()

ufunc_add_test(libraries SOURCES cold_paths.cpp scratch_space.cpp exported.cpp exported/unexported.cpp
               LIBRARIES exported_c exported_cxx)
set_property(TARGET test_libraries PROPERTY BUILD_RPATH_USE_ORIGIN ON)
# This builds with this machine's own compilers, and runs what it builds.
if(NOT CMAKE_CROSSCOMPILING)
  ufunc_add_check(libraries_builds python3 tests/libraries/builds.py "${PROJECT_BINARY_DIR}")
endif()
