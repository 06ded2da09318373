// `at` with a function that the GPU has no atomic instruction for. An update first tries to go in by itself.
// If others keep getting in its way, retrying would take time that grows with the square of their number. So
// the block then sorts its waiting updates by target, and for each target one thread takes a lock and applies
// them all.
namespace ufunc_kernels {

// One update. A site's slots are the target, the value leaves and the index leaves.
template <class Site>
struct update {
  using parameters = scatter_parameters<Site::parameter_count>;

  const u8* state;
  const parameters& p;
  u64 element;
  locals<Site, 1, Site::first_index, 1> values;

  UFUNC_DEVICE bool succeeded(int status) const {
    if (Site::can_stop && status >= first_stop) report_stop(p.space.stops, element, status - first_stop);
    return !Site::can_stop || status == stored;
  }

  // Loads the values, and returns the target. That is null if there is nothing to do.
  UFUNC_DEVICE u8* prepare() {
    if (Site::can_resume && p.space.stops.only != nullptr && !is_wanted(p.space.stops, element))
      return nullptr;
    i64 offsets[Site::operand_count] = {};
    add_offsets<0, Site::operand_count>(p, 0, p.space.rank, element, offsets);
    const auto load = [&](auto& slot, int k) { slot.load(0, p.operands[k], offsets[k]); };
    locals<Site, Site::first_index, Site::operand_count, 1> indices;
    const bool is_applied = element < p.first_unapplied;
    if (is_applied) values.for_each(load);
    indices.for_each(load);
    i64 row = 0;
    const auto find_row = [&](auto... arguments) {
      return Site::row_body(arguments..., reinterpret_cast<u8*>(&row));
    };
    if (!succeeded(indices.pass(find_row, state, 0))) return nullptr;
    const bool is_bad = row < -p.row_count || row >= p.row_count;
    if (is_bad && p.reports_bad_rows) report_stop(p.space.stops, element, bad_index_code);
    if (is_bad || !is_applied) return nullptr;
    return p.operands[0].data + offsets[0] + (row < 0 ? row + p.row_count : row) * p.row_stride_bytes;
  }

  // Returns false if it has stopped, which may leave the local half changed.
  UFUNC_DEVICE bool apply(u8* local) {
    return succeeded(
        values.pass([](auto... arguments) { return Site::update_body(arguments...); }, state, 0, local));
  }
};

// An element that several threads update. `change(local)` returns whether to store it.
template <class Site>
struct contended {
  using whole = typename swap_word<(Site::value_bytes > 4)>::type;

  u8* target;

  UFUNC_DEVICE bool can_swap() const {
    return Site::value_bytes <= 8 && (Site::value_alignment == Site::value_bytes ||
                                      u64(target) % sizeof(whole) + Site::value_bytes <= sizeof(whole));
  }

  UFUNC_DEVICE whole* word_address() const {
    return reinterpret_cast<whole*>(in_global_memory(target - u64(target) % sizeof(whole)));
  }
  UFUNC_DEVICE whole peek() const { return can_swap() ? *static_cast<volatile whole*>(word_address()) : 0; }

  // Returns false if the change is still to be made after that many swaps. `seen` is from a recent peek.
  template <class Change>
  UFUNC_DEVICE bool swap(whole seen, u32 attempts, const Change& change) const {
    if constexpr (Site::value_bytes <= 8) {
      const u32 shift = 8 * u32(u64(target) % sizeof(whole));
      const whole mask = whole(~whole(0)) >> 8 * (sizeof(whole) - Site::value_bytes) << shift;
#pragma unroll 1
      for (;; --attempts) {
        whole local = seen >> shift;
        if (!change(reinterpret_cast<u8*>(&local))) break;
        const whole wanted = (seen & ~mask) | (local << shift & mask);
        if (wanted == seen) break;
        if (attempts == 0) return false;
        const whole found = atomicCAS(word_address(), seen, wanted);
        if (found == seen) break;
        seen = found;
      }
    }
    return true;
  }

