// Functions of the C library and of the compiler's own that a GPU lacks. ufuncc compiles this text for the
// host, so that the calling convention is the one that the user's code has, and links in what a site calls.
using size = decltype(sizeof 0);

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
#ifdef __x86_64__
using exception_flags = unsigned short;
#else
using exception_flags = unsigned;
#endif
int feclearexcept(int) { return 0; }
int fegetexceptflag(exception_flags* flags, int) { return *flags = 0; }
int fesetexceptflag(const exception_flags*, int) { return 0; }
int fegetround() { return 0; }
}
