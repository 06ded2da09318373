// The kernel for functions that loop over rows. A team of threads shares each element. All of them run the
// function's scalar code, and so hold the same values, but they divide the trips of its loops.
//
// The tool has split each such loop into its *terms*, which need nothing of other trips, and its *carry*,
// which does. In `total += exp(x[i] - top)` the term is the exponential, and the carry is the addition. Each
// thread loads a run of neighbouring items of every *stream*, such as `x`, and computes their terms. The
// carried values then go from thread to thread, so that the additions are made in the loop's own order. Where
// the order is free, each thread carries values of its own instead, and the team combines them at the end.
//
// A loop that divides by a value which does not change in it also has a *quick trip*, whose quotients share
// one reciprocal. If a number is too large or too small for that, the step is taken again with plain
// divisions.
namespace ufunc_kernels {

enum class loop_order {
  any,
  in_order,
  alone,  // the loop has effects of its own, so each thread runs all of it
};

// Hides a value from the compiler, which would otherwise work out all that follows from it, for every loop,
// before the first element, and then have no registers left.
UFUNC_DEVICE u32 anew(u32 value) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+r"(value));
#endif
  return value;
}

// `InStep` promises that all the teams of a warp come to the same places, which makes exchanges cheaper.
template <bool InStep>
struct team {
  u32 size;
  u32 thread = threadIdx.x;

  UFUNC_DEVICE bool is_block() const { return size > warp_threads; }
  UFUNC_DEVICE u32 width() const { return least(size, warp_threads); }
  UFUNC_DEVICE u32 rank() const { return thread & (size - 1); }
  UFUNC_DEVICE u32 first_warp_lane() const { return thread % warp_threads & ~(size - 1); }
  UFUNC_DEVICE u32 mask() const {
    return InStep ? ~0u : ~0u >> (warp_threads - width()) << first_warp_lane();
  }

  UFUNC_DEVICE void wait() const { is_block() ? __syncthreads() : __syncwarp(mask()); }
  UFUNC_DEVICE bool any(bool vote) const {
    return is_block() ? __syncthreads_or(vote) : __any_sync(mask(), vote);
  }
  // Teams that are in step go the slow way together. Otherwise each thread keeps its own vote, so a team must
  // agree on it unless the slow way has no exchange.
  UFUNC_DEVICE bool in_any_team(bool vote) const { return InStep ? __any_sync(~0u, vote) : vote; }
};

// Around a write to a span that every thread of the team makes.
UFUNC_DEVICE void wait_for_team(u32 size) { team<false>{size}.wait(); }

template <int Words>
struct carried_values {
  alignas(16) u32 words[Words];

  UFUNC_DEVICE u8* bytes() { return reinterpret_cast<u8*>(words); }

  UFUNC_DEVICE carried_values of_warp_lane(u32 mask, u32 warp_lane) const {
    carried_values theirs;
#pragma unroll
    for (int k = 0; k < Words; ++k) theirs.words[k] = __shfl_sync(mask, words[k], int(warp_lane));
    return theirs;
  }
};

template <class Loop>
struct loop_runner {
  static constexpr int lanes = Loop::lanes;
  static constexpr int streams = Loop::stream_count;
  using run_items = locals<Loop, 0, streams, lanes>;
  using carried_type = carried_values<Loop::carried_words>;

  const u8* state;
  u8* given;
  u8* starts[streams];
  team<Loop::is_in_step> threads;
  int count;
  carried_type carried;
  u32 vectors = 0;  // a bit for each stream whose runs are aligned

  UFUNC_DEVICE static bool is_backward(int k) { return (Loop::backward_streams >> k & 1) != 0; }
  UFUNC_DEVICE u8* item(int k, int bytes, int trip) const {
    return starts[k] + (is_backward(k) ? -trip : trip) * bytes;
  }
  UFUNC_DEVICE u8* run_at(int k, int bytes, int trip) const {
    return item(k, bytes, is_backward(k) ? trip + lanes - 1 : trip);
  }
  UFUNC_DEVICE bool exists(int trip) const { return u32(trip) < u32(count); }

