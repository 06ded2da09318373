ufunc_add_check(diagnostics_all_tested python3 tests/diagnostics/all_tested.py)
if(TARGET ufuncc)
  ufunc_add_check(diagnostics python3 tests/diagnostics/check.py $<TARGET_FILE:ufuncc>)
  ufunc_add_check(diagnostics_commands python3 tests/diagnostics/commands.py "${PROJECT_BINARY_DIR}")
  include(../support/wheels.cmake)
  ufunc_add_check(mistakes python3 tests/diagnostics/mistakes.py $<TARGET_FILE:ufuncc> "${UFUNC_LLVM_PREFIX}/bin/clang++"
                  "${wheels}")
  set_tests_properties(mistakes PROPERTIES FIXTURES_REQUIRED wheels)
endif()
