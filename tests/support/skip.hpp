// Lets a test case that cannot run here be reported as skipped, rather than as passed.
#pragma once

#include <string_view>

namespace ufunc::test {

void report_skip(std::string_view reason);

}  // namespace ufunc::test

// Leaves the test case, as in `if (!status.available) SKIP(status.reason);`.
#define SKIP(reason) return ::ufunc::test::report_skip(reason)