  // How many trips before the first one the runs must start, for those of the first stream to be aligned.
  // The streams that are written come first.
  UFUNC_DEVICE int misalignment() const {
    constexpr int k = 0;
    constexpr u32 bytes = Loop::form(k).local_bytes;
    constexpr u32 granule = access_bytes(bytes, 16);
    // An odd number's cube is its inverse modulo 16.
    constexpr u32 inverse = bytes / granule * (bytes / granule) * (bytes / granule);
    const u32 address = u32(u64(starts[k]));
    return int((is_backward(k) ? 0 - address - bytes : address) / granule * inverse %
               (access_bytes(lanes * bytes, 16) / granule));
  }

  template <class Items>
  UFUNC_DEVICE static void reverse(Items& items) {
    Items copy = items;
#pragma unroll
    for (int lane = 0; lane < lanes; ++lane)
      move<Items::bytes, Items::alignment>(items.lane(lane), copy.lane(lanes - 1 - lane));
  }

  // `AllVectors` promises that the run is whole, and that every stream is aligned.
  template <bool Full, bool Stores, bool AllVectors = false>
  UFUNC_DEVICE void move_run(run_items& run, int first) const {
    run.for_each([&](auto& items, int k) {
      constexpr int bytes = UFUNC_SLOT(items, bytes);
      if constexpr (Stores ? UFUNC_SLOT(items, is_stored) : UFUNC_SLOT(items, is_loaded)) {
        if (AllVectors || ((vectors >> k & 1) != 0 && (Full || (first >= 0 && first + lanes <= count)))) {
          UFUNC_CHECK_ACCESS(run_at(k, bytes, first), lanes * bytes);
          if (!Stores) items.template load_all<Loop::is_last_pass>(run_at(k, bytes, first));
          if (is_backward(k)) reverse(items);
          if (Stores) items.template store_all<Loop::is_last_pass>(run_at(k, bytes, first));
          return;
        }
        if (!Full && !Stores) items.fill_with_ones();
#pragma unroll
        for (int lane = 0; lane < lanes; ++lane) {
          if (!Full && !exists(first + lane)) continue;
          u8* const address = item(k, bytes, first + lane);
          UFUNC_CHECK_ACCESS(address, bytes);
          Stores ? items.store_dense(lane, address) : items.load_dense(lane, address);
        }
      }
    });
  }

  // Calls the terms or the carry for each trip of a run. Returns false if one of them leaves the loop.
  template <bool Full, bool Carries>
  UFUNC_DEVICE bool pass_run(run_items& run, u8* terms, int first) {
    bool goes_on = true;
#pragma unroll
    for (int lane = 0; lane < lanes; ++lane) {
      if (!goes_on || (!Full && !exists(first + lane))) continue;
      u64 trip = u32(first + lane);
      const auto body = [&](const u8*, auto... items) {
        u8* const own = terms + lane * Loop::term_bytes;
        if constexpr (Carries)
          return Loop::carry(state, given, reinterpret_cast<u8*>(&trip), own, carried.bytes(), items...);
        else
          return Loop::terms(state, given, reinterpret_cast<u8*>(&trip), own, items...);
      };
      goes_on = run.pass(body, state, lane) == stored || !Loop::can_leave;
    }
    return goes_on;
  }

  // Takes all the trips of a run as quick ones. Returns false if a result may be wrong.
  UFUNC_DEVICE bool pass_quickly(run_items& run, int first) {
    u8 is_sure = 1;
#pragma unroll
    for (int lane = 0; lane < lanes; ++lane) {
      u64 trip = u32(first + lane);
      const auto body = [&](const u8*, auto... items) {
        return Loop::quick_trip(state, given, reinterpret_cast<u8*>(&trip), carried.bytes(), &is_sure,
                                items...);
      };
      run.pass(body, state, lane);
    }
    return is_sure != 0;
  }

  // Each of a warp's threads in turn carries the values through its own run, which starts at trip `first`. A
  // branch would take longer than the additions, so a harmless carry is run by all, and only one thread's
  // result is kept.
  template <bool Full>
  UFUNC_DEVICE bool relay_in_warp(run_items& run, u8* terms, int first) {
    const u32 own_turn = threads.rank() % warp_threads;
    const u32 width = threads.width();
#pragma unroll(Loop::has_harmless_carry ? 1 + Full : 1)
    for (u32 turn = 0; turn < width; ++turn) {
      if (!Full && !threads.in_any_team(first + int(turn - own_turn) * lanes < count)) break;
      bool goes_on = true;
      if (Loop::has_harmless_carry || turn == own_turn) goes_on = pass_run<Full, true>(run, terms, first);
      carried = carried.of_warp_lane(threads.mask(), threads.first_warp_lane() + turn);
      if (Loop::can_leave && __any_sync(threads.mask(), !goes_on)) return false;
    }
    return true;
  }

