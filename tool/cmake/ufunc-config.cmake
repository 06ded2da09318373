include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/ufunc-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/ufunc_compile.cmake")
