# The install is relocatable: bin/ufuncc finds include/ and lib/ufunc/ from its own path, and so do the CMake
# package and the pkg-config file.
include(CMakePackageConfigHelpers)

set(package_folder lib/cmake/ufunc)
set(exported ufunc_headers)
set_target_properties(ufunc_headers PROPERTIES EXPORT_NAME headers)
if(TARGET ufuncc)
  list(APPEND exported ufuncc ufunc_runtime)
  set_target_properties(ufunc_runtime PROPERTIES EXPORT_NAME runtime)
endif()
install(TARGETS ${exported} EXPORT ufunc RUNTIME DESTINATION bin ARCHIVE DESTINATION lib/ufunc)
install(EXPORT ufunc NAMESPACE ufunc:: FILE ufunc-targets.cmake DESTINATION ${package_folder})
install(DIRECTORY include/ DESTINATION include)

write_basic_package_version_file(ufunc-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES tool/cmake/ufunc-config.cmake tool/cmake/ufunc_compile.cmake
              "${PROJECT_BINARY_DIR}/ufunc-config-version.cmake" DESTINATION ${package_folder})
configure_file(tool/cmake/ufunc.pc.in ufunc.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/ufunc.pc" DESTINATION lib/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The ufunc project")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++ | c++-compiler")
  if(TARGET ufuncc)
    # The last of these has Clang's own headers.
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libc6 (>= 2.36), libstdc++6, libclang-cpp${UFUNC_LLVM_MAJOR}, "
                  "libllvm${UFUNC_LLVM_MAJOR}, libclang-common-${UFUNC_LLVM_MAJOR}-dev")
    set(CPACK_DEBIAN_PACKAGE_SUGGESTS libomp-${UFUNC_LLVM_MAJOR}-dev)
  endif()
  include(CPack)
endif()
