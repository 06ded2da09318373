// See transfer.hpp.
#include "transfer.hpp"

#include "../memory/stream_order.hpp"
#include "pipe_boxes.hpp"
#include "pipeline.hpp"
#include "stream_queue.hpp"

#include <ufunc/detail/arrays/copy_layout.hpp>
#include <ufunc/detail/process/summary.hpp>

#include <algorithm>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

bool is_dense(const plan& loops, std::size_t k, std::size_t item_bytes) {
  return loops.rank == 1 &&
         (loops.shape[0] == 1 || loops.operands[k].stride_bytes[0] == static_cast<std::int64_t>(item_bytes));
}

// From pageable memory the driver takes a copy before it returns, unless the GPU can read that memory itself.
void send_directly(const device& gpu, const void* from, std::byte* to, std::size_t bytes, bool is_pinned,
                   CUstream stream) {
  UFUNC_CUDA(MemcpyHtoDAsync, device_address(to), from, bytes, stream);
  bus_meter().to_gpu(bytes);
  if (is_pinned || gpu.limits.reads_pageable_memory) UFUNC_CUDA(StreamSynchronize, stream);
}

void fetch_directly(const std::byte* from, void* to, std::size_t bytes, CUstream stream) {
  UFUNC_CUDA(MemcpyDtoHAsync, to, device_address(from), bytes, stream);
  bus_meter().from_gpu(bytes);
  UFUNC_CUDA(StreamSynchronize, stream);
}

// Returns whether the copy was a fill with one repeated byte.
bool try_memset(const plan& loops, std::size_t item_bytes, CUstream stream) {
  const operand& source = loops.operands[0];
  if (source.device != on_host || !is_dense(loops, 1, item_bytes) ||
      (loops.shape[0] > 1 && source.stride_bytes[0] != 0) ||
      !std::all_of(source.data, source.data + item_bytes,
                   [&](std::byte next) { return next == *source.data; })) {
    return false;
  }
  UFUNC_CUDA(MemsetD8Async, device_address(loops.operands[1].data), static_cast<unsigned char>(*source.data),
             static_cast<std::size_t>(loops.shape[0]) * item_bytes, stream);
  return true;
}

void transfer_dense(device& gpu, const operand& from, const operand& to, std::size_t bytes, CUstream stream) {
  const bool is_upload = from.device == on_host;
  const bool is_pinned = classify_pointer((is_upload ? from : to).data).is_pinned(bytes);
  if (bytes <= small_transfer_bytes || is_pinned) {
    return is_upload ? send_directly(gpu, from.data, to.data, bytes, is_pinned, stream)
                     : fetch_directly(from.data, to.data, bytes, stream);
  }
  staged_plan staged{.loops = {.rank = 1,
                               .operand_count = 2,
                               .shape = {static_cast<std::int64_t>(bytes)},
                               .operands = {from, to}},
                     .forms = {slot{.item_bytes = 1}, slot{.item_bytes = 1}}};
  staged.loops.operands[0].stride_bytes[0] = staged.loops.operands[1].stride_bytes[0] = 1;
  (is_upload ? staged.sent : staged.fetched) = is_upload ? 1 : 2;
  pipe_boxes(gpu, stream, staged, nullptr);
}

// The host's side goes through a dense copy, and a kernel does the strides on the GPU's.
void transfer_small(device& gpu, const staged_plan& staged, std::size_t bytes, CUstream stream) {
  const device_buffer buffer(gpu, bytes, stream);
  const packed_box packed = pack_box(staged, staged.whole(), buffer.data());
  const packed_operand& side = packed.operands[0];
  const layout dense = allocate("ufunc", side.host.extents, side.item_bytes, on_host, nullptr);
  if (side.is_sent) {
    copy_layout(side.host, dense, side.item_bytes, nullptr);
    send_directly(gpu, dense.data, buffer.data(), side.bytes, false, stream);
  }
  stream_queue queue(gpu, stream);
  launch_copy(queue, packed.loops, side.item_bytes);
  if (side.is_sent) return;
  fetch_directly(buffer.data(), dense.data, side.bytes, stream);
  copy_layout(dense, side.host, side.item_bytes, nullptr);
}