  // For the holder of the lock, if the element cannot be swapped.
  template <class Change>
  UFUNC_DEVICE void rewrite(const Change& change) const {
    constexpr int step =
        access_bytes(Site::value_bytes, Site::value_alignment < 4 ? Site::value_alignment : 4);
    constexpr int parts = Site::value_bytes / step;
    using part = decltype(word<step>::bits);
    __threadfence();
    accumulator<Site> local;
    volatile part* const shared = reinterpret_cast<volatile part*>(in_global_memory(target));
#pragma unroll(parts <= 64 ? 64 : 1)
    for (int k = 0; k < parts; ++k) reinterpret_cast<part*>(local.bytes())[k] = shared[k];
    if (!change(local.bytes())) return;
#pragma unroll(parts <= 64 ? 64 : 1)
    for (int k = 0; k < parts; ++k) shared[k] = reinterpret_cast<part*>(local.bytes())[k];
    __threadfence();
  }

  // Neighbouring elements get numbers that are far apart.
  UFUNC_DEVICE u32 hash(u32 bits) const {
    return u32(u64(target) / Site::value_bytes * 0x9e3779b97f4a7c15ull >> (64 - bits));
  }
};

// A block's updates from `first` on, which are numbered from 0.
template <class Site>
struct update_batch {
  static constexpr u32 each = Site::grouped_updates;
  static constexpr u32 size = each * block_threads;
  static constexpr unsigned short stopped = 0xffff;
  static constexpr bool stages_values = Site::grouped_bytes > 0 || Site::first_index == 1;

  const u8* state;
  const scatter_parameters<Site::parameter_count>& p;
  u64 first;

  UFUNC_DEVICE static update_groups& groups() { return *reinterpret_cast<update_groups*>(shared_memory()); }
  UFUNC_DEVICE static unsigned short* numbers() { return reinterpret_cast<unsigned short*>(&groups() + 1); }
  UFUNC_DEVICE static u8* staged_values() { return reinterpret_cast<u8*>(numbers() + size); }
  UFUNC_DEVICE static u32 number_of(u32 turn) { return turn * block_threads + threadIdx.x; }
  UFUNC_DEVICE static volatile u32& served(ticket_lock& lock) { return lock.served; }

  // Returns a bit for each of this thread's updates that has to wait. In a crowd only those go in that change
  // nothing, as most do in a maximum.
  UFUNC_DEVICE u32 try_each(bool is_crowded) const {
    u32 waiting = 0;
#pragma unroll 1
    for (u32 turn = 0; turn < each && first + number_of(turn) < p.space.length; ++turn) {
      update<Site> own{state, p, first + number_of(turn)};
      const contended<Site> place{own.prepare()};
      if (place.target == nullptr) continue;
      const auto change = [&](u8* local) { return own.apply(local); };
      if (place.can_swap()) {
        if (!place.swap(place.peek(), is_crowded || waiting != 0 ? 0 : 4, change)) waiting |= 1u << turn;
        continue;
      }
      ticket_lock& lock = p.locks[place.hash(p.lock_bits)];
      const u32 ticket = is_crowded ? 0 : served(lock);
      if (is_crowded || atomicCAS(&lock.taken, ticket, ticket + 1) != ticket) {
        waiting |= 1u << turn;
        continue;
      }
      place.rewrite(change);
      served(lock) = ticket + 1;
    }
    return waiting;
  }

  // Returns the bits of those that are left over, because another target has their bin.
  UFUNC_DEVICE u32 sort_into_groups(u32 waiting) const {
    update_groups& table = groups();
    for (u32 bin = threadIdx.x; bin < table.bins; bin += block_threads)
      table.targets[bin] = table.sizes[bin] = 0;
    if (threadIdx.x == 0) table.used_count = table.update_count = 0;
    __syncthreads();
    u32 places[each];
    u32 sorted = 0;
#pragma unroll 1
    for (u32 left = waiting; left != 0; left &= left - 1) {
      const u32 turn = __ffs(int(left)) - 1;
      const contended<Site> place{update<Site>{state, p, first + number_of(turn)}.prepare()};
      const u32 bin = place.hash(table.bin_bits);
      u64 owner = static_cast<volatile u64&>(table.targets[bin]);
      if (owner == 0) owner = atomicCAS(&table.targets[bin], u64(0), u64(place.target));
      if (owner == 0) table.used[atomicAdd(&table.used_count, 1u)] = bin;
      if (owner != 0 && owner != u64(place.target)) continue;
      places[turn] = bin << 16 | atomicAdd(&table.sizes[bin], 1u);
      sorted |= 1u << turn;
    }
    __syncthreads();
    for (u32 group = threadIdx.x; group < table.used_count; group += block_threads)
      table.starts[table.used[group]] = atomicAdd(&table.update_count, table.sizes[table.used[group]]);
    __syncthreads();
#pragma unroll 1
    for (u32 left = sorted; left != 0; left &= left - 1) {
      const u32 turn = __ffs(int(left)) - 1;
      const u32 index = table.starts[places[turn] >> 16] + (places[turn] & 0xffff);
      numbers()[index] = number_of(turn);
      if constexpr (stages_values) {
        update<Site> own{state, p, first + number_of(turn)};
        own.prepare();
        for_each_staged(own.values, staged_values(), size, index,
                        [](auto& slot, int, u8* room) { slot.stage(room); });
      }
    }
    __syncthreads();
    return waiting & ~sorted;
  }

