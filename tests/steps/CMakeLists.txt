if(TARGET ufuncc)
  ufunc_add_check(steps python3 tests/steps/check.py $<TARGET_FILE:ufuncc> "${UFUNC_LLVM_PREFIX}/bin/FileCheck")
endif()
