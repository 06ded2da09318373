cmake_minimum_required(VERSION 3.25)
project(ufunc_example CXX)

find_package(Python 3.9 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(ufunc QUIET)
if(NOT ufunc_FOUND)
  add_subdirectory(../.. ufunc)
endif()

nanobind_add_module(ufunc_example NOMINSIZE module.cpp)
ufunc_compile(ufunc_example)
install(TARGETS ufunc_example LIBRARY DESTINATION . COMPONENT python)

# Type checkers look for the stubs of a module that is one file in a folder of this name.
add_custom_command(TARGET ufunc_example POST_BUILD VERBATIM
                   COMMAND Python::Interpreter -c "import ufunc_example; print(ufunc_example.type_stubs())" > __init__.pyi)
install(FILES "${PROJECT_BINARY_DIR}/__init__.pyi" DESTINATION ufunc_example-stubs COMPONENT python)
