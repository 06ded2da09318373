# ufunc_embed_text(target files...) lets the target's sources use each file as a string literal:
#
#   constexpr std::string_view prelude =
#   #include "tool/gpu/prelude.cuh.inc"
#       ;

if(CMAKE_SCRIPT_MODE_FILE)
  file(READ "${INPUT}" text)
  file(WRITE "${OUTPUT}" "R\"ufunc_text(${text})ufunc_text\"\n")
  return()
endif()

function(ufunc_embed_text target)
  set(root "${CMAKE_CURRENT_BINARY_DIR}/embedded")
  foreach(input IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH input NORMALIZE)
    cmake_path(RELATIVE_PATH input BASE_DIRECTORY "${ufunc_SOURCE_DIR}" OUTPUT_VARIABLE name)
    add_custom_command(
      OUTPUT "${root}/${name}.inc"
      COMMAND "${CMAKE_COMMAND}" "-DINPUT=${input}" "-DOUTPUT=${root}/${name}.inc"
              -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
      DEPENDS "${input}"
      VERBATIM)
    target_sources(${target} PRIVATE "${root}/${name}.inc")
  endforeach()
  target_include_directories(${target} PRIVATE "${root}")
endfunction()
