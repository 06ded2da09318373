// An element's own heap. This text follows prelude.cuh.
//
// Blocks lie one after another from the start of the space, each behind a header. A new one goes on top while
// there is room, and otherwise into the first gap that holds it. Arrays of variable length grow down from the
// other end. All are offsets from the start, and a heap that was never started has no room.
namespace ufunc_prelude {

struct scratch_heap {
  pointer space;
  u32 top;     // of the last block
  u32 limit;   // of the blocks, which is where the arrays start
  u32 in_use;  // blocks
};

// The 16 bytes before a block have its size with the header's, and then whether it is in use. The word just
// before the memory that the program gets says how far back they start, which is more if it is aligned
// further.
constexpr u32 scratch_header_bytes = 16;

UFUNC_INLINE scratch_heap heap_at(pointer state) {
  return {load<pointer>(state), load<u32>(state + 8), load<u32>(state + 12), load<u32>(state + 16)};
}

UFUNC_INLINE void scratch_start(pointer state, pointer space, u32 bytes) {
  store<pointer>(state, space);
  store<u32>(state + 12, bytes);
}

UFUNC_INLINE bool scratch_is_empty(pointer state) { return heap_at(state).in_use == 0; }

// Returns the start of a gap of `bytes`, or of the free room on top if none is that large. It joins the free
// blocks that it passes, and splits off what the gap has to spare.
UFUNC_INLINE u32 first_gap(const scratch_heap& heap, u32 bytes) {
  u32 start = 0;
  for (u32 at = 0; at < heap.top;) {
    const bool is_used = load<u32>(heap.space + at + 4) != 0;
    at += load<u32>(heap.space + at);
    if (is_used) start = at;
    if (at - start < bytes) continue;
    if (at - start > bytes) store<u64>(heap.space + start + bytes, at - start - bytes);
    return start;
  }
  return start;
}

static __device__ __noinline__ pointer scratch_allocate(pointer state, u64 wanted, u64 alignment,
                                                        bool is_on_stack) {
  scratch_heap heap = heap_at(state);
  if (wanted >= heap.limit || alignment >= heap.limit) return nullptr;
  alignment = alignment < 16 ? 16 : alignment;
  const u32 bytes = u32(wanted + 15) / 16 * 16 + u32(alignment);
  u32 start = heap.top;
  if (bytes > heap.limit - heap.top) {
    start = first_gap(heap, is_on_stack ? ~0u : bytes);
    const bool is_top = is_on_stack || start + bytes > heap.top;
    if (is_top) store<u32>(state + 8, heap.top = start);
    if (bytes > heap.limit - start) return nullptr;
  }
  if (is_on_stack) {
    store<u32>(state + 12, start = heap.limit - bytes);
  } else {
    store<u64>(heap.space + start, u64(1) << 32 | bytes);
    store<u32>(state + 16, heap.in_use + 1);
    if (start + bytes > heap.top) store<u32>(state + 8, start + bytes);
  }
  const u32 before =
      scratch_header_bytes + u32((0 - u64(heap.space + start + scratch_header_bytes)) & (alignment - 1));
  store<u32>(heap.space + start + before - 4, before);
  return heap.space + start + before;
}

UFUNC_INLINE bool is_in_heap(const scratch_heap& heap, pointer memory) {
  return u64(memory) - u64(heap.space) - scratch_header_bytes < heap.top;
}

UFUNC_INLINE u64 scratch_size_of(pointer state, pointer memory) {
  if (!is_in_heap(heap_at(state), memory)) return 0;
  const u32 before = load<u32>(memory - 4);
  return load<u32>(memory - before) - before;
}

// Returns false for memory that is not this heap's.
static __device__ __noinline__ bool scratch_release(pointer state, pointer memory) {
  const scratch_heap heap = heap_at(state);
  if (!is_in_heap(heap, memory)) return memory == nullptr;
  const pointer header = memory - load<u32>(memory - 4);
  const u32 start = u32(header - heap.space);
  store<u32>(header + 4, 0);
  store<u32>(state + 16, heap.in_use - 1);
  if (heap.in_use == 1 || start + load<u32>(header) == heap.top)
    store<u32>(state + 8, heap.in_use == 1 ? 0 : start);
  return true;
}

UFUNC_INLINE pointer scratch_stack_position(pointer state) {
  return heap_at(state).space + heap_at(state).limit;
}

UFUNC_INLINE void scratch_restore_stack(pointer state, pointer position) {
  store<u32>(state + 12, u32(position - heap_at(state).space));
}

}  // namespace ufunc_prelude
