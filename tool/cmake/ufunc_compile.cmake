# ufunc_compile(target [ARCHITECTURES 80 90 ...] [OPTIONS --report ...] [REQUIRED])
#
# Builds the target's C++ files through ufuncc, which gives them GPU kernels and tuned CPU loops. Without
# Clang's libraries or the CUDA toolkit it builds what it can and says so; REQUIRED makes that an error.

function(ufunc_compile target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "REQUIRED" "" "ARCHITECTURES;OPTIONS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "ufunc_compile: unknown arguments '${arg_UNPARSED_ARGUMENTS}'; "
                        "it takes one target, then ARCHITECTURES, OPTIONS and REQUIRED")
  endif()
  if(NOT TARGET ${target})
    message(FATAL_ERROR "ufunc_compile: '${target}' is not a target; call add_executable or add_library first")
  endif()

  set(shortfall "")
  if(NOT TARGET ufunc::ufuncc)
    string(CONCAT shortfall "${target} is header-only, with no GPU kernels or vector math, because ufunc was "
                            "built without Clang 19's libraries and fmt (libclang-19-dev libclang-cpp19-dev "
                            "llvm-19-dev libfmt-dev)")
  elseif(NOT TARGET ufunc::runtime)
    string(CONCAT shortfall "${target} gets tuned CPU loops but no GPU kernels, because ufunc was built "
                            "without the CUDA toolkit (set CUDAToolkit_ROOT)")
  endif()
  if(shortfall AND arg_REQUIRED)
    message(FATAL_ERROR "ufunc: REQUIRED was given, but ${shortfall}")
  elseif(shortfall)
    message(STATUS "ufunc: ${shortfall}")
  endif()

  # target_link_libraries would fix its signature, plain or keyword, for the user's own calls.
  set(libraries ufunc::headers $<TARGET_NAME_IF_EXISTS:ufunc::runtime>)
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${libraries})
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ufunc::headers)
  if(NOT TARGET ufunc::ufuncc)
    return()
  endif()
  get_target_property(type ${target} TYPE)
  if(TARGET ufunc::runtime AND type MATCHES "STATIC_LIBRARY|OBJECT_LIBRARY")
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES $<LINK_ONLY:ufunc::runtime>)
  endif()

  set(launcher $<TARGET_FILE:ufunc::ufuncc> ${arg_OPTIONS})
  if(NOT arg_ARCHITECTURES)
    set(arg_ARCHITECTURES ${UFUNC_ARCHITECTURES})
  endif()
  if(arg_ARCHITECTURES)
    list(JOIN arg_ARCHITECTURES "," architectures)
    list(APPEND launcher "--architectures=${architectures}")
  endif()
  if(arg_REQUIRED)
    list(APPEND launcher --require-gpu)
  endif()
  get_target_property(earlier_launcher ${target} CXX_COMPILER_LAUNCHER)
  if(earlier_launcher)
    list(APPEND launcher ${earlier_launcher})
  endif()
  set_property(TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER ${launcher})
  add_dependencies(${target} ufunc::ufuncc)
endfunction()
