if(TARGET ufuncc)
  ufunc_add_check(diagnostics python3 tests/diagnostics/check.py $<TARGET_FILE:ufuncc>)
  ufunc_add_check(mistakes python3 tests/diagnostics/mistakes.py $<TARGET_FILE:ufuncc> "${UFUNC_LLVM_PREFIX}/bin/clang++")
endif()
