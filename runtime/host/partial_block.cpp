// Runs a partial_block. Say that lanes 2 and 5 of a group leave the lean code. The other lanes are run again
// in a group of their own, filled up with copies of one of them, so their bits do not depend on their
// neighbours. Then the whole block takes elements 2 and 5, in that order.
#include <ufunc/detail/process/current_call.hpp>
#include <ufunc/detail/process/machine.hpp>
#include <ufunc/detail/seams/partial_block.hpp>

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <csetjmp>
#include <cstring>
#include <memory>
#include <vector>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {
namespace {

static_assert(sizeof(pthread_rwlock_t) <= turn_lock_bytes);

// What scalar lean code needs in order to leave from the depths of its callees.
struct way_out {
  struct allocation {
    void* memory;
    void (*release)(void*);
  };

  std::jmp_buf place;
  std::vector<allocation> held;
};

thread_local constinit way_out* current_way_out = nullptr;

class turn {
 public:
  // A function may make a call that comes to its own site again.
  turn(void* lock, bool is_exclusive)
      : lock_(lock != ufunc_turn_held ? static_cast<pthread_rwlock_t*>(lock) : nullptr),
        outer_(ufunc_turn_held) {
    if (lock_ == nullptr) return;
    ufunc_turn_held = lock;
    // Most turns are far shorter than a sleep and a wake-up.
    for (int tries = 0; tries < 200; ++tries) {
      if ((is_exclusive ? pthread_rwlock_trywrlock(lock_) : pthread_rwlock_tryrdlock(lock_)) == 0) return;
      for (int wait = 0; wait < 4; ++wait) pause_briefly();
    }
    is_exclusive ? pthread_rwlock_wrlock(lock_) : pthread_rwlock_rdlock(lock_);
  }
  turn(const turn&) = delete;
  turn& operator=(const turn&) = delete;
  ~turn() {
    ufunc_turn_held = outer_;
    if (lock_ != nullptr) pthread_rwlock_unlock(lock_);
  }

 private:
  pthread_rwlock_t* lock_;
  void* outer_;
};

class partial_run {
 public:
  partial_run(const partial_block& parts, const void* state, void* const* locals, bool* stored)
      : parts_(parts), state_(state), locals_(locals), stored_(stored) {}

  void run(std::int64_t count) {
    if (parts_.lean == nullptr) return run_whole(0, count);
    if (parts_.repeats_elements) return run_both(count);
    const std::int64_t lanes = parts_.lanes;
    for (std::int64_t at = 0, streak = 0; at < count;) {
      lean_progress progress{0, 0};
      if (count - at >= lanes) progress = run_lean(locals_at(at).data(), count - at, stored_at(at));
      at += progress.done;
      streak = progress.done == 0 ? streak + 1 : 0;
      std::int64_t step = std::min(lanes, count - at);
      // Where every element needs a turn, handing the lock round would take longer than the elements do.
      if (parts_.turn_lock != nullptr && streak > 4 && progress.left != 0) {
        run_whole(at, step = std::min(std::int64_t{1} << std::min<std::int64_t>(streak, 16), count - at));
      } else if (step > 0) {
        finish_group(at, ~std::uint64_t{0} >> (64 - step), progress.left);
      }
      at += step;
    }
  }

 private:
  using pointers = std::array<void*, max_operands>;

  std::byte* local(std::size_t k, std::int64_t element) const {
    return static_cast<std::byte*>(locals_[k]) + element * parts_.local_bytes[k];
  }
  pointers locals_at(std::int64_t element) const {
    pointers moved;
    for (std::size_t k = 0; k < parts_.slot_count; ++k) moved[k] = local(k, element);
    return moved;
  }
  bool* stored_at(std::int64_t element) const { return stored_ != nullptr ? stored_ + element : nullptr; }

  void run_whole(std::int64_t first, std::int64_t count) const {
    const turn alone(parts_.turn_lock, true);
    (*parts_.whole)(state_, locals_at(first).data(), count, stored_at(first));
  }

  [[gnu::noinline]] void run_scalar_lean(void* const* locals, std::int64_t count, bool* stored,
                                         lean_progress& progress) {
    // NOLINTNEXTLINE(cert-err52-cpp): an exception would take microseconds, and lean code has no destructors.
    if (setjmp(way_out_.place) == 0) return parts_.lean(state_, locals, count, stored, &progress);
    progress.left = 1;
    for (const way_out::allocation& next : way_out_.held) next.release(next.memory);
  }

  lean_progress run_lean(void* const* locals, std::int64_t count, bool* stored) {
    const turn shared(parts_.reads_written_globals ? parts_.turn_lock : nullptr, false);
    lean_progress progress{0, 0};
    if (parts_.lanes > 1) {
      parts_.lean(state_, locals, count, stored, &progress);
    } else {
      current_way_out = &way_out_;
      run_scalar_lean(locals, count, stored, progress);
      way_out_.held.clear();
    }
    return progress;
  }

