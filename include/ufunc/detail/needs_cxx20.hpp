// Stops a compiler in an older mode with one error. After an #error it would go on, for thousands of lines,
// but a missing file is fatal.
#pragma once

#if __cplusplus <= 201703L
#include <ufunc needs C++20 or later; compile with -std=c++20>
#endif
