// What the headers tell ufuncc about a call site. Everything here is constant data that the tool reads
// from the compiled file; record.hpp has its answer.
#pragma once

#include <ufunc/detail/limits.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

// nvcc warns of GCC's pragmas.
#ifdef __CUDACC__
#define UFUNC_DETAIL_UNROLL(times)
#else
#define UFUNC_DETAIL_PRAGMA(text) _Pragma(#text)
#define UFUNC_DETAIL_UNROLL(times) UFUNC_DETAIL_PRAGMA(GCC unroll times)
#endif

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

enum class slot_kind : std::uint8_t {
  memory,      // the local is one element, or a row-major core gathered from the operand's last axes
  coordinate,  // the local is a std::int64_t: the operand's "address", which is never dereferenced
  span,        // the local is a span_local over the operand's last axis, which is contiguous
};

enum class slot_use : std::uint8_t { read, write, update };

struct span_local {
  void* data;
  std::size_t size;
};

// One operand as a body sees it. For a span, `use` applies to the items, and the local is only read.
struct slot {
  slot_kind kind = slot_kind::memory;
  slot_use use = slot_use::read;
  std::uint8_t core_rank = 0;
  std::uint32_t item_bytes = 0;
  std::uint32_t alignment = 1;  // of an item; at most this much is promised of a local
  std::array<std::uint32_t, max_core_axes> core_shape{};

  constexpr bool is_read() const { return use != slot_use::write; }
  constexpr bool is_written() const { return use != slot_use::read; }
  constexpr std::size_t core_items() const {
    std::size_t items = 1;
    for (std::size_t axis = 0; axis < core_rank; ++axis) items *= core_shape[axis];
    return items;
  }
  constexpr std::size_t local_bytes() const {
    return kind == slot_kind::span ? sizeof(span_local) : core_items() * item_bytes;
  }
};

template <class T>
constexpr slot slot_for(slot_use use) {
  return {.use = use, .item_bytes = sizeof(T), .alignment = alignof(T)};
}

// Computes one element. It touches no array: `locals[k]` is slot k's local, owned by the loop or kernel
// around it. It reads its inputs before it writes, so a written local may be the very bytes of a read one.
// `state` holds the user's function objects and the scalar operands.
// Returns false, having written nothing, for an element that `where` leaves out.
using body_function = bool (*)(const void* state, void* const* locals);

struct body {
  body_function run = nullptr;
  const slot* slots = nullptr;
  std::int32_t slot_count = 0;
  bool masked = false;  // whether `run` can return false
  bool serial = false;  // it is only ever run on one element, so vectors are of no use
};

// Which loops and kernels surround a site's bodies. All the bodies of a site share one state.
enum class family : std::uint8_t {
  // The plan has one operand for each slot of the element body.
  map,
  // These three are the folds. The plan's operands are the leaves and then the output.
  reduce,
  scan,
  segments,
  // The plan's operands are the target, the value leaves and the index leaves.
  scatter,
};

// Each body's place in its site, and its slots. Exported libraries store their bodies in this order.
namespace body_named {

// Every site has this one, whatever its family calls it.
inline constexpr std::size_t first = 0;

// Of a map: (operands...). Of a fold: (leaves..., write A), where A is the accumulator. That absorbs `where`,
// so only a map's body is ever masked.
inline constexpr std::size_t element = 0;
// Of a map, for the CPU only, and only if there are cores of few items: `element` with a slot for each item.
inline constexpr std::size_t planar = 1;

// Of a fold: (read A, read A, write A).
inline constexpr std::size_t combine = 1;
// Of a fold: (read A, read bool present, write Out). `present` is false for a fold of nothing.
inline constexpr std::size_t finish = 2;
// Of a scan or a fold in order, for the CPU only: (update span of A), which is the running fold in place.
inline constexpr std::size_t running_fold = 3;
// Of any other fold, for the CPU only: (read A[2], write A).
inline constexpr std::size_t combine_pair = 3;
// Of a reduction of pairs: (leaves..., span of a strip's locals, write A).
// Of a located extreme: (span of numbers, read the first one's position, write A).
// Of segments: (read segment_batch, update span of A).
inline constexpr std::size_t fold_batch = 4;

// Of a scatter: (update Target, value leaves...).
inline constexpr std::size_t update = 0;
// Of a scatter: (index leaves..., write std::int64_t).
inline constexpr std::size_t row = 1;
// Of a scatter: (read update_batch, update span of the target's bytes).
inline constexpr std::size_t scatter_batch = 2;

// Of `compress`, in the place of `update`: (write Item, value leaves...).
inline constexpr std::size_t value = 0;
// Of `compress`, in the place of `row`: (mask leaves..., write bool).
inline constexpr std::size_t mask = 1;

}  // namespace body_named

constexpr bool is_fold(family kind) { return kind != family::map && kind != family::scatter; }

// Kernels have only the first so many.
constexpr std::size_t gpu_body_count(family kind) {
  if (kind == family::map) return body_named::element + 1;
  return (kind == family::scatter ? body_named::row : body_named::finish) + 1;
}

// A batch is a last body that only saves the CPU calls to the others. A site may lack it, or its CPU blocks.
constexpr int batch_body(family kind) {
  return static_cast<int>(kind == family::scatter ? body_named::scatter_batch : body_named::fold_batch);
}

// What is known of a site's functions, for loops and kernels that can use it.
enum class algebra : std::uint8_t {
  unknown,
  plain_elements,   // a fold's only leaf holds its accumulators as they are
  integer_sum,      // a scatter's update is `target += value`, wrapping
  floating_sum,     // likewise, in the target's own type
  located_extreme,  // argmin or argmax of plain numbers, whose leaves are those and their positions
  // A for_each. It is a map whose slots are the coordinates, and whose body writes what it captures.
  loop,
  in_order,      // a fold or a scatter that gives a serial loop's result
  sum_in_order,  // the same, of a scatter that only adds
  either_order,  // a fold that has the kernels for calls with and without `in_order`
  // These two are maps whose body gives the unsigned key by which an element is ordered.
  sort,
  argsort,
  // A scatter that keeps the values whose masks are true.
  compress,
};

constexpr bool allows_atomic_sum(algebra known) {
  return known == algebra::integer_sum || known == algebra::floating_sum;
}
constexpr bool keeps_order(algebra known) {
  return known == algebra::in_order || known == algebra::sum_in_order;
}
constexpr bool sorts(algebra known) { return known == algebra::sort || known == algebra::argsort; }

// What follows the function's name in reports.
constexpr const char* method_of(family kind, algebra known) {
  if (known == algebra::compress) return "";
  constexpr std::array methods{"", ".reduce", ".accumulate", ".reduce_segments", ".at"};
  return methods[static_cast<std::size_t>(kind)];
}

struct site {
  family kind = family::map;
  algebra known = algebra::unknown;
  std::int32_t body_count = 0;
  std::uint32_t state_bytes = 0;
  std::array<body, max_bodies> bodies{};

  constexpr bool writes_spans() const {
    const body& first = bodies[body_named::first];
    for (std::int32_t k = 0; k < first.slot_count; ++k) {
      if (first.slots[k].kind == slot_kind::span && first.slots[k].is_written()) return true;
    }
    return false;
  }

  constexpr bool is_loop() const { return known == algebra::loop; }
  // Whether an element that stops may have changed something already.
  constexpr bool writes_as_it_goes() const { return is_loop() || writes_spans(); }

  // Of a fold.
  constexpr const slot& accumulator() const { return bodies[body_named::combine].slots[0]; }
  constexpr const slot& fold_output() const { return bodies[body_named::finish].slots[2]; }
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
