// How a site's kernels are shaped: a pure function of its slots and its work, which the tool uses to print
// them and the runtime to launch them. The figures are tuned on an H100, with `tests/bench/run`.
#pragma once

#include <ufunc/detail/seams/plan.hpp>

#include <algorithm>
#include <bit>

namespace ufunc::detail::cuda {

// A thread takes `groups` groups of `lanes` neighbouring elements.
struct thread_work {
  unsigned lanes = 1;
  unsigned groups = 1;
  constexpr unsigned elements() const { return lanes * groups; }
};

inline constexpr unsigned vector_bytes = 16;

constexpr int operand_count_of(const site& description) {
  const int first = description.bodies[0].slot_count;
  return description.kind == family::scatter ? first + description.bodies[1].slot_count - 1 : first;
}

// What the lanes of a slot must be aligned to, to move as vectors.
constexpr unsigned vector_alignment(const slot& form, unsigned lanes) {
  const auto bytes = static_cast<unsigned>(form.local_bytes()) * lanes | vector_bytes;
  return bytes & -bytes;
}

// `bytes_in_flight` is what a thread should have asked of memory before it waits.
constexpr thread_work work_for(const site& description, float operations, unsigned most_lanes,
                               unsigned bytes_in_flight) {
  unsigned read = 0;
  unsigned written = 0;
  unsigned all = 0;
  unsigned widest = 1;
  for (int k = 0; k < operand_count_of(description); ++k) {
    const slot& form = slot_of_operand(description, k);
    const auto bytes = static_cast<unsigned>(form.local_bytes());
    all += bytes;
    if (form.kind != slot_kind::memory) continue;
    (form.is_read() ? read : written) += bytes;
    if (description.kind == family::map || form.is_read()) widest = std::max(widest, bytes);
  }
  // Beyond these a thread runs out of registers, or the copies of a long function cost build time for
  // nothing.
  const auto fits = [&](unsigned elements) {
    return elements * all <= 256 && static_cast<float>(elements) * operations <= 1200;
  };
  thread_work work;
  while (work.lanes < most_lanes && work.lanes * widest % vector_bytes != 0 && fits(2 * work.lanes))
    work.lanes *= 2;
  const unsigned moved = std::max(read != 0 ? read : written, 1U);
  while (work.elements() < 16 && work.groups < 4 && work.elements() * moved < bytes_in_flight &&
         fits(2 * work.elements()))
    work.groups *= 2;
  return work;
}

constexpr bool has_flat_kernel(const site& description) {
  const body& element = description.bodies[0];
  return element.slot_count > 0 &&
         std::all_of(element.slots, element.slots + element.slot_count,
                     [](const slot& form) { return form.kind == slot_kind::memory; });
}

constexpr thread_work flat_work(const site& description, float operations) {
  return work_for(description, operations, 16, 32);
}

// Some of its operands are likely to be broadcast, and so to bring no bytes. A body that can be resumed has
// loads of its own, and each copy of it takes long to build.
constexpr thread_work strided_work(const site& description, float operations, bool can_resume) {
  return work_for(description, operations, 4, can_resume ? 32 : 64);
}

struct fold_work {
  thread_work each;
  unsigned value_bytes = 0;
  bool is_light = false;  // bound by memory, and so worth a second kernel for the common layouts
};

// Shared memory must hold an accumulator for each warp and one more, in the 48 KiB that need no opt-in.
inline constexpr unsigned largest_accumulator = 4096;

constexpr fold_work fold_work_of(const site& description, float operations) {
  const unsigned bytes = description.accumulator().item_bytes;
  thread_work work = work_for(description, operations, 4, 64);
  while (work.elements() > 1 && work.elements() * bytes > (description.kind == family::scan ? 64 : 128))
    (work.groups > 1 ? work.groups : work.lanes) /= 2;
  return {work, bytes, operations <= 100 && bytes <= 16};
}

// Left alone, the compiler spends registers on a fold's rare cases, and too few blocks are resident. 0 leaves
// it alone. A sprawling map, such as a library's function with all of its callees, would likewise get the
// registers of its worst branch. With 3 blocks GSL's hypergeometric function is over twice as fast on an
// H200.
constexpr unsigned least_resident_blocks(const site& description, float operations, bool sprawls) {
  if (description.kind == family::map) return sprawls ? 3 : 0;
  if (!is_fold(description.kind) || !fold_work_of(description, operations).is_light) return 0;
  return description.kind == family::segments ? 5 : 4;
}

// A warp whose lanes' results are wider than a vector writes them through shared memory, so that each store
// fills whole sectors. This is the room that a thread needs for that, or 0.
constexpr unsigned exchange_bytes(const site& description, unsigned lanes) {
  unsigned most = 0;
  for (int k = 0; k < operand_count_of(description) && !description.bodies[0].masked && lanes > 1; ++k) {
    const slot& form = slot_of_operand(description, k);
    const auto bytes = static_cast<unsigned>(form.local_bytes()) * lanes;
    if (form.is_written() && bytes > vector_bytes && bytes % vector_bytes == 0 && bytes <= 96)
      most = std::max(most, bytes);
  }
  return most;
}

}  // namespace ufunc::detail::cuda
