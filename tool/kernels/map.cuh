// Elementwise kernels. A thread takes a few groups of lanes, and loads them all before it computes any, to
// keep enough bytes in flight. What is left after the full blocks goes one element to a thread, so that those
// check no bounds.
namespace ufunc_kernels {

template <class Site, int Lanes>
using map_locals = locals<Site, 0, Site::operand_count, Lanes>;

// This thread's, in a block after the full ones.
template <class Index>
UFUNC_DEVICE Index leftover_element(u32 full_blocks, u32 elements_a_thread) {
  return (Index(full_blocks) * (elements_a_thread - 1) + blockIdx.x) * block_threads + threadIdx.x;
}

// Returns a bit for each lane that is not to be stored. `element(lane)` gives a lane's number, which only the
// rare paths need.
//
// Where elements can be run again, only one copy of the body is general: it searches the snapshot, notes
// addresses and stops by itself. In the others a stop takes all of the lanes with it, for the general copy to
// look into. Code for more would slow a binary search by a fifth, and nearly double the time to build. But
// a site with cold paths reports each lane by itself, which spares it a round whenever one is taken.
template <class Site, int Lanes, bool IsGeneral, class Locals, class Element>
UFUNC_DEVICE u32 compute_lanes(const u8* state, Locals& values, const stop_report& stops,
                               const Element& element) {
  constexpr bool is_lean = Site::resumes_elements && !IsGeneral;
  constexpr bool stop_together = is_lean && !Site::needs_cpu;
  const auto body = [](auto... arguments) { return Site::element_body(arguments..., !is_lean); };
  u32 skipped = 0;
  int stop = 0;
#pragma unroll
  for (int lane = 0; lane < Lanes; ++lane) {
    const int status = values.pass(body, state, lane);
    if (Site::can_stop && status >= first_stop) {
      if (!stop_together) report_stop(stops, element(lane), status - first_stop);
      stop = status;
    }
    if ((Site::masked || (Site::can_stop && !stop_together)) && status != stored) skipped |= 1u << lane;
  }
  if (!stop_together || stop == 0) return skipped;
#pragma unroll 1
  for (int lane = 0; lane < Lanes; ++lane) report_stop(stops, element(lane), stop - first_stop);
  return ~0u;
}

// A body that can be resumed has loads of its own, such as a table's. If a group is one element, only the
// loads of several groups together keep memory busy, so nothing that waits for a load may come between them.
template <class Site, int Lanes>
constexpr bool overlaps_groups = Site::can_resume && Lanes == 1;

// Calls `compute(group)`, and `store(group, its result)`, for each group.
template <bool StoresLast, int Groups, class Compute, class Store>
UFUNC_DEVICE void finish_groups(const Compute& compute, const Store& store) {
  u32 skipped[Groups];
#pragma unroll
  for (int group = 0; group < Groups; ++group) {
    skipped[group] = compute(group);
    if (!StoresLast) store(group, skipped[group]);
  }
#pragma unroll
  for (int group = 0; group < Groups; ++group) {
    if (StoresLast) store(group, skipped[group]);
  }
}

template <class Site>
UFUNC_DEVICE u8* warp_room() {
  return shared_memory() + threadIdx.x / warp_threads * warp_threads * Site::exchange_bytes;
}

template <class Site>
constexpr bool loads_through_warp(int lanes, int bytes) {
  return lanes > 1 && lanes * bytes > 64 && lanes * bytes % vector_bytes == 0 &&
         lanes * bytes <= Site::exchange_bytes;
}

// A wide operand is first loaded in the order of memory, and then sorted out among the warp's threads.
template <class Site, int Lanes, class Parameters>
UFUNC_DEVICE void load_flat(map_locals<Site, Lanes>& values, const Parameters& p, u64 element) {
  const u32 lane = threadIdx.x % warp_threads;
  values.for_each([&](auto& slot, int k) {
    constexpr int bytes = UFUNC_SLOT(slot, bytes);
    if constexpr (!UFUNC_SLOT(slot, is_loaded)) {
    } else if constexpr (Lanes == 1) {
      slot.load_dense(0, p.data[k] + element * bytes);
    } else if constexpr (loads_through_warp<Site>(Lanes, bytes)) {
      u8* const first = in_global_memory(p.data[k] + (element - lane * Lanes) * bytes + lane * vector_bytes);
#pragma unroll
      for (int at = 0; at < Lanes * bytes; at += vector_bytes)
        move<vector_bytes, vector_bytes>(slot.values + at, first + at * warp_threads);
    } else {
      slot.load_all(p.data[k] + element * bytes);
    }
  });
  values.for_each([&](auto& slot, int) {
    constexpr int bytes = Lanes * UFUNC_SLOT(slot, bytes);
    if constexpr (UFUNC_SLOT(slot, is_loaded) && loads_through_warp<Site>(Lanes, bytes / Lanes)) {
      u8* const room = warp_room<Site>();
#pragma unroll
      for (int at = 0; at < bytes; at += vector_bytes)
        move<vector_bytes, vector_bytes>(room + at * warp_threads + lane * vector_bytes, slot.values + at);
      __syncwarp();
      move<bytes, vector_bytes>(slot.values, room + lane * bytes);
      __syncwarp();
    }
  });
}

// All of a warp's threads have `Bytes` to write, one after another from the first thread's `target`.
template <class Site, int Bytes>
UFUNC_DEVICE void store_through_warp(u8* target, const u8* values) {
  const u32 lane = threadIdx.x % warp_threads;
  u8* const room = warp_room<Site>();
  move<Bytes, vector_bytes>(room + lane * Bytes, values);
  __syncwarp();
#pragma unroll
  for (u32 at = lane * vector_bytes, row = 0; row < Bytes / vector_bytes;
       ++row, at += warp_threads * vector_bytes) {
    move<vector_bytes, vector_bytes>(in_global_memory(target - lane * Bytes + at), room + at);
  }
  __syncwarp();
}

template <class Site, int Lanes, class Parameters>
UFUNC_DEVICE u32 compute_flat(const u8* state, map_locals<Site, Lanes>& values, const Parameters& p,
                              u64 element) {
  return compute_lanes<Site, Lanes, false>(state, values, p.stops, [&](int lane) { return element + lane; });
}

template <class Site, int Lanes, class Parameters>
UFUNC_DEVICE void store_flat(map_locals<Site, Lanes>& values, const Parameters& p, u64 element, u32 skipped) {
  values.for_each([&](auto& slot, int k) {
    if constexpr (UFUNC_SLOT(slot, is_stored)) {
      u8* const target = p.data[k] + element * UFUNC_SLOT(slot, bytes);
      constexpr int bytes = Lanes * UFUNC_SLOT(slot, bytes);
      if constexpr (!Site::masked && Lanes > 1 && bytes > vector_bytes && bytes % vector_bytes == 0 &&
                    bytes <= Site::exchange_bytes) {
        if (!Site::can_stop || __all_sync(~0u, skipped == 0))
          return store_through_warp<Site, bytes>(target, slot.values);
      }
      if (Lanes > 1 && skipped == 0) return slot.store_all(target);
#pragma unroll
      for (int lane = 0; lane < Lanes; ++lane) {
        if ((skipped >> lane & 1) == 0) slot.store_dense(lane, target + lane * UFUNC_SLOT(slot, bytes));
      }
    }
  });
}

// Every operand is dense, and aligned for vectors.
template <class Site>
UFUNC_DEVICE void run_flat(const u8* state, const flat_parameters<Site::parameter_count>& p) {
  constexpr int lanes = Site::flat_lanes;
  constexpr int groups = Site::flat_groups;
  if (lanes * groups == 1 || blockIdx.x >= p.full_blocks) {
    const u64 element = leftover_element<u64>(p.full_blocks, lanes * groups);
    if (element >= p.count) return;
    map_locals<Site, 1> one;
    load_flat<Site, 1>(one, p, element);
    return store_flat<Site, 1>(one, p, element, compute_flat<Site, 1>(state, one, p, element));
  }
  const u64 first = (u64(blockIdx.x) * (groups * block_threads) + threadIdx.x) * lanes;
  const auto first_of = [&](int group) { return first + group * block_threads * lanes; };
  map_locals<Site, lanes> values[groups];
#pragma unroll
  for (int group = 0; group < groups; ++group) load_flat<Site, lanes>(values[group], p, first_of(group));
  finish_groups<overlaps_groups<Site, lanes>, groups>(
      [&](int group) { return compute_flat<Site, lanes>(state, values[group], p, first_of(group)); },
      [&](int group, u32 skipped) { store_flat<Site, lanes>(values[group], p, first_of(group), skipped); });
}

// The loop over axes stays rolled: unrolled, it would take NVRTC seconds.
template <int Count, int Operands, int Lanes>
UFUNC_DEVICE void find_offsets(const strided_parameters<Operands>& p, u32 first,
                               i32 (&offsets)[Operands][Lanes]) {
  u32 rest[Count];
#pragma unroll
  for (int lane = 0; lane < Count; ++lane) {
    rest[lane] = first + lane * p.lane_step;
#pragma unroll
    for (int k = 0; k < Operands; ++k) offsets[k][lane] = 0;
  }
#pragma unroll 1
  for (int axis = p.rank - 1; axis > 0; --axis) {
#pragma unroll
    for (int lane = 0; lane < Count; ++lane) {
      const u32 outer = quotient(rest[lane], p.axes[axis]);
      const u32 index = rest[lane] - outer * p.axes[axis].extent;
      rest[lane] = outer;
#pragma unroll
      for (int k = 0; k < Operands; ++k) offsets[k][lane] += i32(index) * p.operands[k].stride_bytes[axis];
    }
  }
#pragma unroll
  for (int lane = 0; lane < Count; ++lane) {
#pragma unroll
    for (int k = 0; k < Operands; ++k) offsets[k][lane] += i32(rest[lane]) * p.operands[k].stride_bytes[0];
  }
}

template <class Parameters>
__device__ __noinline__ u64 strided_element(const Parameters& p, u32 index) {
  u64 element = 0;
  for (int axis = p.rank - 1; axis >= 0; --axis) {
    element += index % p.axes[axis].extent * p.element_steps[axis];
    index /= p.axes[axis].extent;
  }
  return element;
}

template <class Site, int Lanes>
struct strided_group {
  static constexpr int lanes = Lanes;
  using parameters = strided_parameters<Site::parameter_count>;

