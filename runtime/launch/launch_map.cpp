// Launches an elementwise call: flat if it can be, else strided, in pieces that fit 32-bit arithmetic.
#include "arguments.hpp"
#include "teams.hpp"

#include <algorithm>
#include <optional>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

// A part of a plan, which remembers how its elements are numbered in the whole.
struct map_piece {
  plan loops;
  axis_values element_steps;
  std::int64_t first_element = 0;
  bool is_tiled = false;

  std::span<operand> operands() {
    return {loops.operands.data(), static_cast<std::size_t>(loops.operand_count)};
  }

  map_piece part(std::size_t axis, std::int64_t first, std::int64_t count) const {
    map_piece cut = *this;
    cut.loops.shape[axis] = count;
    cut.first_element += first * element_steps[axis];
    for (operand& array : cut.operands())
      array.data = offset_by(array.data, first * array.stride_bytes[axis]);
    return cut;
  }

  // Leaves whole tiles on the axis, and adds a last axis for the places in a tile.
  void split_into_tiles(std::size_t axis, std::int64_t tile) {
    const auto added = static_cast<std::size_t>(loops.rank++);
    is_tiled = true;
    loops.shape[added] = tile;
    loops.shape[axis] /= tile;
    element_steps[added] = std::exchange(element_steps[axis], element_steps[axis] * tile);
    for (operand& array : operands())
      array.stride_bytes[added] = std::exchange(array.stride_bytes[axis], array.stride_bytes[axis] * tile);
  }
};

// Dense in row-major order, so that any run of its elements is adjacent.
bool is_flat(const slot& form, const operand& array, const plan& loops, unsigned lanes) {
  auto stride = static_cast<std::int64_t>(form.local_bytes());
  for (auto axis = static_cast<std::size_t>(loops.rank); axis-- > 0; stride *= loops.shape[axis]) {
    if (loops.shape[axis] > 1 && array.stride_bytes[axis] != stride) return false;
  }
  return is_local_in_place(form, array) &&
         (lanes == 1 || reinterpret_cast<std::uintptr_t>(array.data) % vector_alignment(form, lanes) == 0);
}

struct block_counts {
  std::int64_t full;
  std::int64_t all;
};

block_counts blocks_for(std::int64_t count, thread_work work) {
  const std::int64_t each = std::int64_t{kernels::block_threads} * work.elements();
  return {count / each, count / each + divide_up(count % each, kernels::block_threads)};
}

// Memory is a little faster when it is not asked for more than it can deliver. So a large, light kernel
// claims shared memory that it never uses, which leaves room for fewer blocks on a multiprocessor. The
// policy's limit is fitted to eight functions on an H100 and an H200, whose faster memory needs all the
// threads sooner.
std::size_t idle_shared_bytes(const launch_queue& queue, const site& description, const gpu_code& code,
                              thread_work work, std::int64_t blocks) {
  constexpr double latency_in_operations = 400;
  const device_limits gpu = queue.limits();
  std::size_t bytes_read = 0;
  for (int k = 0; k < operand_count_of(description); ++k) {
    const slot& form = slot_of_operand(description, k);
    if (form.is_read()) bytes_read += form.local_bytes() * work.elements();
  }
  const double demand = (latency_in_operations + double{code.operations} * work.elements()) *
                        gpu.memory_bytes_a_second / gpu.multiprocessors;
  const bool is_large = blocks >= std::int64_t{128} * gpu.multiprocessors;
  const bool is_light = bytes_read >= 32 && demand <= queue.tuning().most_idle_demand &&
                        !code.traits.has_tables && !code.traits.looks_up;
  return is_large && is_light ? static_cast<std::size_t>(queue.tuning().idle_shared_bytes) : 0;
}