  UFUNC_DEVICE static u8* room_of(u32 warp) { return shared_memory() + warp * 4 * Loop::carried_words; }
  UFUNC_DEVICE void publish() {
    if (threads.rank() % warp_threads == 0)
      move<4 * Loop::carried_words, 4>(room_of(threads.thread / warp_threads), carried.bytes());
  }
  UFUNC_DEVICE carried_type published_by(u32 warp) const {
    carried_type theirs;
    move<4 * Loop::carried_words, 4>(theirs.bytes(), room_of(warp));
    return theirs;
  }

  // `start` is the trip of the first thread's run.
  template <bool Full>
  UFUNC_DEVICE bool relay(run_items& run, u8* terms, int start) {
    const u32 own_warp = threads.rank() / warp_threads;
    if (threads.is_block()) __syncthreads();
    bool goes_on = true;
#pragma unroll 1
    for (u32 warp = 0;; ++warp) {
      if (warp == own_warp) {
        goes_on = relay_in_warp<Full>(run, terms, start + int(threads.rank()) * lanes);
        if (!threads.is_block()) return goes_on;
        publish();
      }
      if (!Loop::can_leave) __syncthreads();
      if (Loop::can_leave && __syncthreads_or(!goes_on)) return false;
      const u32 done = (warp + 1) * warp_threads;
      const bool is_last = done == threads.size || (!Full && start + int(done) * lanes >= count);
      if (is_last || warp + 1 == own_warp) carried = published_by(warp);
      if (is_last) return true;
    }
  }

  // Returns false if one of these trips leaves the loop, and the team has then changed nothing. It also does
  // so for a thread whose quick trips are in doubt, and then that thread has changed nothing.
  template <bool Full>
  UFUNC_DEVICE bool take_step(int start) {
    constexpr int run_count = Loop::runs;
    const int run_step = int(threads.size) * lanes;
    const int first = start + int(threads.rank()) * lanes;
    // What is set on only some paths would hold its register from the start of the kernel.
    run_items runs[run_count] = {};
    alignas(16) u8 terms[run_count][lanes * Loop::term_bytes / 16 * 16 + 16] = {};
    const carried_type before = carried;
    bool goes_on = true;
    const auto for_each_run = [&](const auto& visit) {
#pragma unroll
      for (int run = 0; run < run_count; ++run) {
        if (Full || run == 0 || threads.in_any_team(start + run * run_step < count))
          visit(run, first + run * run_step);
      }
    };
    // With a test for each run, the compiler would issue both kinds of access, and switch one kind off.
    const auto move_runs = [&](auto stores) {
      constexpr bool is_store = decltype(stores)::value != 0;
      if (Full && __builtin_expect(vectors == u32((u64(1) << streams) - 1), true)) {
        for_each_run([&](int run, int trip) { move_run<Full, is_store, true>(runs[run], trip); });
      } else {
        for_each_run([&](int run, int trip) { move_run<Full, is_store>(runs[run], trip); });
      }
    };
    move_runs(constant<0>{});
    if constexpr (Loop::has_terms) {
      constexpr bool needs_no_bounds = Full || Loop::has_harmless_terms;
      for_each_run([&](int run, int trip) {
        goes_on = goes_on && pass_run<needs_no_bounds, false>(runs[run], terms[run], trip);
      });
      if (Loop::can_leave && threads.any(!goes_on)) return false;
    }
    for_each_run([&](int run, int trip) {
      if constexpr (Loop::order == loop_order::in_order) {
        goes_on = goes_on && relay<Full>(runs[run], terms[run], start + run * run_step);
      } else if constexpr (Full && Loop::has_quick_trip) {
        goes_on &= pass_quickly(runs[run], trip);
      } else {
        goes_on = goes_on && pass_run<Full, true>(runs[run], terms[run], trip);
      }
    });
    if (Loop::can_leave && threads.any(!goes_on)) return carried = before, false;
    if (Full && Loop::has_quick_trip && threads.in_any_team(!goes_on)) return carried = before, false;
    move_runs(constant<1>{});
    return true;
  }

