# ufuncc must have the ABI of Clang's libraries, whatever the flags of a project that builds ufunc as a part of itself.
# Sets UFUNC_LINKS_WITH_CLANG, which is false for a compiler with another C++ library or an older C library.
if(NOT TARGET ufunc_clang)
  return()
endif()

# The project's own targets keep these macros, and their links get a runtime that has them.
set(ufunc_usual_abi -U_GLIBCXX_DEBUG -U_GLIBCXX_USE_CXX11_ABI)
add_compile_options(${ufunc_usual_abi})

include(CheckCXXSourceCompiles)
block()
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_LIBRARIES ufunc_clang)
  list(JOIN ufunc_usual_abi " " CMAKE_REQUIRED_FLAGS)
  check_cxx_source_compiles([[
    #include <llvm/Demangle/Demangle.h>
    int main() { return llvm::demangle("main").empty(); }
  ]] UFUNC_LINKS_WITH_CLANG)
endblock()
if(NOT UFUNC_LINKS_WITH_CLANG)
  message(STATUS "ufunc: ufuncc is left out, because ${CMAKE_CXX_COMPILER} cannot link with Clang's libraries")
endif()
