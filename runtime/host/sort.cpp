// The engine's sorts, built once and optimised. They have a file of their own, so that only programs that
// sort link them.
#include <ufunc/detail/engine/sort.hpp>

#define UFUNC_DETAIL_PREBUILT_ENGINE
#include <ufunc/detail/engine/entry_points.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::prebuilt {

template <class Bits>
void run_sort(call& call, number_form form) {
  detail::run_sort<Bits>(call, form);
}

template void run_sort<unsigned_of<1>>(call&, number_form);
template void run_sort<unsigned_of<2>>(call&, number_form);
template void run_sort<unsigned_of<4>>(call&, number_form);
template void run_sort<unsigned_of<8>>(call&, number_form);
template void run_sort<unsigned_of<16>>(call&, number_form);

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::prebuilt