  // Returns the number of trips that are done.
  UFUNC_DEVICE int run() {
    int start = Loop::may_shift ? -misalignment() : 0;
    run_items{}.for_each([&](auto& items, int k) {
      if (u32(u64(run_at(k, items.bytes, start))) % items.vector_alignment == 0) vectors |= 1u << k;
    });
    const int step = int(threads.size) * lanes * Loop::runs;

#pragma unroll 1
    for (; threads.in_any_team(start < count); start += step) {
      const bool is_full = !threads.in_any_team(start < 0 || start + step > count);
      bool is_done = is_full && take_step<true>(start);
      if (!is_done && (!is_full || Loop::has_quick_trip)) is_done = take_step<false>(start);
      if (!is_done) return start < 0 ? 0 : start;
    }
    return count;
  }

  UFUNC_DEVICE void combine() {
#pragma unroll 1
    for (u32 step = 1; step < threads.width(); step *= 2) {
      carried_type theirs = carried.of_warp_lane(threads.mask(), threadIdx.x % warp_threads ^ step);
      Loop::combine(state, carried.bytes(), theirs.bytes());
    }
    if (!threads.is_block())
      return void(carried = carried.of_warp_lane(threads.mask(), threads.first_warp_lane()));
    __syncthreads();
    publish();
    __syncthreads();
    carried = published_by(0);
#pragma unroll 1
    for (u32 warp = 1; warp * warp_threads < threads.size; ++warp)
      Loop::combine(state, carried.bytes(), published_by(warp).bytes());
  }
};

// Takes up to `count` trips, and returns how many; the loop itself does the rest. `carried` has the values
// before and after. Where the order is free, the threads but the first start from `neutral`.
template <class Loop, class... Starts>
UFUNC_DEVICE u32 run_loop(const u8* state, u32 team_size, u32 count, u8* given, u8* carried, u8* neutral,
                          Starts... starts) {
  constexpr bool combines = Loop::order == loop_order::any && Loop::has_carried;
  loop_runner<Loop> runner{state,
                           given,
                           {starts...},
                           {Loop::order == loop_order::alone ? 1 : anew(team_size), anew(threadIdx.x)},
                           int(count)};
  move<4 * Loop::carried_words, 4>(runner.carried.bytes(), carried);
  if (combines && runner.threads.rank() != 0)
    move<4 * Loop::carried_words, 4>(runner.carried.bytes(), neutral);
  if (Loop::writes_spans) runner.threads.wait();
  const int done = runner.run();
  if (Loop::writes_spans) runner.threads.wait();
  if constexpr (combines) runner.combine();
  move<4 * Loop::carried_words, 4>(carried, runner.carried.bytes());
  return u32(done);
}

template <class Site>
constexpr bool stores_locals() {
  for (int k = 0; k < Site::operand_count; ++k) {
    if (Site::form(k).is_stored) return true;
  }
  return false;
}

// A launch with few blocks keeps rows in the cache, so each team takes several elements.
template <class Site>
UFUNC_DEVICE void run_rows(const u8* state, const rows_parameters<Site::parameter_count>& launch) {
  const strided_parameters<Site::parameter_count>& p = launch.elements;
  const team<false> threads{1u << launch.team_bits};
  const u32 own_team = threadIdx.x >> launch.team_bits;
  strided_group<Site, 1> one;
#pragma unroll 1
  for (one.first = blockIdx.x * launch.block_teams + own_team; one.first < p.count;
       one.first += gridDim.x * launch.block_teams) {
    one.locate(p);
    one.load(p);
    // The first thread must not overwrite an input that the others have yet to read.
    if constexpr (stores_locals<Site>()) threads.wait();
    const int status = one.values.pass(
        [&](auto... arguments) { return Site::team_body(arguments..., threads.size); }, state, 0);
    if (threads.rank() != 0) continue;
    if (Site::can_stop && status >= first_stop)
      report_stop(p.stops, strided_element(p, one.first), status - first_stop);
    one.values.for_each([&](auto& slot, int k) {
      if constexpr (UFUNC_SLOT(slot, is_stored)) {
        if (status == stored) slot.store(0, p.operands[k], one.offsets[k][0]);
      }
    });
  }
}

}  // namespace ufunc_kernels
