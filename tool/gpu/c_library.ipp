// Functions of the C library and of the compiler's own that a GPU lacks. ufuncc compiles this text for the
// host, so that the calling convention is the one that the user's code has, and links in what a site calls.
using size = decltype(sizeof 0);

extern "C" {
double atan2(double, double), hypot(double, double), exp(double), log(double), log1p(double), sin(double);
double cos(double), tan(double), sinh(double), cosh(double), asinh(double), sqrt(double);
}

namespace {

struct complex {
  double re, im;
};

constexpr double infinity = __builtin_inf();
constexpr double largest = __DBL_MAX__;

double magnitude(double x) { return __builtin_fabs(x); }
double with_sign(double x, double sign) { return __builtin_copysign(x, sign); }
bool is_nan(double x) { return __builtin_isnan(x); }
bool is_infinite(double x) { return __builtin_isinf(x); }
bool is_finite(double x) { return __builtin_isfinite(x); }
bool is_infinite(complex z) { return is_infinite(z.re) || is_infinite(z.im); }
bool is_finite(complex z) { return is_finite(z.re) && is_finite(z.im); }
complex times_i(complex z) { return {-z.im, z.re}; }
complex over_i(complex z) { return {z.im, -z.re}; }

// Of an infinity, only its direction; of anything else, its parts with NaN as zero.
complex direction(complex z) {
  const bool is_far = is_infinite(z);
  const auto part = [&](double x) {
    if (is_far) return with_sign(is_infinite(x) ? 1 : 0, x);
    return is_nan(x) ? with_sign(0, x) : x;
  };
  return {part(z.re), part(z.im)};
}

// C's annex G: an infinity times anything but zero is an infinity, whatever NaNs the formula makes.
complex product(complex a, complex b) {
  const complex plain{a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  if (!is_nan(plain.re) || !is_nan(plain.im)) return plain;
  const bool overflowed = is_infinite(a.re * b.re) || is_infinite(a.im * b.im) || is_infinite(a.re * b.im) ||
                          is_infinite(a.im * b.re);
  if (!is_infinite(a) && !is_infinite(b) && !overflowed) return plain;
  a = direction(a);
  b = direction(b);
  return {infinity * (a.re * b.re - a.im * b.im), infinity * (a.re * b.im + a.im * b.re)};
}

complex repaired_quotient(complex plain, complex a, complex b) {
  if (!is_nan(plain.re) || !is_nan(plain.im)) return plain;
  if (b.re == 0 && b.im == 0) return {with_sign(infinity, b.re) * a.re, with_sign(infinity, b.re) * a.im};
  const bool is_far = is_infinite(a) && is_finite(b);
  if (!is_far && !(is_infinite(b) && is_finite(a))) return plain;
  a = direction(a);
  b = direction(b);
  const double scale = is_far ? infinity : 0;
  return {scale * (a.re * b.re + a.im * b.im), scale * (a.im * b.re - a.re * b.im)};
}

// Smith's method, as libgcc's, so that the bits agree away from the ends of the range.
complex quotient(complex a, complex b) {
  const double larger = magnitude(b.re) < magnitude(b.im) ? magnitude(b.im) : magnitude(b.re);
  const bool is_small = larger < 0x1p-52 && magnitude(a.re) < 0x1p970 && magnitude(a.im) < 0x1p970;
  const double scale = larger >= largest / 2 ? 0.5 : (is_small ? 0x1p52 : 1);
  complex top{a.re * scale, a.im * scale};
  complex bottom{b.re * scale, b.im * scale};
  if (magnitude(b.re) < magnitude(b.im)) {
    top = over_i(top);
    bottom = over_i(bottom);
  }
  const double ratio = bottom.im / bottom.re;
  const double norm = bottom.im * ratio + bottom.re;
  const auto times_ratio = [&](double x) {
    return magnitude(ratio) > __DBL_MIN__ ? x * ratio : bottom.im * (x / bottom.re);
  };
  return repaired_quotient({(top.re + times_ratio(top.im)) / norm, (top.im - times_ratio(top.re)) / norm}, a,
                           b);
}

// factor * e^x, which may be finite though e^x is not.
double scaled_exp(double factor, double x) {
  return x < 700 ? factor * exp(x) : factor * exp(x / 2) * exp(x / 2);
}

complex exponential(complex z) {
  if (z.im == 0) return {exp(z.re), z.im};
  if (is_infinite(z.re) && !is_finite(z.im))
    return z.re < 0 ? complex{0, with_sign(0, z.im)} : complex{z.re, z.im - z.im};
  return {scaled_exp(cos(z.im), z.re), scaled_exp(sin(z.im), z.re)};
}

// x^2 + y^2 - 1, with the rounding errors of the squares put back.
double norm_less_one(double x, double y) {
  const double xx = x * x;
  const double yy = y * y;
  const double first = xx - 1;
  return (first + yy) + ((xx - (first + 1)) + __builtin_fma(x, x, -xx) + __builtin_fma(y, y, -yy));
}

complex logarithm(complex z) {
  const double x = magnitude(z.re) < magnitude(z.im) ? magnitude(z.im) : magnitude(z.re);
  const double y = magnitude(z.re) < magnitude(z.im) ? magnitude(z.re) : magnitude(z.im);
  const double angle = atan2(z.im, z.re);
  if (x > 0.5 && x < 2) return {log1p(norm_less_one(x, y)) / 2, angle};
  const double scale = x > largest / 2 ? 0.5 : (x < __DBL_MIN__ ? 0x1p54 : 1);
  return {log(hypot(x * scale, y * scale)) - (scale == 1 ? 0 : log(scale)), angle};
}

complex root(complex z) {
  if (is_infinite(z.im)) return {infinity, z.im};
  if (z.re == 0 && z.im == 0) return {0, z.im};
  const double size = magnitude(z.re) + magnitude(z.im);
  const double scale = size > largest / 4 ? 0.5 : (size < 0x1p-1000 ? 0x1p54 : 1);
  const double x = magnitude(z.re) * scale * scale;
  const double large = is_infinite(z.re) ? infinity : sqrt((x + hypot(x, z.im * scale * scale)) / 2) / scale;
  const double small = magnitude(z.im) / (2 * large);
  return z.re < 0 ? complex{small, with_sign(large, z.im)} : complex{large, with_sign(small, z.im)};
}

double times_cosh(double factor, double x) {
  return magnitude(x) < 700 ? factor * cosh(x) : scaled_exp(factor / 2, magnitude(x));
}
double times_sinh(double factor, double x) {
  return magnitude(x) < 700 ? factor * sinh(x) : with_sign(1, x) * times_cosh(factor, x);
}

complex hyperbolic_sine(complex z) {
  if (z.im == 0) return {sinh(z.re), z.im};
  if ((z.re == 0 || is_infinite(z.re)) && !is_finite(z.im)) return {z.re, z.im - z.im};
  return {times_sinh(cos(z.im), z.re), times_cosh(sin(z.im), z.re)};
}

complex hyperbolic_cosine(complex z) {
  if (z.im == 0) return {cosh(z.re), z.im * with_sign(1, z.re)};
  if (z.re == 0 && !is_finite(z.im)) return {z.im - z.im, 0};
  if (is_infinite(z.re) && !is_finite(z.im)) return {infinity, z.im - z.im};
  return {times_cosh(cos(z.im), z.re), times_sinh(sin(z.im), z.re)};
}

// This and the inverses follow Kahan, "Branch cuts for complex elementary functions" (1987).
complex hyperbolic_tangent(complex z) {
  if (is_infinite(z.re) && !is_finite(z.im)) return {with_sign(1, z.re), with_sign(0, z.im)};
  if (magnitude(z.re) > 22 && is_finite(z.im))
    return {with_sign(1, z.re), 4 * sin(z.im) * cos(z.im) * exp(-2 * magnitude(z.re))};
  if (is_nan(z.re) && z.im == 0) return z;
  const double tangent = tan(z.im);
  const double secant_squared = 1 + tangent * tangent;
  const double sine = sinh(z.re);
  const double divisor = 1 + secant_squared * sine * sine;
  return {secant_squared * sqrt(1 + sine * sine) * sine / divisor, tangent / divisor};
}

bool is_huge(complex z) { return magnitude(z.re) > 0x1p60 || magnitude(z.im) > 0x1p60; }
double log_of_twice(complex z) { return logarithm(z).re + 0.6931471805599453094; }

complex arc_sine(complex z) {
  if (is_huge(z)) return {atan2(z.re, magnitude(z.im)), with_sign(log_of_twice(z), z.im)};
  const complex a = root({1 - z.re, -z.im});
  const complex b = root({1 + z.re, z.im});
  return {atan2(z.re, a.re * b.re - a.im * b.im), asinh(a.re * b.im - a.im * b.re)};
}

complex arc_cosine(complex z) {
  if (is_huge(z)) return {atan2(magnitude(z.im), z.re), with_sign(log_of_twice(z), -z.im)};
  const complex a = root({1 - z.re, -z.im});
  const complex b = root({1 + z.re, z.im});
  return {2 * atan2(a.re, b.re), asinh(b.re * a.im - b.im * a.re)};
}

complex area_cosine(complex z) {
  const complex angle = arc_cosine(z);
  return {magnitude(angle.im), with_sign(angle.re, z.im)};
}

complex area_tangent(complex z) {
  const double x = magnitude(z.re);
  const double quarter_turn = with_sign(1.5707963267948966192, z.im);
  if (is_infinite(z)) return {with_sign(0, z.re), is_nan(z.im) ? z.im : quarter_turn};
  if (is_huge(z)) return {z.re / hypot(x, z.im) / hypot(x, z.im), quarter_turn};
  const double distance = hypot(1 - x, z.im);
  const double real = distance < 0x1p-100 ? log(2 / distance) / 2 : log1p(4 * x / distance / distance) / 4;
  return {with_sign(real, z.re), atan2(2 * z.im, (1 - x) * (1 + x) - z.im * z.im) / 2};
}

complex projection(complex z) { return is_infinite(z) ? complex{infinity, with_sign(0, z.im)} : z; }

template <class T>
complex widened(T z) {
  return {static_cast<double>(__real__ z), static_cast<double>(__imag__ z)};
}

}  // namespace

// Every precision is computed as double.
#define UNARY(name, suffix, T, formula)                            \
  extern "C" _Complex T name##suffix(_Complex T given) {           \
    const complex z = widened(given);                              \
    const complex result = formula;                                \
    return {static_cast<T>(result.re), static_cast<T>(result.im)}; \
  }

