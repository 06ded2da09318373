# Sets `wheels` to the folder where NumPy's and nanobind's wheels are unpacked. A test that reads from it requires the
# fixture "wheels", which ctest then runs first.
set(wheels "${PROJECT_BINARY_DIR}/wheels")

include_guard(GLOBAL)
ufunc_add_check(wheels tests/support/install_wheels "${wheels}")
set_tests_properties(wheels PROPERTIES FIXTURES_SETUP wheels)
