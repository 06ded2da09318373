// A site's module has what the site may call, and nothing else of the file.
#include <ufunc/ufunc.hpp>

int unrelated(int x) { return x - 54321; }
int helper(int x) { return x * 12345; }

// EXTRACT-LABEL: after extract: scaled
// EXTRACT-NOT: 54321
// EXTRACT: mul {{.*}} 12345
// EXTRACT-NOT: 54321

// CPU-OPTIMISE-LABEL: after cpu-optimise: scaled
// CPU-OPTIMISE: mul {{.*}} 24690
UFUNC int scaled(int x) { return 2 * helper(x); }
auto run(const std::vector<int>& x) { return ufunc::vectorize<scaled>()(x); }
