// Where a segment stops. Kernels include no header, so this text has no includes and no namespace:
// backend.hpp and the generator of kernels each put it in their own.
//
// With `numpy_rules` the offsets are reduceat's `count` starts, and a segment has at least its first
// position. Otherwise they are `count` + 1 rising offsets.
template <class Offset, class Index>
constexpr Offset segment_stop(const Offset* offsets, Index segment, Index count, Offset length,
                              bool numpy_rules) {
  if (!numpy_rules) return offsets[segment + 1];
  if (segment + 1 == count) return length;
  return offsets[segment + 1] > offsets[segment] ? offsets[segment + 1] : offsets[segment] + 1;
}
