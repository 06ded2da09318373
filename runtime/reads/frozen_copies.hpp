// The GPU's copies of what one frozen function reads. All of its call sites share them.
#pragma once

#include "snapshot.hpp"

#include <ufunc/detail/engine/captures.hpp>
#include <ufunc/detail/seams/promise.hpp>

#include <map>
#include <mutex>
#include <set>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

struct frozen_copies final : promise::copies {
  struct on_device {
    // By their ranges, and by where they start in their buffers.
    std::map<std::tuple<std::uintptr_t, std::uintptr_t, std::size_t>, std::shared_ptr<storage>> tables;
    std::shared_ptr<const snapshot> looked_up;
    std::set<const gpu_code*> seeded;     // the sites whose pointers the snapshot has been started from
    std::set<const gpu_code*> searching;  // the sites that need to search it
  };

  // Null if there is no such promise in this call.
  static frozen_copies* of(const capture_list& captures, std::int32_t promise_index) {
    if (promise_index == no_capture || captures[promise_index].address == nullptr) return nullptr;
    auto& made = *reinterpret_cast<promise*>(const_cast<std::byte*>(captures[promise_index].address));
    copies* kept = made.kept.load(std::memory_order_acquire);
    if (kept == nullptr) {
      auto fresh = std::make_unique<frozen_copies>();
      if (made.kept.compare_exchange_strong(kept, fresh.get(), std::memory_order_acq_rel))
        kept = fresh.release();
    }
    return static_cast<frozen_copies*>(kept);
  }

  // Protects all that follows. A copy is complete before it is entered, so any stream may read it.
  std::mutex lock;
  std::map<const void*, on_device> devices;  // by device_port::identity
  // A static's initialiser may write what was copied before it ran, so each new one here empties `devices`.
  std::set<const void*> initialised_statics;
  double seconds_saved = 0;  // that the GPU would have saved so far, if only it had the copies
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