class map_launcher {
 public:
  map_launcher(launch_queue& queue, const site& description, const gpu_code& code, const plan& loops,
               const launch_inputs& inputs)
      : queue_(queue), description_(description), code_(code), inputs_(inputs) {
    if (code.rows.loops > 0 && inputs.stops.only == nullptr)
      teams_ = choose_teams(queue.tuning(), queue.limits(), code.rows, rows_of(description, loops));
  }

  bool try_flat(const plan& loops) {
    if (!has_flat_kernel(description_) || code_.traits.is_large || needs_general_body() || teams_)
      return false;
    const thread_work work = flat_work(description_, code_.operations);
    kernels::flat_parameters<max_operands> p;
    for (int k = 0; k < loops.operand_count; ++k) {
      const operand& array = loops.operands[static_cast<std::size_t>(k)];
      if (!is_flat(description_.bodies[body_named::element].slots[k], array, loops, work.lanes)) return false;
      p.data[k] = as_kernel_pointer(array.data);
    }
    p.count = static_cast<kernels::u64>(loops.size());
    p.stops = stop_report_of(inputs_);
    const auto [full_blocks, blocks] = blocks_for(loops.size(), work);
    p.full_blocks = static_cast<kernels::u32>(full_blocks);
    const std::size_t shared_bytes =
        std::max(std::size_t{kernels::block_threads} * exchange_bytes(description_, work.lanes),
                 idle_shared_bytes(queue_, description_, code_, work, blocks));
    launch_kernel(queue_, code_, kernel_kind::flat, blocks, shared_bytes, inputs_, p);
    return true;
  }

  // A block then covers a tile, so it uses whole cache lines of an operand that is dense along either side.
  void launch_tiled(map_piece piece) {
    const std::size_t rows = transposed_axis(piece.loops);
    const auto columns = static_cast<std::size_t>(piece.loops.rank - 1);
    if (rows == columns || piece.loops.rank + 2 > max_axes || piece.loops.size() < 1 << 16 || teams_)
      return launch_split(piece);
    // Misaligned rows leave partial sectors at each edge.
    constexpr std::int64_t sector_bytes = 32;
    const operand& output = piece.operands().back();
    const policy& tuning = queue_.tuning();
    std::int64_t tile_rows = tuning.tile_rows;
    std::int64_t tile_columns = tuning.tile_columns;
    if (output.stride_bytes[rows] % sector_bytes != 0) {
      std::swap(tile_rows, tile_columns);
    } else if (magnitude(output.stride_bytes[columns]) * tuning.small_tile_columns >= 2 * sector_bytes) {
      tile_rows = tuning.small_tile_rows;
      tile_columns = tuning.small_tile_columns;
    }
    const std::array<std::pair<std::size_t, std::int64_t>, 2> sides{
        {{rows, std::min(tile_rows, piece.loops.shape[rows])},
         {columns, std::min(tile_columns, piece.loops.shape[columns])}}};
    for (const auto& [axis, tile] : sides) {
      const std::int64_t extent = piece.loops.shape[axis];
      if (extent % tile == 0) continue;
      launch_tiled(piece.part(axis, extent - extent % tile, extent % tile));
      piece = piece.part(axis, 0, extent - extent % tile);
    }
    for (const auto& [axis, tile] : sides) piece.split_into_tiles(axis, tile);
    launch_split(piece);
  }