  // The lean code is scalar.
  void run_both(std::int64_t count) {
    const pointers copies = padded_locals();
    for (std::int64_t at = 0; at < count; ++at) {
      for (std::size_t k = 0; k < parts_.slot_count; ++k)
        std::memcpy(copies[k], local(k, at), parts_.local_bytes[k]);
      bool is_selected = true;
      const bool has_left = run_lean(copies.data(), 1, &is_selected).left != 0;
      run_whole(at, 1);
      if (has_left) continue;
      if (stored_ != nullptr) stored_[at] = is_selected;
      for (std::size_t k = 0; k < parts_.slot_count; ++k) {
        if ((parts_.written_slots >> k & 1) != 0) std::memcpy(local(k, at), copies[k], parts_.local_bytes[k]);
      }
    }
  }

  // Runs some lanes of the group that starts at `first`. If any of them leave, it returns those instead.
  std::uint64_t run_lanes(std::int64_t first, std::uint64_t wanted) {
    const auto element_in = [&](std::size_t lane) {
      return first + ((wanted >> lane & 1) != 0 ? static_cast<std::int64_t>(lane) : std::countr_zero(wanted));
    };
    const pointers padded = padded_locals();
    const auto padded_local = [&](std::size_t k, std::size_t lane) {
      return static_cast<std::byte*>(padded[k]) + lane * parts_.local_bytes[k];
    };
    for (std::size_t k = 0; k < parts_.slot_count; ++k) {
      for (std::size_t lane = 0; lane < parts_.lanes; ++lane)
        std::memcpy(padded_local(k, lane), local(k, element_in(lane)), parts_.local_bytes[k]);
    }
    std::array<bool, 64> selected;
    const std::uint64_t left = run_lean(padded.data(), parts_.lanes, selected.data()).left;
    if (left != 0) return left & wanted;
    for (std::uint64_t rest = wanted; rest != 0; rest &= rest - 1) {
      const auto lane = static_cast<std::size_t>(std::countr_zero(rest));
      if (stored_ != nullptr && !(stored_[element_in(lane)] = selected[lane])) continue;
      for (std::size_t k = 0; k < parts_.slot_count; ++k) {
        if ((parts_.written_slots >> k & 1) != 0)
          std::memcpy(local(k, element_in(lane)), padded_local(k, lane), parts_.local_bytes[k]);
      }
    }
    return 0;
  }

  pointers padded_locals() {
    constexpr std::size_t alignment = 256;
    const auto room_for = [&](std::size_t k) {
      return (std::size_t{parts_.lanes} * parts_.local_bytes[k] + alignment - 1) / alignment * alignment;
    };
    std::size_t total = alignment;
    for (std::size_t k = 0; k < parts_.slot_count; ++k) total += room_for(k);
    if (total > near_room_.size() && far_room_ == nullptr) far_room_ = std::make_unique<std::byte[]>(total);
    void* next = far_room_ != nullptr ? far_room_.get() : near_room_.data();
    std::align(alignment, 1, next, total);
    pointers padded;
    for (std::size_t k = 0; k < parts_.slot_count; ++k)
      padded[k] = std::exchange(next, static_cast<std::byte*>(next) + room_for(k));
    return padded;
  }

  void finish_group(std::int64_t first, std::uint64_t pending, std::uint64_t left) {
    for (pending &= ~left;;) {
      while (pending != 0) {
        const std::uint64_t more = run_lanes(first, pending);
        left |= more;
        pending = more != 0 ? pending & ~more : 0;
      }
      if (left == 0) return;
      const int lane = std::countr_zero(left);
      const int count = parts_.may_wait_for_setup ? 1 : std::countr_one(left >> lane);
      run_whole(first + lane, count);
      left &= ~(~std::uint64_t{0} >> (64 - count) << lane);
      if (parts_.may_wait_for_setup) pending = std::exchange(left, 0);
    }
  }

  const partial_block& parts_;
  const void* state_;
  void* const* locals_;
  bool* stored_;
  way_out way_out_;
  std::array<std::byte, 2048> near_room_;
  std::unique_ptr<std::byte[]> far_room_;
};

}  // namespace
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail

extern "C" {

void ufunc_run_partial(const void* state, void* const* locals, std::int64_t count, bool* stored,
                       const ufunc::detail::partial_block* parts) {
  ufunc::detail::partial_run(*parts, state, locals, stored).run(count);
}

// The rest are for scalar lean code.

[[noreturn]] void ufunc_leave() {
  std::longjmp(ufunc::detail::current_way_out->place, 1);  // NOLINT(cert-err52-cpp)
}

void ufunc_note_allocation(void* memory, void (*release)(void*)) {
  ufunc::detail::current_way_out->held.push_back({memory, release});
}

// To free memory that the element has not allocated would be an effect.
void ufunc_note_release(void* memory) {
  auto& held = ufunc::detail::current_way_out->held;
  const auto found =
      std::find_if(held.rbegin(), held.rend(), [&](const auto& next) { return next.memory == memory; });
  if (found == held.rend() && memory != nullptr) ufunc_leave();
  if (found != held.rend()) held.erase(std::next(found).base());
}

// What an element keeps is no longer for a later one's leaving to free.
void ufunc_keep_allocations() { ufunc::detail::current_way_out->held.clear(); }
}
