// `at` in order. One launch works out each index's row, and a stable sort brings each row's updates together.
// In a last launch, the thread that finds the start of such a run applies all of it to one element of the
// row. As in a fold in order, its warp helps it to load the values of a long run.
namespace ufunc_kernels {

// The plan's kept axes are those of the indices, and the others those of a row.
template <class Site>
struct ordered_updates {
  using value = accumulator<Site>;
  using value_leaves = locals<Site, 1, Site::first_index, 1>;
  using offset_list = i64[Site::operand_count];

  const u8* state;
  const ordered_scatter_parameters<Site::parameter_count>& p;

  UFUNC_DEVICE void report(u32 number, u64 column, u32 code) const {
    report_stop(p.space.stops, (p.first_index + number) * p.space.length + column, code);
  }

  UFUNC_DEVICE void find_row(u32 number) const {
    offset_list offsets = {};
    add_offsets<Site::first_index, Site::operand_count>(p, 0, p.space.kept_rank, p.first_index + number,
                                                        offsets);
    locals<Site, Site::first_index, Site::operand_count, 1> indices;
    indices.for_each([&](auto& slot, int k) { slot.load(0, p.operands[k], offsets[k]); });
    i64 row = 0;
    const int status = indices.pass(
        [&](auto... arguments) { return Site::row_body(arguments..., reinterpret_cast<u8*>(&row)); }, state,
        0);
    const bool has_stopped = Site::can_stop && status >= first_stop;
    const bool is_bad = !has_stopped && (row < -p.row_count || row >= p.row_count);
    if (has_stopped) report(number, 0, status - first_stop);
    if (is_bad && p.reports_bad_rows) report(number, 0, bad_index_code);
    const u64 in_band = u64(row < 0 ? row + p.row_count : row) - p.first_row;
    if (p.rows != nullptr)
      p.rows[number] = has_stopped || is_bad || in_band >= p.band_rows ? p.band_rows : u32(in_band);
  }

  UFUNC_DEVICE void locate_column(u64 column, offset_list& offsets) const {
#pragma unroll
    for (i64& offset : offsets) offset = 0;
    add_offsets<0, Site::first_index>(p, p.space.kept_rank, p.space.rank, column, offsets);
  }

  UFUNC_DEVICE void load(value_leaves& values, const offset_list& of_column, u32 number) const {
    offset_list offsets = {};
    add_offsets<1, Site::first_index>(p, 0, p.space.kept_rank, p.first_index + number, offsets);
    values.for_each([&](auto& slot, int k) { slot.load(0, p.operands[k], of_column[k] + offsets[k]); });
  }

  // `at` is the update's place in the sorted order. Returns false if it has stopped, which ends its run.
  UFUNC_DEVICE bool apply(value_leaves& values, value& element, u32 at, u64 column) const {
    const int status = values.pass([](auto... arguments) { return Site::update_body(arguments...); }, state,
                                   0, element.bytes());
    if (Site::can_stop && status >= first_stop) report(p.numbers[at], column, status - first_stop);
    return !Site::can_stop || status == stored;
  }

  UFUNC_DEVICE bool is_in_row(u32 at, u32 row) const { return at < p.index_count && p.rows[at] == row; }

  UFUNC_DEVICE void apply_alone(u32 first, u32 row, u64 column, const offset_list& of_column,
                                value& element) const {
    constexpr int each = Site::chain_alone;
#pragma unroll 1
    for (;; first += each) {
      value_leaves values[each];
      bool is_own[each];
      u32 numbers[each];
#pragma unroll
      for (int k = 0; k < each; ++k) {
        is_own[k] = is_in_row(first + k, row);
        numbers[k] = p.numbers[least(first + k, p.index_count - 1)];
      }
#pragma unroll
      for (int k = 0; k < each; ++k) {
        if (is_own[k]) load(values[k], of_column, numbers[k]);
      }
#pragma unroll
      for (int k = 0; k < each; ++k) {
        if (!is_own[k] || !apply(values[k], element, first + k, column)) return;
      }
    }
  }

