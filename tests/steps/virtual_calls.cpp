// A call through a pointer becomes a choice among the functions of the file that it may reach.
#include <ufunc/ufunc.hpp>

struct shape {
  virtual ~shape() = default;
  virtual int corners() const = 0;
};
struct triangle : shape {
  int corners() const override { return 3003; }
};
struct square : shape {
  int corners() const override { return 4004; }
};
struct stranger {
  virtual ~stranger() = default;
  virtual int corners() const { return 5005; }
};

const triangle a_triangle;
const square a_square;
const stranger a_stranger;
const void* all[] = {&a_triangle, &a_square, &a_stranger};

// GPU-OPTIMISE: call {{.*}}i32 %

// GPU-RESOLVE-CALLS-LABEL: define {{.*}} @body0
// GPU-RESOLVE-CALLS-NOT: 5005
// GPU-RESOLVE-CALLS-DAG: 3003
// GPU-RESOLVE-CALLS-DAG: 4004
// GPU-RESOLVE-CALLS-NOT: 5005
// GPU-RESOLVE-CALLS: {{^[}]}}
UFUNC int corners_of(const shape* which) { return which->corners(); }
auto run(const std::vector<const shape*>& x) { return ufunc::vectorize<corners_of>()(x); }
