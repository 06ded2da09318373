// Labels the library with what it was compiled for. ufuncc has the user's compiler preprocess this file, and
// compiles another runtime unless the labels are the same. A macro that is not defined stands for itself.
#include <ufunc/detail/abi.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// clang-format off
extern const char toolchain_label[] = UFUNC_DETAIL_TEXT(
    ufunc_toolchain: UFUNC_DETAIL_ABI _GLIBCXX_RELEASE _LIBCPP_VERSION __GLIBC__ __GLIBC_MINOR__);
// clang-format on

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