  map_locals<Site, lanes> values;
  i32 offsets[Site::parameter_count][lanes];
  u32 first;

  UFUNC_DEVICE static bool is_vector(const parameters& p, int k) {
    return lanes > 1 && (p.vector_operands >> k & 1) != 0;
  }

  UFUNC_DEVICE void locate(const parameters& p) {
    if (lanes > 1 && !p.lanes_share_row) return find_offsets<lanes>(p, first, offsets);
    find_offsets<1>(p, first, offsets);
#pragma unroll
    for (int k = 0; k < Site::parameter_count; ++k) {
#pragma unroll
      for (int lane = 1; lane < lanes; ++lane)
        offsets[k][lane] = offsets[k][0] + lane * p.operands[k].stride_bytes[p.rank - 1];
    }
  }

  UFUNC_DEVICE void load(const parameters& p) {
    values.for_each([&](auto& slot, int k) {
      if constexpr (UFUNC_SLOT(slot, is_loaded)) {
        if (UFUNC_SLOT(slot, kind) == slot_kind::memory && is_vector(p, k)) {
          return slot.load_all(p.operands[k].data + offsets[k][0]);
        }
        if constexpr (lanes > 1 && UFUNC_SLOT(slot, kind) == slot_kind::memory) {
          if ((p.tiled_operands >> k & 1) != 0) {
#pragma unroll
            for (int lane = 0; lane < lanes; ++lane)
              slot.load_with_surroundings(lane, p.operands[k], offsets[k][lane]);
            return;
          }
        }
#pragma unroll
        for (int lane = 0; lane < lanes; ++lane) slot.load(lane, p.operands[k], offsets[k][lane]);
      }
    });
  }

