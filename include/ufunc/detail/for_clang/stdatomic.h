// Clang's <stdatomic.h> defers to the next one that it finds, and cannot use that of another compiler. This
// comes next, and reads Clang's again as a freestanding build would.
#include <stddef.h>
#include <stdint.h>

#undef __CLANG_STDATOMIC_H
#undef _GLIBCXX_STDATOMIC_H
#undef _LIBCPP_STDATOMIC_H
#pragma push_macro("__STDC_HOSTED__")
#undef __STDC_HOSTED__
#define __STDC_HOSTED__ 0
#include <stdatomic.h>
#pragma pop_macro("__STDC_HOSTED__")
