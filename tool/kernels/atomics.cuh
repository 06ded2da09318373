// Atomic operations on global memory, for `at` and for the bodies of for_each. Each returns the value that it
// found. The GPU has instructions for 32 and 64 bits; the others are loops that compare and swap.
namespace ufunc_kernels {

template <class T>
UFUNC_DEVICE T atomic_load(const u8* at) {
  UFUNC_CHECK_ACCESS(at, sizeof(T));
  return *reinterpret_cast<const volatile T*>(at);
}

template <class T>
UFUNC_DEVICE void atomic_store(u8* at, T value) {
  UFUNC_CHECK_ACCESS(at, sizeof(T));
  *reinterpret_cast<volatile T*>(at) = value;
}

template <bool Wide>
struct swap_word {
  using type = u32;
};
template <>
struct swap_word<true> {
  using type = u64;
};

// Stores `change(what is there)`. A narrow value is swapped together with the rest of its word.
template <class T, class Change>
UFUNC_DEVICE T atomic_change(u8* at, const Change& change) {
  UFUNC_CHECK_ACCESS(at, sizeof(T));
  using word = typename swap_word<(sizeof(T) > 4)>::type;
  const u32 skipped = u32(u64(at) % sizeof(word));
  word* const whole = reinterpret_cast<word*>(at - skipped);
  for (word seen = *static_cast<volatile word*>(whole);;) {
    const word old_bits = seen >> 8 * skipped;
    T found;
    memcpy(&found, &old_bits, sizeof found);
    const T changed = change(found);
    word new_bits = old_bits;
    memcpy(&new_bits, &changed, sizeof changed);
    if (new_bits == old_bits) return found;
    const word there = atomicCAS(whole, seen, seen ^ (old_bits ^ new_bits) << 8 * skipped);
    if (there == seen) return found;
    seen = there;
  }
}

template <class T>
UFUNC_DEVICE T atomic_compare(u8* at, T expected, T wanted) {
  UFUNC_CHECK_ACCESS(at, sizeof(T));
  if constexpr (sizeof(T) >= 4) {
    return atomicCAS(reinterpret_cast<T*>(at), expected, wanted);
  } else {
    return atomic_change<T>(at, [&](T found) { return found == expected ? wanted : found; });
  }
}

#define UFUNC_ATOMIC(name, instruction, result)                                         \
  template <class T>                                                                    \
  UFUNC_DEVICE T name(u8* at, T value) {                                                \
    UFUNC_CHECK_ACCESS(at, sizeof(T));                                                  \
    if constexpr (sizeof(T) >= 4) {                                                     \
      return instruction(reinterpret_cast<T*>(at), value);                              \
    } else {                                                                            \
      return atomic_change<T>(at, [&]([[maybe_unused]] T found) { return T(result); }); \
    }                                                                                   \
  }
UFUNC_ATOMIC(atomic_exchange, atomicExch, value)
UFUNC_ATOMIC(atomic_add, atomicAdd, found + value)
UFUNC_ATOMIC(atomic_and, atomicAnd, found& value)
UFUNC_ATOMIC(atomic_or, atomicOr, found | value)
UFUNC_ATOMIC(atomic_xor, atomicXor, found ^ value)
UFUNC_ATOMIC(atomic_min, atomicMin, found < value ? found : value)
UFUNC_ATOMIC(atomic_max, atomicMax, found > value ? found : value)
#undef UFUNC_ATOMIC

// In global memory the float instruction flushes subnormals. That changes nothing beside a large enough
// addend.
template <>
UFUNC_DEVICE float atomic_add(u8* at, float value) {
  UFUNC_CHECK_ACCESS(at, sizeof value);
  if (!(value < 0x1p-100f && value > -0x1p-100f)) return atomicAdd(reinterpret_cast<float*>(at), value);
  return atomic_change<float>(at, [&](float found) { return found + value; });
}

}  // namespace ufunc_kernels
