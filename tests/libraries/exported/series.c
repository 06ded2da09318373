#include "series.h"

#include <math.h>
#include <stdlib.h>

struct series {
  double* terms;
  int count;
};

static double terms[] = {1, 0.5, 0.25, 0.125, 3};
static struct series usual = {terms, 5};
static double written_terms[] = {1, 1};
static struct series written = {written_terms, 2};

static double sum(const struct series* series, double x) {
  double total = 0;
  for (int k = 0; k < series->count; ++k) total = total * x + series->terms[k];
  return total;
}

// The table is written only through another variable's pointer to it.
void set_scale(double scale) { written.terms[1] = scale; }
double scaled_series(double x) { return sum(&usual, x) * sum(&written, 0); }

double checked_root(double x) {
  if (x >= 0) return sqrt(x);
  report_error("the argument is negative", (int)x);
  return -1;
}

static int* squares;
static int times_made;

int lazy_square(int n) {
  if (squares == NULL) {
    squares = malloc(100 * sizeof *squares);
    for (int k = 0; k < 100; ++k) squares[k] = k * k;
    ++times_made;
  }
  return squares[n % 100];
}

void forget_squares(void) {
  free(squares);
  squares = NULL;
  times_made = 0;
}

int times_squares_were_made(void) { return times_made; }

double integrate(double (*function)(double, const void*), const void* parameters, double to) {
  double total = 0;
  for (int k = 0; k < 8; ++k) total += function(to * k / 8, parameters);
  return total * to / 8;
}

static int compare(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

double median_of_cosines(int count) {
  double* values = calloc((size_t)count, sizeof *values);
  for (int k = 0; k < count; ++k) values[k] = 1 - (k * 7 % 11) * (k * 7 % 11) / 2.0;
  qsort(values, (size_t)count, sizeof *values, compare);
  const double median = values[count / 2];
  free(values);
  return median;
}

const char* name_of_sign(int n) { return n < 0 ? "negative" : "not negative"; }

static int offset = 10;
static int moved(int n) { return n + offset; }
int offset_in_series(int n) {
  if (n < 0) offset = -n;
  return moved(n);
}

int through_unexported(int n) { return n % 16 == 15 ? unexported(n) : n; }

struct first_pair {
  double r, i;
};

double scale_twice(int written, int scaled) {
  struct first_pair pairs[8] = {{0, 0}};
  pairs[written].r = written + 1;
  scale_as_pair(pairs, scaled);
  return pairs[written].r;
}

// The C library has a function of this name too, which gives the logarithm.
double gamma(double x) { return x * (x - 1); }

int move_cursor(struct cursor* cursor, int n) {
  if (n % 8 != 0) return n;
  *(volatile int*)&cursor->last = n;
  for (volatile int wait = 0; wait < 50; ++wait) continue;
  return *(volatile int*)&cursor->last;
}
