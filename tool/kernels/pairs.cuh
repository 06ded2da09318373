// The first pass of a reduction over pairs, as in an N-body sum. Each leaf is the same either all along a
// line, or on neighbouring lines. So a thread takes a line and keeps the first kind in registers, while the
// block brings the second kind into shared memory. The tree is that of reduce.cuh.
namespace ufunc_kernels {

template <class Site>
struct pairs_line : folder<Site, pairs_parameters<Site::parameter_count>> {
  using base = folder<Site, pairs_parameters<Site::parameter_count>>;
  using base::leaf_count;
  using base::p;
  using value = accumulator<Site>;
  using leaf_locals = typename base::template leaves<1>;

  u64 line;
  leaf_locals inputs;

  UFUNC_DEVICE bool is_staged(int k) const { return (p.staged_operands >> k & 1) != 0; }

  // As in f(a[i], b[j], c[j]). Knowing it saves a tenth of the instructions.
  UFUNC_DEVICE bool is_usual() const { return p.staged_operands == (1ull << leaf_count) - 2; }

  UFUNC_DEVICE void load_own() {
    typename base::offset_list offsets;
    this->template locate<0, leaf_count>(line, 0, offsets);
    inputs.for_each([&](auto& slot, int k) { slot.load(0, p.operands[k], offsets[k]); });
  }

  UFUNC_DEVICE void stage(u64 position) const {
    typename base::offset_list offsets;
    this->template locate<0, leaf_count>(line, position, offsets);
    leaf_locals theirs;
    for_each_staged(theirs, shared_memory(), block_threads, threadIdx.x, [&](auto& slot, int k, u8* room) {
      if (!is_staged(k)) return;
      slot.load(0, p.operands[k], offsets[k]);
      slot.stage(room);
    });
  }

  // `Count` positions from number `index` of those that are staged, which start at `first`.
  template <int Count, bool IsUsual = false>
  UFUNC_DEVICE value fold(u64 first, u32 index) {
    if constexpr (Count == 1) {
      for_each_staged(inputs, shared_memory(), block_threads, index, [&](auto& slot, int k, u8* room) {
        if (IsUsual ? k > 0 : is_staged(k)) slot.unstage(room);
      });
      return this->template element<1>(inputs, 0, line, first + index);
    } else {
      const value left = fold<Count / 2, IsUsual>(first, index);
      return this->combine(left, fold<Count / 2, IsUsual>(first, index + Count / 2), line, first + index);
    }
  }
};

template <class Site>
UFUNC_DEVICE void run_pairs(const u8* state, const pairs_parameters<Site::parameter_count>& p) {
  constexpr u32 run = Site::pairs_run;
  const u32 part = blockIdx.x / p.line_blocks;
  const u32 line_block = blockIdx.x % p.line_blocks;
  const u64 row_length = p.space.axes[p.space.kept_rank - 1].extent;
  const u64 in_row = u64(line_block % p.row_blocks) * block_threads + threadIdx.x;
  pairs_line<Site> own{{state, p}, line_block / p.row_blocks * row_length + least(in_row, row_length - 1)};
  own.load_own();
  const u64 begin = u64(part) << p.part_bits;
  const u32 length = u32(least(p.space.length - begin, 1ull << p.part_bits));

  // It holds a subtree for each set bit of the number of positions so far.
  accumulator<Site> stack[most_pairs_part_bits + 1];
  u32 depth = 0;
  const auto push = [&](accumulator<Site> subtree, u32 subtrees) {
#pragma unroll 1
    for (; subtrees % 2 == 0; subtrees /= 2) subtree = own.combine(stack[--depth], subtree, own.line, begin);
    stack[depth++] = subtree;
  };
#pragma unroll 1
  for (u32 done = 0; done < length; done += block_threads) {
    const u32 staged = least(length - done, block_threads);
    __syncthreads();
    if (threadIdx.x < staged) own.stage(begin + done + threadIdx.x);
    __syncthreads();
    if (in_row >= row_length) continue;
    u32 index = 0;
    const auto fold_runs = [&](auto count, auto is_usual) {
      constexpr u32 each = decltype(count)::value;
#pragma unroll 1
      for (; index + each <= staged; index += each)
        push(own.template fold<each, decltype(is_usual)::value>(begin + done, index),
             (done + index) / each + 1);
    };
    if (run > 2 && own.is_usual()) fold_runs(constant<run>{}, constant<true>{});
    if constexpr (run > 2) fold_runs(constant<run / 2>{}, constant<false>{});
    fold_runs(constant<1>{}, constant<false>{});
  }
  if (in_row >= row_length) return;
  accumulator<Site> total = stack[--depth];
#pragma unroll 1
  while (depth > 0) total = own.combine(stack[--depth], total, own.line, begin);
  if (p.target.data == nullptr) return own.write_result(total, true, own.line, 0);
  total.store(p.target.data + (own.line * p.target.line_step + part * p.target.part_step) * sizeof total);
}

}  // namespace ufunc_kernels
