// What a loop does with memory. A stream is memory that it walks through in steps of a constant size,
// touching on each trip only the item of that trip.
#pragma once

#include "../ir/analyses.hpp"
#include "span_uses.hpp"

namespace ufunc::tool::rows {

struct stream {
  const llvm::SCEV* start = nullptr;  // of the first trip's item
  detail::slot form;
  bool is_backward = false;
  int span = no_span;
  bool is_inside = false;  // the loop itself proves that each trip's whole item exists
  std::vector<std::pair<memory_use, std::uint64_t>> uses;  // with their offsets in the item
};

struct loop_memory {
  std::vector<stream> streams;
  bool has_other_writes = false;  // which the next trip may see
  bool writes_spans = false;

  const stream* stream_of(const Instruction& instruction, unsigned operand) const;
};

// Of the exits other than the one that the trips are counted by.
enum class other_exits : std::uint8_t {
  none,
  detours,  // the element comes back after them, so every trip is made in the end
  real,
};

// `is_table` says whether an address outside the spans may be in a stream too.
loop_memory study_memory(const llvm::Loop& loop, function_analyses& known, const span_uses& spans,
                         other_exits exits, llvm::function_ref<bool(const Value*)> is_table);

// Whether a loop within this one walks along memory that this one jumps through, as in a matrix's rows.
bool is_denser_inside(const llvm::Loop& loop, function_analyses& known, const span_uses& spans);

}  // namespace ufunc::tool::rows
