// The kernel for a stencil, whose operands are views of one array that are shifted against one another. So
// one offset serves all that is read. A thread takes one column of a band of rows, which mostly read the same
// bytes.
namespace ufunc_kernels {

template <class Site>
constexpr int first_read_operand() {
  int k = 0;
  while (Site::form(k).is_stored) ++k;
  return k;
}

template <class Site>
UFUNC_DEVICE void run_shifted(const u8* state, const shifted_parameters<Site::parameter_count>& launch) {
  constexpr int lanes = Site::shifted_lanes;
  constexpr int first_read = first_read_operand<Site>();
  const strided_parameters<Site::parameter_count>& p = launch.elements;
  const u32 rows = p.axes[p.rank - 2].extent;
  const u32 columns = p.axes[p.rank - 1].extent;
  const u32 thread = blockIdx.x * block_threads + threadIdx.x;
  const u32 band = quotient(thread, launch.band_threads);
  const u32 column = thread - band * launch.band_threads.extent - launch.idle_threads;
  if (column >= columns || band >= launch.bands) return;
  const u32 plane = quotient(band, launch.plane_bands);
  const u32 row = (band - plane * launch.plane_bands.extent) * lanes;
  const u32 last_lane = rows - 1 - row;

  i32 first_offsets[Site::parameter_count][1];
  find_offsets<1>(p, (plane * rows + row) * columns + column, first_offsets);
  const auto offset = [&](int k, u32 lane) {
    return u32(first_offsets[k][0]) + least(lane, last_lane) * u32(p.operands[k].stride_bytes[p.rank - 2]);
  };
  map_locals<Site, lanes> values;
  values.for_each([&](auto& slot, int k) {
#pragma unroll
    for (int lane = 0; lane < lanes; ++lane) {
      if (slot.is_loaded) slot.load(lane, p.operands[k], offset(slot.is_stored ? k : first_read, lane));
    }
  });
#pragma unroll
  for (int lane = 0; lane < lanes; ++lane) {
    const auto body = [](auto... arguments) { return Site::element_body(arguments...); };
    if (u32(lane) > last_lane || values.pass(body, state, lane) != stored) continue;
    values.for_each([&](auto& slot, int k) {
      if (slot.is_stored) slot.store(lane, p.operands[k], offset(k, lane));
    });
  }
}

}  // namespace ufunc_kernels
