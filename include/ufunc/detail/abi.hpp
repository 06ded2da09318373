// The ABI tag, which is the name of an inline namespace around all of ufunc. It holds ufunc's version and the
// standard library's ABI, so builds that would lay our objects out differently share no symbol. They can then
// be in one process, and a call from one to another fails at the link.
#pragma once

#include <version>

// CMakeLists.txt reads the project's version from this line.
#define UFUNC_DETAIL_RELEASE v0_2_0

#define UFUNC_DETAIL_PASTE(left, right) left##right
#define UFUNC_DETAIL_JOIN(left, right) UFUNC_DETAIL_PASTE(left, right)
#define UFUNC_DETAIL_QUOTE(words) #words
#define UFUNC_DETAIL_TEXT(words) UFUNC_DETAIL_QUOTE(words)

// ufuncc reads these endings, in fitting_runtime.cpp, to compile a runtime that has the same.
#if defined(_LIBCPP_VERSION)
#define UFUNC_DETAIL_LIBRARY_ABI UFUNC_DETAIL_JOIN(_libcxx, _LIBCPP_ABI_VERSION)
#elif defined(__GLIBCXX__) && !_GLIBCXX_USE_CXX11_ABI && defined(_GLIBCXX_DEBUG)
#define UFUNC_DETAIL_LIBRARY_ABI _old_debug
#elif defined(__GLIBCXX__) && !_GLIBCXX_USE_CXX11_ABI
#define UFUNC_DETAIL_LIBRARY_ABI _old
#elif defined(_GLIBCXX_DEBUG)
#define UFUNC_DETAIL_LIBRARY_ABI _debug
#else
#define UFUNC_DETAIL_LIBRARY_ABI
#endif

#define UFUNC_DETAIL_ABI UFUNC_DETAIL_JOIN(UFUNC_DETAIL_RELEASE, UFUNC_DETAIL_LIBRARY_ABI)

// Every file must spell the tag out like this. Without it, Clang opens the same namespace but leaves the tag
// out of the symbols. runtime/math does so, since it has no state and must compile without this header.
namespace ufunc::inline UFUNC_DETAIL_ABI::detail {}
