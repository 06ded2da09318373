// The runtime's entry point.
#include <ufunc/detail/seams/backend.hpp>

#ifdef UFUNC_WITH_CUDA
#include "../backend/cuda_backend.hpp"
#endif

#include <dlfcn.h>

namespace {

// The back end's functions, and those that the pool's threads sleep in, must outlive a dlclose of this
// library.
void keep_library_loaded() {
  Dl_info own{};
  if (dladdr(reinterpret_cast<const void*>(&keep_library_loaded), &own) == 0) return;
  if (dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr)
    dlerror();  // it is the program itself
}

}  // namespace

void ufunc::detail::install_runtime() noexcept {
  static std::atomic<bool> is_done{false};
  if (is_done.exchange(true)) return;
  keep_library_loaded();
#ifdef UFUNC_WITH_CUDA
  backend* none = nullptr;
  installed_backend.compare_exchange_strong(none, &cuda::the_backend());
#endif
}