  // It may be called again, if a swap fails. An update that has stopped is left out then.
  UFUNC_DEVICE bool apply_group(u32 bin, u8* local) const {
    const u32 start = groups().starts[bin];
    const u32 end = start + groups().sizes[bin];
    accumulator<Site> so_far;
    so_far.load(local);
#pragma unroll(Site::unrolled_updates)
    for (u32 index = start; index < end; ++index) {
      if (Site::can_stop && numbers()[index] == stopped) continue;
      update<Site> own{state, p, first + numbers()[index]};
      if constexpr (stages_values) {
        for_each_staged(own.values, staged_values(), size, index,
                        [](auto& slot, int, u8* room) { slot.unstage(room); });
      } else {
        own.prepare();
      }
      accumulator<Site> next = so_far;
      if (own.apply(next.bytes())) {
        so_far = next;
      } else {
        numbers()[index] = stopped;
      }
    }
    so_far.store(local);
    return true;
  }

  // A warp's threads wait in one loop, so that none whose turn has come is held up by the others.
  UFUNC_DEVICE void apply_groups() const {
    const update_groups& table = groups();
#pragma unroll 1
    for (u32 group = threadIdx.x; group - threadIdx.x % warp_threads < table.used_count;
         group += block_threads) {
      bool waits = group < table.used_count;
      const u32 bin = table.used[waits ? group : 0];
      const contended<Site> place{reinterpret_cast<u8*>(table.targets[bin])};
      ticket_lock& lock = p.locks[place.hash(p.lock_bits)];
      const u32 ticket = waits ? atomicAdd(&lock.taken, 1u) : 0;
      const auto change = [&](u8* local) { return apply_group(bin, local); };
      for (u32 ahead = 0; __any_sync(~0u, waits);) {
        // The two loads are on their way together, which shortens a turn. But a crowd must not keep asking
        // for the target.
        const bool is_near = waits && ahead <= 2;
        const u32 now_served = waits ? served(lock) : 0;
        const auto seen = is_near ? place.peek() : 0;
        ahead = ticket - now_served;
        if (is_near && ahead == 0) {
          place.can_swap() ? void(place.swap(seen, ~0u, change)) : place.rewrite(change);
          served(lock) = ticket + 1;
          waits = false;
        }
        // A turn takes more than a microsecond, and a sleep may last twice as long as was asked.
        u32 turns = 2;
        while (turns < 1024 && __all_sync(~0u, !waits || ahead > turns)) turns *= 2;
        if (turns > 2 && __any_sync(~0u, waits)) __nanosleep(200 * turns);
      }
    }
  }
};

template <class Site>
UFUNC_DEVICE void run_grouped_updates(const u8* state, const scatter_parameters<Site::parameter_count>& p) {
  using batch_type = update_batch<Site>;
  const update_groups& table = batch_type::groups();
  bool is_crowded = false;
#pragma unroll 1
  for (u64 first = u64(blockIdx.x) * batch_type::size; first < p.space.length;
       first += u64(gridDim.x) * batch_type::size) {
    const batch_type batch{state, p, first};
    u32 waiting = batch.try_each(is_crowded);
    is_crowded = false;
    while (__syncthreads_or(waiting != 0)) {
      waiting = batch.sort_into_groups(waiting);
      is_crowded |= table.update_count >= batch_type::size / 8 && 2 * table.used_count <= table.update_count;
      batch.apply_groups();
    }
  }
}

}  // namespace ufunc_kernels
