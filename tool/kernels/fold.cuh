// What the kernels of all folds share. A site's slots are the leaves and then the output.
namespace ufunc_kernels {

template <class Site>
struct alignas(Site::value_alignment > 4 ? Site::value_alignment
                                         : access_bytes(Site::value_bytes, 4)) accumulator {
  // As an array of bytes, it would take a register for each.
  static constexpr int word_bytes = access_bytes(Site::value_bytes, 4);
  word<word_bytes> words[Site::value_bytes / word_bytes];

  UFUNC_DEVICE u8* bytes() { return reinterpret_cast<u8*>(words); }
  UFUNC_DEVICE void load(const u8* from) { move<Site::value_bytes, Site::value_alignment>(bytes(), from); }
  UFUNC_DEVICE void store(u8* to) const {
    move<Site::value_bytes, Site::value_alignment>(to, reinterpret_cast<const u8*>(words));
  }
};

// The same, as 32-bit words for shuffles and look-back.
template <class Site>
struct accumulator_words {
  static constexpr int count = (Site::value_bytes + 3) / 4;
  alignas(Site::value_alignment > 4 ? Site::value_alignment : 4) u32 words[count] = {};

  UFUNC_DEVICE u8* bytes() { return reinterpret_cast<u8*>(words); }
};

template <class Site, class Exchange>
UFUNC_DEVICE accumulator<Site> exchanged(accumulator<Site> value, const Exchange& exchange) {
  accumulator_words<Site> parts;
  value.store(parts.bytes());
#pragma unroll(accumulator_words<Site>::count <= 32 ? 32 : 1)
  for (u32& part : parts.words) part = exchange(part);
  value.load(parts.bytes());
  return value;
}

// Adds each operand's offset for an index over the axes in [first_axis, end_axis).
template <int First, int End, class Parameters, int Operands>
UFUNC_DEVICE void add_offsets(const Parameters& p, int first_axis, int end_axis, u64 index,
                              i64 (&offsets)[Operands]) {
  const auto add = [&](int axis, u64 coordinate) {
#pragma unroll
    for (int k = First; k < End; ++k) offsets[k] += i64(coordinate) * p.operands[k].stride_bytes[axis];
  };
#pragma unroll 1
  for (int axis = end_axis - 1; axis > first_axis; --axis) {
    const u64 outer = quotient(index, p.space.axes[axis]);
    add(axis, index - outer * p.space.axes[axis].extent);
    index = outer;
  }
  add(first_axis, index);  // 0 if there is no such axis
}

// A fold's bodies. After a stop the kernel goes on, and its result is thrown away. The value that is missing
// is marked, and never reaches the user's function, which might not end on one that was made up.
template <class Site, class Parameters>
struct folder {
  static constexpr int leaf_count = Site::operand_count - 1;
  static constexpr u8 missing_mark = 0xa7;
  using value = accumulator<Site>;
  using offset_list = i64[Site::operand_count];
  template <int Lanes>
  using leaves = locals<Site, 0, leaf_count, Lanes>;
  template <int Lanes>
  using outputs = slot_locals<Site, leaf_count, Lanes>;

  const u8* state;
  const Parameters& p;

  UFUNC_DEVICE bool succeeded(int status, u64 line, u64 position) const {
    if (!Site::can_stop || status < first_stop) return true;
    report_stop(p.space.stops, line * p.space.whole_length + position, status - first_stop);
    __threadfence();
    return false;
  }

  UFUNC_DEVICE static value missing() {
    value marked{};
    *marked.bytes() = missing_mark;
    if (Site::value_bytes >= 4) *reinterpret_cast<u32*>(marked.bytes()) = missing_mark * 0x01010101u;
    return marked;
  }

  // A real value may look the same, but then nothing has stopped.
  UFUNC_DEVICE bool is_missing(value given) const {
    if (!Site::can_stop) return false;
    const bool looks_so = Site::value_bytes >= 4
                              ? *reinterpret_cast<u32*>(given.bytes()) == missing_mark * 0x01010101u
                              : *given.bytes() == missing_mark;
    return looks_so && has_any_stopped(p.space.stops);
  }

  template <int First, int End>
  UFUNC_DEVICE void locate(u64 line, u64 position, offset_list& offsets) const {
#pragma unroll
    for (int k = First; k < End; ++k) offsets[k] = 0;
    add_offsets<First, End>(p, 0, p.space.kept_rank, line, offsets);
    add_offsets<First, End>(p, p.space.kept_rank, p.space.rank, position, offsets);
  }

  template <int Lanes>
  UFUNC_DEVICE value element(leaves<Lanes>& inputs, int lane, u64 line, u64 position) const {
    value result{};
    const auto body = [&](auto... arguments) { return Site::element_body(arguments..., result.bytes()); };
    return succeeded(inputs.pass(body, state, lane), line, position) ? result : missing();
  }

  UFUNC_DEVICE value combine(value left, value right, u64 line, u64 position) const {
    if (is_missing(left) || is_missing(right)) return missing();
    value result;
    return succeeded(Site::combine_body(state, left.bytes(), right.bytes(), result.bytes()), line, position)
               ? result
               : missing();
  }

  UFUNC_DEVICE bool finish(value folded, bool is_present, u8* output, u64 line, u64 position) const {
    u8 present = is_present;
    return !is_missing(folded) &&
           succeeded(Site::finish_body(state, folded.bytes(), &present, output), line, position);
  }

  UFUNC_DEVICE void write_result(const value& folded, bool is_present, u64 line, u64 position) const {
    offset_list offsets;
    locate<leaf_count, leaf_count + 1>(line, position, offsets);
    outputs<1> result;
    if (finish(folded, is_present, result.lane(0), line, 0))
      result.store(0, p.operands[leaf_count], offsets[leaf_count]);
  }

  // In each team of `width` threads, a power of two, the first gets the fold of the first `count` threads'
  // values.
  UFUNC_DEVICE value across_team(value own, u32 width, u32 count, u64 line, u64 position) const {
    const u32 warp_lane = threadIdx.x & (width - 1);
#pragma unroll 1
    for (u32 step = 1; step < width; step *= 2) {
      const value next = exchanged(own, [&](u32 part) { return __shfl_down_sync(~0u, part, step); });
      if ((warp_lane & (2 * step - 1)) == 0 && warp_lane + step < count)
        own = combine(own, next, line, position);
    }
    return own;
  }
};

}  // namespace ufunc_kernels
