// The blocks of a debug build, which is one with -O0 and -g, or with a sanitizer. Each is a loop that calls a
// copy of the user's code. The copy keeps its variables and its checks, and joins the file before the
// sanitizers' passes run. It has our math and fuses nothing, so its bits are those of any other block.
#pragma once

#include "../sites/find_call_targets.hpp"
#include "../sites/find_sites.hpp"
#include "build_blocks.hpp"

#include <llvm/Transforms/Utils/ValueMapper.h>

namespace ufunc::tool {

class debug_block_builder {
 public:
  // `may_inline` is false at -O0.
  debug_block_builder(Module& file, file_facts& facts, call_target_finder& finder, bool may_inline);

  // Fills in the symbols of `built`, which plan_debug_blocks has made. Returns their code, in the file's
  // context.
  std::unique_ptr<Module> build(const found_site& site, const std::string& suffix, built_blocks& built);

 private:
  void describe_statics(llvm::ValueToValueMapTy& copies);

  Module& file_;
  file_facts& facts_;
  call_target_finder& finder_;
  bool may_inline_;
  std::vector<llvm::MDNode*> shared_;  // the debug information of which a site needs no copy
};

}  // namespace ufunc::tool
