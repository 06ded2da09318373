// Chooses how one body runs on each instruction set, and makes those blocks.
#pragma once

#include "../ir/host_target.hpp"
#include "block_loops.hpp"

namespace ufunc::tool::cpu {

// Its name is not final until the module's names are settled.
struct made_block {
  Function* run = nullptr;
  float cycles = 0;
  bool is_firm = false;
  bool writes_globals = false;
  bool is_pure = false;
  Function* run_shared = nullptr;
  Function* run_rows = nullptr;
  int least_row_items = 0;
};
using made_blocks = std::array<made_block, detail::cpu_block_count>;

// Whether each instruction set gets vectors.
using lane_choices = std::array<bool, detail::isa_count>;

struct site_terms {
  bool allows_vectors;
  bool has_kernel;  // and so the engine copies any output that the function may also read through a pointer
  bool is_debug_build;  // at a link: the earlier record's blocks must see every element
};

inline constexpr const char* debug_build_in_words = "a debug build";

class body_builder {
 public:
  // `known` is null if the site has no global that it could write. `earlier_blocks` is the body's
  // cpu_block_set in a record that the program has already, or null; those blocks then take the place of all
  // scalar code.
  body_builder(Function& entry, const site_body& body, const site_facts& facts, effects* known,
               Constant* earlier_blocks, site_terms terms);

  // Follows `choices`, or else makes them. Returns the words for --report.
  std::string build(made_blocks& blocks, std::optional<lane_choices>& choices);
  // For a strip, which is of use only in vectors that the fold's elements have too.
  void build_strip(made_blocks& blocks, const made_blocks& elements, const lane_choices& choices);
  bool is_exact() const { return is_exact_; }
  // After `build`. `plain` is the body's code for traps, or null if it has none of its own.
  void add_trap_block(made_blocks& blocks, Function* plain);

 private:
  std::string add_span_blocks(made_blocks& blocks, const lane_analysis* across, const lane_choices& choices);
  Function* rows_block(std::size_t set_index);
  Function& scalar_range(std::size_t set_index);
  Function* whole_block(std::size_t set_index);
  Function* scalar_block(std::size_t set_index);
  Function* vector_block(const lane_analysis& analysis, std::size_t set_index, const vector_form& form);
  Function* partial_block(Function* lean, unsigned lanes, std::size_t set_index, Function* whole = nullptr);
  std::string in_words(const obstacle& found) const;
  std::string limits_in_words(const lane_analysis& analysis) const;

  std::span<const instruction_set> sets_ = host().instruction_sets;
  Function& entry_;
  const site_body& body_;
  const site_facts& facts_;
  effects* known_;
  Constant* earlier_blocks_;
  site_terms terms_;
  bool is_exact_ = true;
  shared_writes written_;
  work_estimate scalar_;
  std::array<Function*, 2> ranges_{};
  std::optional<Function*> lean_scalars_;
};

}  // namespace ufunc::tool::cpu