  template <bool IsGeneral>
  UFUNC_DEVICE u32 compute(const u8* state, const parameters& p) {
    return compute_lanes<Site, lanes, IsGeneral>(
        state, values, p.stops, [&](int lane) { return strided_element(p, first + lane * p.lane_step); });
  }

  UFUNC_DEVICE void store(const parameters& p, u32 skipped) {
    values.for_each([&](auto& slot, int k) {
      if constexpr (UFUNC_SLOT(slot, is_stored)) {
        if (is_vector(p, k) && skipped == 0) return slot.store_all(p.operands[k].data + offsets[k][0]);
#pragma unroll
        for (int lane = 0; lane < lanes; ++lane) {
          if ((skipped >> lane & 1) == 0) slot.store(lane, p.operands[k], offsets[k][lane]);
        }
      }
    });
  }
};

template <class Site>
UFUNC_DEVICE void run_full_block(const u8* state, const strided_parameters<Site::parameter_count>& p) {
  constexpr int lanes = Site::strided_lanes;
  strided_group<Site, lanes> groups[Site::strided_groups];
#pragma unroll
  for (int group = 0; group < Site::strided_groups; ++group) {
    groups[group].first = (blockIdx.x * Site::strided_groups + group) * block_threads * lanes +
                          threadIdx.x * (p.lane_step == 1 ? lanes : 1);
    groups[group].locate(p);
    if (!overlaps_groups<Site, lanes>) groups[group].load(p);
  }
  // The compiler widens an index as soon as it is loaded, and so waits for it. All groups are therefore
  // located first.
#pragma unroll
  for (int group = 0; group < Site::strided_groups; ++group) {
    if (overlaps_groups<Site, lanes>) groups[group].load(p);
  }
  finish_groups<overlaps_groups<Site, lanes>, Site::strided_groups>(
      [&](int group) { return groups[group].template compute<false>(state, p); },
      [&](int group, u32 skipped) { groups[group].store(p, skipped); });
}

// Any layout. The host cuts transposed operands into tiles by adding axes, so they need no kernel of their
// own. A launch that needs the general body has no full blocks.
template <class Site>
UFUNC_DEVICE void run_strided(const u8* state, const strided_parameters<Site::parameter_count>& p) {
  constexpr u32 elements = Site::strided_lanes * Site::strided_groups;
  if (elements > 1 && blockIdx.x < p.full_blocks) return run_full_block<Site>(state, p);
  strided_group<Site, 1> one;
  one.first = leftover_element<u32>(p.full_blocks, elements);
  if (one.first >= p.count) return;
  if (Site::resumes_elements && p.stops.only != nullptr && !is_wanted(p.stops, strided_element(p, one.first)))
    return;
  one.locate(p);
  one.load(p);
  one.store(p, one.template compute<true>(state, p));
}

}  // namespace ufunc_kernels