#define PRECISION(suffix, letter, T)                                                           \
  UNARY(cexp, suffix, T, exponential(z))                                                       \
  UNARY(clog, suffix, T, logarithm(z))                                                         \
  UNARY(csqrt, suffix, T, root(z))                                                             \
  UNARY(cproj, suffix, T, projection(z))                                                       \
  UNARY(csinh, suffix, T, hyperbolic_sine(z))                                                  \
  UNARY(ccosh, suffix, T, hyperbolic_cosine(z))                                                \
  UNARY(ctanh, suffix, T, hyperbolic_tangent(z))                                               \
  UNARY(csin, suffix, T, over_i(hyperbolic_sine(times_i(z))))                                  \
  UNARY(ccos, suffix, T, hyperbolic_cosine(times_i(z)))                                        \
  UNARY(ctan, suffix, T, over_i(hyperbolic_tangent(times_i(z))))                               \
  UNARY(casin, suffix, T, arc_sine(z))                                                         \
  UNARY(cacos, suffix, T, arc_cosine(z))                                                       \
  UNARY(catan, suffix, T, over_i(area_tangent(times_i(z))))                                    \
  UNARY(casinh, suffix, T, over_i(arc_sine(times_i(z))))                                       \
  UNARY(cacosh, suffix, T, area_cosine(z))                                                     \
  UNARY(catanh, suffix, T, area_tangent(z))                                                    \
  extern "C" T hypot##suffix(T, T);                                                            \
  extern "C" T atan2##suffix(T, T);                                                            \
  extern "C" T cabs##suffix(_Complex T z) { return hypot##suffix(__real__ z, __imag__ z); }    \
  extern "C" T carg##suffix(_Complex T z) { return atan2##suffix(__imag__ z, __real__ z); }    \
  extern "C" _Complex T cpow##suffix(_Complex T base, _Complex T power) {                      \
    const complex result = exponential(product(widened(power), logarithm(widened(base))));     \
    return {static_cast<T>(result.re), static_cast<T>(result.im)};                             \
  }                                                                                            \
  extern "C" _Complex T __mul##letter##c3(T a, T b, T c, T d) {                                \
    const complex result = product(widened((_Complex T){a, b}), widened((_Complex T){c, d}));  \
    return {static_cast<T>(result.re), static_cast<T>(result.im)};                             \
  }                                                                                            \
  extern "C" _Complex T __div##letter##c3(T a, T b, T c, T d) {                                \
    const complex result = quotient(widened((_Complex T){a, b}), widened((_Complex T){c, d})); \
    return {static_cast<T>(result.re), static_cast<T>(result.im)};                             \
  }