  UFUNC_DEVICE u32 end_of_run(u32 inside) const {
    const u32 row = p.rows[inside];
    u32 step = warp_threads;
    for (; is_in_row(inside + step, row); step *= 2) inside += step;
    for (step /= 2; step > 0; step /= 2) inside += is_in_row(inside + step, row) ? step : 0;
    return inside + 1;
  }

  // By a whole warp, for the run of one thread. While that applies a batch, the next one's values and the
  // numbers of the one after are on their way.
  UFUNC_DEVICE void apply_together(u32 begin, u64 column, bool is_owner, value& element) const {
    constexpr int each = Site::chain_together;
    constexpr u32 batch = each * warp_threads;
    const u32 warp_lane = threadIdx.x % warp_threads;
    const u32 end = end_of_run(begin);
    const auto in_shared_memory = [&](value_leaves& values, u32 at, const auto& move_slot) {
      for_each_staged(values, shared_memory(), each * block_threads, threadIdx.x / warp_threads * batch + at,
                      move_slot);
    };
    offset_list of_column;
    locate_column(column, of_column);
    value_leaves values[each];
    u32 numbers[each];
    const auto number_at = [&](u32 first, int k) {
      return p.numbers[least(first + k * warp_threads + warp_lane, end - 1)];
    };
#pragma unroll
    for (int k = 0; k < each; ++k) {
      load(values[k], of_column, number_at(begin, k));
      numbers[k] = number_at(begin + batch, k);
    }
#pragma unroll 1
    for (u32 first = begin; first < end; first += batch) {
#pragma unroll
      for (int k = 0; k < each; ++k) {
        in_shared_memory(values[k], k * warp_threads + warp_lane,
                         [](auto& slot, int, u8* room) { slot.stage(room); });
        load(values[k], of_column, numbers[k]);
        numbers[k] = number_at(first + 2 * batch, k);
      }
      __syncwarp();
      const u32 count = is_owner ? least(batch, end - first) : 0;
#pragma unroll(Site::chain_alone)
      for (u32 at = 0; at < count; ++at) {
        value_leaves next;
        in_shared_memory(next, at, [](auto& slot, int, u8* room) { slot.unstage(room); });
        is_owner = is_owner && apply(next, element, first + at, column);
      }
      __syncwarp();
    }
  }
};

template <class Site>
UFUNC_DEVICE void run_ordered_scatter(const u8* state,
                                      const ordered_scatter_parameters<Site::parameter_count>& p) {
  const ordered_updates<Site> updates{state, p};
  const u64 task = u64(blockIdx.x) * block_threads + threadIdx.x;
  if (p.numbers == nullptr) return task < p.index_count ? updates.find_row(u32(task)) : void();

  const u64 group = quotient(task, p.columns);
  const u64 column = task - group * p.columns.extent;
  i64 of_column[Site::operand_count];
  updates.locate_column(column, of_column);
#pragma unroll 1
  for (u32 turn = 0; turn < p.indices_a_thread; ++turn) {
    const u32 at = u32(least<u64>(group * p.indices_a_thread + turn, p.index_count));
    const u32 row = at < p.index_count ? p.rows[at] : p.band_rows;
    const bool starts_run = row != p.band_rows && (at == 0 || p.rows[at - 1] != row);
    const bool is_long = starts_run && p.shares_long_runs && updates.is_in_row(at + warp_threads, row);
    u8* const target = p.operands[0].data + of_column[0] + i64(p.first_row + row) * p.row_stride_bytes;
    accumulator<Site> element;
    if (starts_run) element.load(in_global_memory(target));
    if (starts_run && !is_long) updates.apply_alone(at, row, column, of_column, element);
    if constexpr (Site::chain_together > 0) {
#pragma unroll 1
      for (u32 waiting = p.shares_long_runs ? __ballot_sync(~0u, is_long) : 0; waiting != 0;
           waiting &= waiting - 1) {
        const int owner = __ffs(int(waiting)) - 1;
        updates.apply_together(__shfl_sync(~0u, at, owner), __shfl_sync(~0u, column, owner),
                               int(threadIdx.x % warp_threads) == owner, element);
      }
    }
    if (starts_run) element.store(in_global_memory(target));
  }
}

}  // namespace ufunc_kernels
