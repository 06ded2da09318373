// Each load takes the cheapest route that is sure to be right.
#include <ufunc/ufunc.hpp>

#include <map>

float weights[8];
std::vector<float> table;
std::map<int, float> tree;

// The object and the bounds are proved, so nothing is tested.
// GPU-TRANSLATE-LABEL: after gpu-translate: proven
// GPU-TRANSLATE-NOT: @ufunc.stop
// GPU-TRANSLATE: @ufunc.copy.weights
// GPU-TRANSLATE-NOT: @ufunc.stop
UFUNC float proven(unsigned i) { return weights[i % 8]; }
auto run_proven(const std::vector<unsigned>& x) { return ufunc::vectorize<proven>()(x); }

// A table has a range check and no search.
// GPU-TRANSLATE-LABEL: after gpu-translate: checked
// GPU-TRANSLATE-NOT: look_up
// GPU-TRANSLATE: call void @ufunc.stop
// GPU-TRANSLATE-NOT: look_up
UFUNC float checked(unsigned i) { return table[i]; }
auto run_checked(const std::vector<unsigned>& x) { return ufunc::vectorize<checked>()(x); }

// The check of a loop comes before it, so the loop is one block.
// GPU-TRANSLATE-LABEL: after gpu-translate: hoisted
// GPU-TRANSLATE: phi float
// GPU-TRANSLATE-NOT: br i1
// GPU-TRANSLATE: fadd float
UFUNC float hoisted(float x) {
  for (const float next : table) x += next;
  return x;
}
auto run_hoisted(const std::vector<float>& x) { return ufunc::vectorize<hoisted>()(x); }

// One look-up serves a node's key and either of its children.
// GPU-TRANSLATE-LABEL: after gpu-translate: looked_up
// GPU-TRANSLATE: call i1 @ufunc.prelude.look_up(
// GPU-TRANSLATE-NOT: call i1 @ufunc.prelude.look_up(
// GPU-TRANSLATE: declare
UFUNC bool looked_up(int key) { return tree.lower_bound(key) == tree.end(); }
auto run_looked_up(const std::vector<int>& x) { return ufunc::vectorize<looked_up>()(x); }

// A for_each has one branch for the checks of a cell's three corners and of its sum.
// GPU-TRANSLATE-LABEL: after gpu-translate: function at
// GPU-TRANSLATE: [[TWO:%.+]] = and i1
// GPU-TRANSLATE-NEXT: [[THREE:%.+]] = and i1 [[TWO]]
// GPU-TRANSLATE-NEXT: [[FOUR:%.+]] = and i1 [[THREE]]
// GPU-TRANSLATE-NEXT: br i1 [[FOUR]]
void run_joined(const std::vector<int>& corners, std::vector<float>& sums) {
  ufunc::for_each(sums.size(), [&](std::size_t cell) {
    sums[cell] = table[corners[3 * cell]] + table[corners[3 * cell + 1]] + table[corners[3 * cell + 2]];
  });
}
