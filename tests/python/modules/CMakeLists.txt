# The modules that the Python tests import. tests/python/run builds them against an install of ufunc.
cmake_minimum_required(VERSION 3.25)
project(ufunc_python_tests CXX)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(ufunc REQUIRED)

nanobind_add_module(behaviours NOMINSIZE behaviours.cpp)
ufunc_compile(behaviours ARCHITECTURES 90-real)

# It has too many signatures for ufuncc, and shows that modules of both kinds can share a process.
nanobind_add_module(namesakes NOMINSIZE namesakes.cpp)
target_link_libraries(namesakes PRIVATE ufunc::headers)

foreach(module IN ITEMS behaviours namesakes)
  target_compile_options(${module} PRIVATE -Wall -Wextra -Werror)
endforeach()