PRECISION(f, s, float)
PRECISION(, d, double)
PRECISION(l, x, long double)

extern "C" {

int memcmp(const void* a, const void* b, size count) {
  for (size i = 0; i < count; ++i) {
    const int difference = static_cast<const unsigned char*>(a)[i] - static_cast<const unsigned char*>(b)[i];
    if (difference != 0) return difference;
  }
  return 0;
}

int bcmp(const void* a, const void* b, size count) { return memcmp(a, b, count); }

const void* memchr(const void* bytes, int wanted, size count) {
  for (const auto* next = static_cast<const unsigned char*>(bytes); count > 0; --count, ++next) {
    if (*next == static_cast<unsigned char>(wanted)) return next;
  }
  return nullptr;
}

size strlen(const char* text) {
  size length = 0;
  while (text[length] != 0) ++length;
  return length;
}

int strncmp(const char* a, const char* b, size count) {
  for (size i = 0; i < count; ++i) {
    if (a[i] != b[i] || a[i] == 0) return static_cast<unsigned char>(a[i]) - static_cast<unsigned char>(b[i]);
  }
  return 0;
}

int strcmp(const char* a, const char* b) { return strncmp(a, b, ~size{0}); }

const void* strchr(const char* text, int wanted) { return memchr(text, wanted, strlen(text) + 1); }

const char* strrchr(const char* text, int wanted) {
  const char* last = nullptr;
  do {
    if (*text == static_cast<char>(wanted)) last = text;
  } while (*text++ != 0);
  return last;
}

int wmemcmp(const wchar_t* a, const wchar_t* b, size count) {
  for (size i = 0; i < count; ++i) {
    if (a[i] != b[i]) return a[i] < b[i] ? -1 : 1;
  }
  return 0;
}

size wcslen(const wchar_t* text) {
  size length = 0;
  while (text[length] != 0) ++length;
  return length;
}

struct int_division {
  int quotient, remainder;
};
struct long_division {
  long quotient, remainder;
};
int_division div(int a, int b) { return {a / b, a % b}; }
long_division ldiv(long a, long b) { return {a / b, a % b}; }
long_division lldiv(long a, long b) { return {a / b, a % b}; }

int abs(int x) { return x < 0 ? -x : x; }
long labs(long x) { return x < 0 ? -x : x; }
long llabs(long x) { return x < 0 ? -x : x; }

char* strcpy(char* to, const char* from) {
  return static_cast<char*>(__builtin_memcpy(to, from, strlen(from) + 1));
}

char* strncpy(char* to, const char* from, size count) {
  for (size i = 0; i < count; ++i) from += (to[i] = *from) != 0;
  return to;
}

char* strcat(char* to, const char* from) {
  strcpy(to + strlen(to), from);
  return to;
}

// These become scratch space, which never fails: an element that runs out of it is left to the CPU.
void *malloc(size), *_ZnwmSt11align_val_t(size, size);
void free(void*);
size malloc_usable_size(void*);

void* calloc(size count, size item_bytes) {
  const size bytes = (count | item_bytes) >> 32 != 0 ? ~size{0} : count * item_bytes;
  return __builtin_memset(malloc(bytes), 0, bytes);
}

void* realloc(void* old, size bytes) {
  void* fresh = bytes != 0 || old == nullptr ? malloc(bytes) : nullptr;
  const size kept = malloc_usable_size(old);
  __builtin_memcpy(fresh, old, kept < bytes ? kept : bytes);
  free(old);
  return fresh;
}

void* aligned_alloc(size alignment, size bytes) {
  return _ZnwmSt11align_val_t((alignment & (alignment - 1)) == 0 ? bytes : ~size{0}, alignment);
}

int posix_memalign(void** found, size alignment, size bytes) {
  *found = aligned_alloc(alignment, alignment >= sizeof(void*) ? bytes : ~size{0});
  return 0;
}

char* strdup(const char* text) { return strcpy(static_cast<char*>(malloc(strlen(text) + 1)), text); }

using comparison = int (*)(const void*, const void*);

// It must try the items that glibc's tries, to find the same one of several that are equal.
const void* bsearch(const void* key, const char* items, size count, size item_bytes, comparison compare) {
  for (size low = 0; low < count;) {
    const size middle = (low + count) / 2;
    const int order = compare(key, items + middle * item_bytes);
    if (order == 0) return items + middle * item_bytes;
    (order < 0 ? count : low) = middle + (order > 0);
  }
  return nullptr;
}

// A merge sort, since glibc's keeps equal items in their order.
void qsort(char* items, size count, size item_bytes, comparison compare) {
  const size bytes = count * item_bytes;
  char* const merged = static_cast<char*>(malloc(bytes));
  for (size run = item_bytes; run < bytes; run *= 2) {
    for (size at = 0; at < bytes;) {
      const size middle = bytes - at > run ? at + run : bytes;
      const size end = bytes - middle > run ? middle + run : bytes;
      for (size left = at, right = middle; at < end; at += item_bytes) {
        size& next =
            right == end || (left < middle && compare(items + left, items + right) <= 0) ? left : right;
        __builtin_memcpy(merged + at, items + next, item_bytes);
        next += item_bytes;
      }
    }
    __builtin_memcpy(items, merged, bytes);
  }
  free(merged);
}

size strnlen(const char* text, size most) {
  size length = 0;
  while (length < most && text[length] != 0) ++length;
  return length;
}

const char* strstr(const char* text, const char* wanted) {
  for (const size length = strlen(wanted); strncmp(text, wanted, length) != 0; ++text) {
    if (*text == 0) return nullptr;
  }
  return text;
}

// _FORTIFY_SOURCE calls these. A kernel makes none of their checks.
void* __memcpy_chk(void* to, const void* from, size count, size) { return __builtin_memcpy(to, from, count); }
void* __memmove_chk(void* to, const void* from, size count, size) {
  return __builtin_memmove(to, from, count);
}
void* __memset_chk(void* to, int byte, size count, size) { return __builtin_memset(to, byte, count); }
char* __strcpy_chk(char* to, const char* from, size) { return strcpy(to, from); }
char* __strncpy_chk(char* to, const char* from, size count, size) { return strncpy(to, from, count); }
char* __strcat_chk(char* to, const char* from, size) { return strcat(to, from); }

double nan(const char*) { return __builtin_nan(""); }
float nanf(const char*) { return __builtin_nanf(""); }

// A GPU keeps no exception flags, and always rounds to nearest.
int feclearexcept(int) { return 0; }
int fegetexceptflag(unsigned short* flags, int) { return *flags = 0; }
int fesetexceptflag(const unsigned short*, int) { return 0; }
int fegetround() { return 0; }
}
