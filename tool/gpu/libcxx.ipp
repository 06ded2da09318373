// The parts of libc++'s shared library that its containers and std::sort need. This text follows
// c_library.ipp.

namespace {

// Shell's sort, which needs no stack.
template <class Number>
void sort_numbers(Number* items, size count) {
  for (size gap = count; gap > 1;) {
    gap = gap < 5 ? 1 : gap * 5 / 11;
    for (size next = gap; next < count; ++next) {
      const Number moved = items[next];
      size at = next;
      for (; at >= gap && moved < items[at - gap]; at -= gap) items[at] = items[at - gap];
      items[at] = moved;
    }
  }
}

}  // namespace

namespace std::inline __1 {

// A hash table has this many buckets, which decides the order in which it is walked.
size __next_prime(size least) {
  if (least <= 2) return least == 0 ? 0 : 2;
  for (size candidate = least | 1;; candidate += 2) {
    size divisor = 3;
    while (divisor * divisor <= candidate && candidate % divisor != 0) divisor += 2;
    if (divisor * divisor > candidate) return candidate;
  }
}

template <class, class>
struct __less;
template <class Comparison, class Iterator>
void __sort(Iterator, Iterator, Comparison);

#define UFUNC_DEFINE_SORT(Number)                                    \
  template <>                                                        \
  void __sort(Number* first, Number* end, __less<Number, Number>&) { \
    sort_numbers(first, static_cast<size>(end - first));             \
  }
UFUNC_DEFINE_SORT(char)
UFUNC_DEFINE_SORT(wchar_t)
UFUNC_DEFINE_SORT(signed char)
UFUNC_DEFINE_SORT(unsigned char)
UFUNC_DEFINE_SORT(short)
UFUNC_DEFINE_SORT(unsigned short)
UFUNC_DEFINE_SORT(int)
UFUNC_DEFINE_SORT(unsigned)
UFUNC_DEFINE_SORT(long)
UFUNC_DEFINE_SORT(unsigned long)
UFUNC_DEFINE_SORT(long long)
UFUNC_DEFINE_SORT(unsigned long long)
UFUNC_DEFINE_SORT(float)
UFUNC_DEFINE_SORT(double)

}  // namespace std::inline __1
