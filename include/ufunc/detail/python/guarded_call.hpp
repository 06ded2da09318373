// Lets Ctrl-C and a division by zero end a call, on whichever threads it runs.
//
// The engine gets a copy of the site's record, whose CPU blocks lead here. They run the real block piece by
// piece, under the division trap, and between the pieces the calling thread lets Python handle its signals. A
// block may throw, and its results do not depend on where it is cut, so the engine needs to know nothing of
// this.
#pragma once

#include <ufunc/detail/cpu/map_loop.hpp>
#include <ufunc/detail/python/division_trap.hpp>

#include <algorithm>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {
namespace UFUNC_DETAIL_PER_MODULE python {
inline namespace UFUNC_DETAIL_MODE {

// A site, ready to be called with any arrays.
struct prepared_site {
  const record* own = nullptr;  // null if there is no such site
  record guarded{};
  // `initial` is a fold's first value, or null.
  void (*make_state)(void* room, const void* function, const void* initial) = nullptr;
  std::shared_ptr<const void> function;
  bool is_ready_made = false;  // so it is cheap, and never divides
};

class guarded_call {
 public:
  // A state holds a small function by value, and refers to any other.
  static constexpr std::size_t most_state_bytes = 512;
  static constexpr std::size_t state_alignment = 256;

  explicit guarded_call(const prepared_site& site, const void* initial = nullptr) : site_(&site) {
    site.make_state(state_, site.function.get(), initial);
    if (std::fetestexcept(reported_flags) != 0) std::feclearexcept(reported_flags);
  }

  const record& code() const { return site_->guarded; }
  const record& own_code() const { return *site_->own; }
  const void* state() const { return state_; }

  // The floating-point exceptions since the call began, as NumPy's bits.
  static int raised_flags() {
    const int raised = std::fetestexcept(reported_flags);
    return ((raised & FE_DIVBYZERO) != 0 ? 1 : 0) | ((raised & FE_OVERFLOW) != 0 ? 2 : 0) |
           ((raised & FE_UNDERFLOW) != 0 ? 4 : 0) | ((raised & FE_INVALID) != 0 ? 8 : 0);
  }

  // `run(first, count)` for ranges that cover the elements. A piece should take well under a tenth of a
  // second, so where the cost is not known, pieces start small and grow while they are quick.
  template <class Run>
  void in_pieces(const cpu_block& loop, std::int64_t count, const Run& run) {
    constexpr std::int64_t least = 64;
    constexpr std::int64_t most = 32'768;
    constexpr std::int64_t quick_cycles = 1'000'000;
    for (std::int64_t done = 0, piece = loop.is_firm ? most : least; done < count;) {
      const std::int64_t size = std::min(piece, count - done);
      check_signals(loop.is_firm ? loop.cycles * static_cast<float>(size) + 50 : cycles_between_clocks);
      const bool is_timed = !loop.is_firm && done + size < count;
      const std::int64_t start = is_timed ? clock_cycles() : 0;
      with_division_trap(code().name, [&] { run(done, size); });
      done += size;
      if (is_timed) piece = clock_cycles() - start < quick_cycles ? std::min(8 * piece, most) : least;
    }
  }

  static record guard(const record& own, const char* name) {
    record guarded = own;
    guarded.name = name;
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      (guard_block<Index / cpu_block_count, Index % cpu_block_count>(guarded), ...);
    }(std::make_index_sequence<std::size_t{max_bodies} * cpu_block_count>{});
    return guarded;
  }

 private:
  // Reading the clock costs as much as a short CPU block of a fold does.
  static constexpr float cycles_between_clocks = 200'000;
  static constexpr int reported_flags = FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID;

  template <std::size_t Body, std::size_t Block>
  static void guard_block(record& guarded) {
    cpu_block& loop = guarded.cpu_blocks[Body][Block];
    if (loop.run != nullptr) loop.run = &enter<Body, Block, &cpu_block::run>;
    if (loop.run_shared != nullptr) loop.run_shared = &enter<Body, Block, &cpu_block::run_shared>;
    if (loop.run_rows != nullptr) loop.run_rows = &enter<Body, Block, &cpu_block::run_rows>;
  }

  // The state is a call's first member.
  template <std::size_t Body, std::size_t Block, cpu_block_function cpu_block::* Form>
  static void enter(const void* state, void* const* locals, std::int64_t count, bool* stored) {
    static_cast<guarded_call*>(const_cast<void*>(state))->run_block(Body, Block, Form, locals, count, stored);
  }

  [[gnu::noinline]] void run_block(std::size_t body_index, std::size_t block_index,
                                   cpu_block_function cpu_block::* form, void* const* locals,
                                   std::int64_t count, bool* stored) {
    const body& element = own_code().description->bodies[body_index];
    const cpu_block& loop = own_code().cpu_blocks[body_index][block_index];
    if (site_->is_ready_made && count < 4096) {
      check_signals(static_cast<float>(count + 64));
      return (loop.*form)(state_, locals, count, stored);
    }
    in_pieces(loop, count, [&](std::int64_t first, std::int64_t size) {
      if (first == 0) return (loop.*form)(state_, locals, size, stored);
      std::array<void*, max_operands> moved;
      for (std::size_t k = 0; k < static_cast<std::size_t>(element.slot_count); ++k) {
        moved[k] = static_cast<std::byte*>(locals[k]) +
                   static_cast<std::size_t>(first) * element.slots[k].local_bytes();
      }
      (loop.*form)(state_, moved.data(), size, stored != nullptr ? stored + first : nullptr);
    });
  }

  // `cycles` is an estimate of the next piece.
  void check_signals(float cycles) {
    if (is_interrupted_.load(std::memory_order_acquire)) [[unlikely]]
      std::rethrow_exception(interruption_);
    if (pthread_equal(pthread_self(), caller_) != 0 && (unclocked_cycles_ += cycles) >= cycles_between_clocks)
      check_clock();
  }

  [[gnu::noinline]] void check_clock() {
    constexpr std::int64_t cycles_between_checks = 150'000'000;
    const std::int64_t now = clock_cycles();
    unclocked_cycles_ = 0;
    if (next_check_ == 0) next_check_ = now + cycles_between_checks;
    if (now < next_check_) return;
    next_check_ = now + cycles_between_checks;
    // Python handles signals only in the main thread, so no other need wait for the GIL.
    if (syscall(SYS_gettid) == getpid()) run_signal_handlers();
  }

  [[gnu::cold]] void run_signal_handlers() {
    const nb::gil_scoped_acquire held;
    std::fexcept_t flags{};
    std::fegetexceptflag(&flags, FE_ALL_EXCEPT);
    const bool has_raised = PyErr_CheckSignals() != 0;
    std::fesetexceptflag(&flags, FE_ALL_EXCEPT);
    if (!has_raised) return;
    try {
      throw nb::python_error();
    } catch (...) {
      interruption_ = std::current_exception();
      is_interrupted_.store(true, std::memory_order_release);
      throw;
    }
  }

  alignas(state_alignment) std::byte state_[most_state_bytes];
  const prepared_site* site_;
  pthread_t caller_ = pthread_self();
  // The calling thread sets the exception and then the flag, which all the threads read.
  std::exception_ptr interruption_;
  std::atomic<bool> is_interrupted_{false};
  // The calling thread's alone, and so on a cache line of their own.
  alignas(128) float unclocked_cycles_ = 0;
  std::int64_t next_check_ = 0;
};

}  // namespace UFUNC_DETAIL_MODE
}  // namespace UFUNC_DETAIL_PER_MODULE python
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
