# Each NAME.cpp here is the target example_NAME and the program examples/NAME in the build folder.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} "${source}")
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  ufunc_compile(example_${name})
endforeach()