 private:
  void launch_split(map_piece& piece) {
    constexpr std::int64_t limit = (std::int64_t{1} << 31) - (1 << 16);
    const auto rank = static_cast<std::size_t>(piece.loops.rank);
    std::size_t cut_axis = rank;
    for (operand& array : piece.operands()) {
      std::int64_t reach = 0;
      std::size_t widest = 0;
      for (std::size_t axis = 0; axis < rank; ++axis) {
        if (piece.loops.shape[axis] == 1) array.stride_bytes[axis] = 0;
        if (magnitude(array.stride_bytes[axis]) > magnitude(array.stride_bytes[widest])) widest = axis;
        reach += magnitude(array.stride_bytes[axis]) * (piece.loops.shape[axis] - 1);
      }
      if (reach > limit) cut_axis = widest;
    }
    for (std::size_t axis = 0; cut_axis == rank && piece.loops.size() > limit; ++axis) {
      if (piece.loops.shape[axis] > 1) cut_axis = axis;
    }
    if (cut_axis == rank && teams_) return launch_rows(piece);
    if (cut_axis == rank) return suits_shifted_kernel(piece) ? launch_shifted(piece) : launch_strided(piece);
    const std::int64_t extent = piece.loops.shape[cut_axis];
    const std::int64_t half = extent > 128 ? extent / 128 * 64 : extent / 2;  // keeps vectors aligned
    for (const auto& [first, count] : {std::pair{std::int64_t{0}, half}, {half, extent - half}}) {
      const auto cut = std::make_unique<map_piece>(piece.part(cut_axis, first, count));
      launch_split(*cut);
    }
  }

  using strided_parameters = kernels::strided_parameters<max_operands>;

  void describe(const map_piece& piece, strided_parameters& p) const {
    p.count = static_cast<kernels::u32>(piece.loops.size());
    p.rank = piece.loops.rank;
    p.lane_step = 1;
    p.stops = stop_report_of(inputs_, piece.first_element);
    for (std::size_t axis = 0; axis < static_cast<std::size_t>(p.rank); ++axis) {
      p.axes[axis] = make_divider<kernels::u32>(piece.loops.shape[axis]);
      p.element_steps[axis] = static_cast<kernels::u64>(piece.element_steps[axis]);
    }
    describe_operands(description_, piece.loops, p.operands);
  }

  void launch_strided(const map_piece& piece) {
    const plan& loops = piece.loops;
    const thread_work work = strided_work(description_, code_.operations, code_.traits.can_resume);
    strided_parameters p;
    describe(piece, p);
    p.tiled_operands = 0;
    p.lanes_share_row =
        loops.rank == 1 || loops.shape[static_cast<std::size_t>(loops.rank - 1)] % work.lanes == 0;
    p.vector_operands = 0;
    for (int k = 0; k < loops.operand_count; ++k) {
      const slot& form = description_.bodies[body_named::element].slots[k];
      const operand& array = loops.operands[static_cast<std::size_t>(k)];
      const bool is_vector =
          is_flat(form, array, loops, work.lanes) ||
          (p.lanes_share_row && is_vector_along(form, array, loops, loops.rank - 1, work.lanes));
      p.vector_operands |= is_vector ? 1U << k : 0;
      const auto is_close = [&](int axis) {
        return magnitude(array.stride_bytes[static_cast<std::size_t>(axis)]) <= vector_bytes;
      };
      if (piece.is_tiled && (is_close(loops.rank - 1) || is_close(loops.rank - 2)))
        p.tiled_operands |= 1U << k;
      // The cache merges scalar loads from neighbouring lanes, but each scalar store would go out by itself.
      if (!is_vector && form.kind == slot_kind::memory && form.is_written())
        p.lane_step = kernels::block_threads;
    }
    if (p.lane_step != 1) p.vector_operands = 0;
    p.lanes_share_row &= p.lane_step == 1;
    const auto [full_blocks, blocks] = needs_general_body()
                                           ? block_counts{0, divide_up(loops.size(), kernels::block_threads)}
                                           : blocks_for(loops.size(), work);
    p.full_blocks = static_cast<kernels::u32>(full_blocks);
    launch_kernel(queue_, code_, kernel_kind::strided, blocks, 0, inputs_, p);
  }

