// The route of a read whose target is not known when the site is built. The kernel first tries the mapping
// that is expected to hold the address, and then searches the snapshot. If no mapping holds the address, the
// element stops, and the runtime fetches that memory for the next round.
#pragma once

#include "access_builder.hpp"

#include <map>

namespace ufunc::tool {

// One serves a whole function, whose look-ups share the mappings that they have found. The builder must stand
// at the access that is given.
class look_up_builder {
 public:
  explicit look_up_builder(access_builder& builder) : b_(builder) {}

  // Returns the address on the GPU. The access must not be longer than a snapshot's margin.
  Value* look_up(const access& which);

  // Rewrites a long read, which may cross from one mapping to another.
  void copy_in_pieces(const access& which);

 private:
  Value* is_general();
  Value* cached_mapping(const access& which);
  void miss_unless(Value* is_found, const access& which, Value* address);
  void branch_unless(Value* condition, const access& which);
  Value* join(const access& which, Value* first, BasicBlock* first_from, Value* second);
  std::pair<Value*, Value*> index_from_start(const access& which, const indexed_address& parts);

  access_builder& b_;
  std::map<int, Value*> caches_;  // by region
};

}  // namespace ufunc::tool
