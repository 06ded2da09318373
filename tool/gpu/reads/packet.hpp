// Decides where a kernel finds each region that it reads, and lays out the packet that tells it.
//
// Each piece of the packet is a global of the module while the accesses are translated. Those that are still
// used afterwards get their offsets, and the regions that they describe become the site's captures.
#pragma once

#include "../../facts/lowered_site.hpp"
#include "../../pointers/pointer_flow.hpp"

namespace ufunc::tool {

// Where each piece lies in the packet.
using packet_offsets = llvm::DenseMap<const Value*, std::uint32_t>;

class packet_builder {
 public:
  // The regions must already say what is needed of them.
  packet_builder(pointer_flow& flow, Module& module);

  // Whether the region is read through a mapping. If not, it has a copy in the packet or among the kernel's
  // constants.
  bool is_mapped(int index) const { return mapped_.contains(index); }
  // Where the copy would have the region's first byte.
  Constant* copy_of(int index);
  GlobalVariable* mapping_of(int index);
  GlobalVariable* hint_of(int index);
  GlobalVariable* start_of(int index);
  GlobalVariable* address_of(int index);
  GlobalVariable* links();
  // Whether a global is one of those.
  bool owns(const Value& symbol) const { return made_.contains(&symbol); }

  // Fills in the captures, and the packet's size.
  packet_offsets lay_out(lowered_site& lowered);

 private:
  enum class part : std::uint8_t { copy, mapping, hint, start, address, links };

  void choose_mapped_regions();
  bool is_kernel_constant(int index);
  GlobalVariable* piece(int index, part which, std::uint64_t bytes, std::uint64_t alignment);
  std::int32_t add_capture(int index, lowered_site& lowered);

  pointer_flow& flow_;
  region_table& regions_;
  Module& module_;
  llvm::DenseSet<int> mapped_;
  std::map<std::pair<int, part>, GlobalVariable*> pieces_;
  std::map<int, GlobalVariable*> kernel_constants_;
  llvm::SmallPtrSet<const Value*, 16> made_;
  std::map<int, std::int32_t> captures_;  // by region
};

}  // namespace ufunc::tool
