if(TARGET ufuncc)
  ufunc_add_check(diagnostics python3 tests/diagnostics/check.py $<TARGET_FILE:ufuncc>)
endif()
