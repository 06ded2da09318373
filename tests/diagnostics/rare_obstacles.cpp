// The rarer things that keep a function off the GPU. They share a file, because reading the headers takes
// most of a test's time.
#include <ufunc/ufunc.hpp>

#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <span>

using ufunc::vectorize;

// Calls

UFUNC int nested(int n) {
  return ufunc::add(n, 1).item();  // error: a ufunc call cannot be made inside a kernel
  // fix: call the scalar function, or fuse the two with lazy
}

UFUNC int last_error(int n) {
  return n + errno;  // error: errno cannot be used on the GPU
  // fix: test the result, or return a status
}

UFUNC int process(int n) {
  return n + getpid();  // error: 'getpid' is in the host's system libraries
  // fix: call it outside the function, and capture what it gives
}

UFUNC int fixed_address(int n) {
  return reinterpret_cast<int (*)(int)>(4096)(n);  // error: a call to a fixed address
  // fix: call a function
}

double halved(double x) { return x / 2; }
UFUNC int miscast(int n) {
  return reinterpret_cast<int (*)(int, int)>(halved)(n, n);  // error: 'halved' is called with another type
  // fix: remove the cast
}

int first_of(int count, ...) {
  va_list rest;
  va_start(rest, count);  // error: C's variable arguments cannot be read
  // fix: make the function a variadic template
  const int first = va_arg(rest, int);
  va_end(rest);
  return first;
}
UFUNC int reads_list(int n) { return first_of(1, n); }  // note: in first_of, called from reads_list

// Its address is kept, so the optimiser cannot drop the arguments that it never reads.
int countdown(int n, ...) { return n < 2 ? n : countdown(n - 1, n) * countdown(n - 2, n); }
int (*chosen)(int, ...) = countdown;
UFUNC int passes_list(int n) {
  return countdown(n, 1) + (chosen == countdown);  // error: 'countdown' takes C's variable arguments
  // fix: make it a variadic template
}

// Memory

UFUNC int large_local(int n) {
  volatile int counts[200'000];
  return counts[n];  // error: a local of 800000 bytes is too large
  // fix: make it smaller, or keep it in an operand
}

UFUNC int through_element(int* target) {
  return *target = 1;  // error: a write through a pointer to the host's memory
}

struct remembers {
  UFUNC int operator()(int n) const { return last = n; }  // error: a write to the capture of the function
  mutable int last;
};

UFUNC int* start_of(std::span<int> row) {  // error: writes through a std::span, and returns its address
  // fix: pass ufunc::index(axis) to learn the element's position
  return row.data();
}

struct tally {
  std::array<double, 513> bins;
};
UFUNC tally first(const tally& a, const tally&) { return a; }  // error: a fold of values larger than 4096
// fix: keep the items in an axis of the array

void run(std::vector<int>& ints, const std::vector<int*>& targets, const std::vector<tally>& tallies) {
  vectorize<nested>()(3);
  vectorize<last_error>()(3);
  vectorize<process>()(3);
  vectorize<fixed_address>()(3);
  vectorize<miscast>()(3);
  vectorize<reads_list>()(3);
  vectorize<passes_list>()(3);
  vectorize<large_local>()(3);
  vectorize<through_element>()(targets);
  vectorize(remembers{})(3);
  vectorize<start_of>()(ints);
  vectorize<first>().reduce(tallies);
}