void transfer_operand(device& gpu, const packed_operand& packed, std::byte* buffer, bool is_upload,
                      CUstream stream) {
  if (packed.bytes == 0) return;
  std::array<argument, 2> sides{
      argument{.array = packed.host, .form = {}},
      argument{.array = row_major(buffer + packed.offset, packed.host.extents, packed.item_bytes),
               .form = {}}};
  sides[1].array.device = gpu.ordinal;
  if (!is_upload) std::swap(sides[0], sides[1]);
  plan loops;
  make_plan(loops, sides, packed.host.extents);
  transfer(gpu, loops, packed.item_bytes, stream);
}

}  // namespace

void transfer(device& gpu, const plan& loops, std::size_t item_bytes, CUstream stream) {
  const operand& from = loops.operands[0];
  const operand& to = loops.operands[1];
  if (from.device != on_host && to.device != on_host) {
    stream_queue queue(gpu, stream);
    return launch_copy(queue, loops, item_bytes);
  }
  if (try_memset(loops, item_bytes, stream)) return;
  if (is_capturing(stream)) refuse_capture("it copies from or to the host");
  if (is_dense(loops, 0, item_bytes) && is_dense(loops, 1, item_bytes)) {
    return transfer_dense(gpu, from, to, static_cast<std::size_t>(loops.shape[0]) * item_bytes, stream);
  }
  const slot form{.item_bytes = static_cast<std::uint32_t>(item_bytes)};
  const staged_plan staged{.loops = loops,
                           .forms = {form, form},
                           .sent = from.device == on_host ? 1U : 0,
                           .fetched = to.device == on_host ? 2U : 0};
  const std::size_t bytes = pack_box(staged, staged.whole(), nullptr).bytes;
  if (bytes <= small_transfer_bytes || pipeline_element_bytes(staged) == 0)
    return transfer_small(gpu, staged, bytes, stream);
  pipe_boxes(gpu, stream, staged, [&](launch_queue& queue, const plan& part, std::int64_t /*first*/) {
    launch_copy(queue, part, item_bytes);
  });
}

void upload(device& gpu, const void* from, std::byte* to, std::size_t bytes, CUstream stream) {
  transfer_operand(gpu, {row_major(from, {bytes}, 1), 1, 0, bytes, true, false}, to, true, stream);
}

device_buffer uploaded(device& gpu, const void* from, std::size_t bytes, CUstream stream) {
  if (is_capturing(stream)) refuse_capture("it reads a table or offsets from the host");
  device_buffer buffer(gpu, bytes, stream);
  upload(gpu, from, buffer.data(), bytes, stream);
  return buffer;
}

void upload_pieces(device& gpu, const piece_filler& fill, std::byte* to, std::size_t bytes, CUstream stream) {
  if (bytes <= small_transfer_bytes) {
    const host_storage whole(bytes);
    fill(0, whole.data, bytes);
    return send_directly(gpu, whole.data, to, bytes, false, stream);
  }
  const std::size_t piece =
      std::clamp(bytes / (2 * pipeline::most_threads()), small_transfer_bytes, pinned_buffers::buffer_bytes);
  const std::size_t pieces = (bytes + piece - 1) / piece;
  const pipeline pinned(gpu, std::min(pipeline::most_threads(), pieces));
  const bus_meter meter;
  const auto send = [&](std::size_t buffer, std::int64_t index) {
    const std::size_t offset = static_cast<std::size_t>(index) * piece;
    const std::size_t count = std::min(piece, bytes - offset);
    fill(offset, pinned[buffer].data, count);
    UFUNC_CUDA(MemcpyHtoDAsync, device_address(to + offset), pinned[buffer].data, count,
               pinned[buffer].stream);
    meter.to_gpu(count);
  };
  // Filling takes several times as long as the bus does, so a second buffer would gain a thread little.
  pinned.run(stream, static_cast<std::int64_t>(pieces), 1, {.start = send, .finish = {}});
}

void send_box(device& gpu, const packed_box& packed, std::byte* buffer, CUstream stream) {
  for (const packed_operand& next : packed.operands) {
    if (next.is_sent) transfer_operand(gpu, next, buffer, true, stream);
  }
}

void fetch_box(device& gpu, const packed_box& packed, std::byte* buffer, CUstream stream) {
  for (const packed_operand& next : packed.operands) {
    if (next.is_fetched) transfer_operand(gpu, next, buffer, false, stream);
  }
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