  void launch_rows(const map_piece& piece) {
    const auto [size, block_teams, most_blocks] = *teams_;
    kernels::rows_parameters<max_operands> p;
    describe(piece, p.elements);
    p.team_bits = static_cast<kernels::u32>(std::countr_zero(static_cast<std::uint64_t>(size)));
    p.block_teams = static_cast<kernels::u32>(block_teams);
    const std::int64_t shared_bytes = size / kernels::warp_threads * code_.rows.carried_bytes;
    launch_kernel(
        queue_, code_, kernel_kind::rows, std::min(most_blocks, divide_up(piece.loops.size(), block_teams)),
        static_cast<std::size_t>(shared_bytes), inputs_, p, static_cast<std::uint32_t>(size * block_teams));
  }

  void launch_shifted(const map_piece& piece) {
    constexpr std::int64_t warp = kernels::warp_threads;
    const plan& loops = piece.loops;
    const auto last = static_cast<std::size_t>(loops.rank - 1);
    const std::int64_t columns = loops.shape[last];
    const operand& output = loops.operands[static_cast<std::size_t>(loops.operand_count - 1)];
    const std::int64_t step = output.stride_bytes[last];
    const bool aligns = columns >= 4 * warp && step > 0 && output.stride_bytes[last - 1] % (warp * step) == 0;
    const std::int64_t idle = aligns ? reinterpret_cast<std::intptr_t>(output.data) / step % warp : 0;
    const std::int64_t band_threads = aligns ? divide_up(idle + columns, warp) * warp : columns;
    const std::int64_t plane_bands =
        divide_up(loops.shape[last - 1], shifted_lanes(description_, code_.operations));
    const std::int64_t bands = loops.size() / columns / loops.shape[last - 1] * plane_bands;
    kernels::shifted_parameters<max_operands> p;
    describe(piece, p.elements);
    p.band_threads = make_divider<kernels::u32>(band_threads);
    p.plane_bands = make_divider<kernels::u32>(plane_bands);
    p.bands = static_cast<kernels::u32>(bands);
    p.idle_threads = static_cast<kernels::u32>(idle);
    launch_kernel(queue_, code_, kernel_kind::shifted,
                  divide_up(bands * band_threads, kernels::block_threads), 0, inputs_, p);
  }

  bool suits_shifted_kernel(const map_piece& piece) const {
    const plan& loops = piece.loops;
    if (loops.rank == 1 || piece.is_tiled || code_.stop_count > 0 ||
        !has_shifted_kernel(description_, code_.operations))
      return false;
    const auto last = static_cast<std::size_t>(loops.rank - 1);
    const std::int64_t lanes = shifted_lanes(description_, code_.operations);
    if (lanes == 1 || loops.shape[last] < kernels::warp_threads || loops.shape[last - 1] < lanes)
      return false;
    const std::int64_t* first_read = nullptr;
    for (int k = 0; k < loops.operand_count; ++k) {
      const std::span strides(loops.operands[static_cast<std::size_t>(k)].stride_bytes.data(),
                              static_cast<std::size_t>(loops.rank));
      if (std::ranges::min(strides) < 0) return false;
      if (description_.bodies[body_named::element].slots[k].is_written()) continue;
      if (first_read == nullptr) first_read = strides.data();
      if (!std::equal(strides.begin(), strides.end(), first_read)) return false;
    }
    return true;
  }

  bool needs_general_body() const {
    return (inputs_.stops.only != nullptr || inputs_.searches) && !description_.writes_as_it_goes();
  }

  launch_queue& queue_;
  const site& description_;
  const gpu_code& code_;
  const launch_inputs& inputs_;
  std::optional<team_choice> teams_;
};

}  // namespace

void launch_map(launch_queue& queue, const site& description, const gpu_code& code, const plan& loops,
                const launch_inputs& inputs) {
  map_launcher launcher(queue, description, code, loops, inputs);
  if (launcher.try_flat(loops)) return;
  map_piece whole{loops, {}};
  std::int64_t step = 1;
  for (auto axis = static_cast<std::size_t>(loops.rank); axis-- > 0; step *= loops.shape[axis])
    whole.element_steps[axis] = step;
  launcher.launch_tiled(whole);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
