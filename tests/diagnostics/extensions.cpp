// The compilers' extensions that have no form in CUDA.
#include <ufunc/ufunc.hpp>

#include <cstdio>

#pragma clang diagnostic ignored "-Watomic-alignment"

using ufunc::vectorize;
using four = int __attribute__((vector_size(16)));
using bits = bool __attribute__((ext_vector_type(8)));

UFUNC bits flipped(const bits& given) { return ~given; }  // error: a vector of bits in memory

UFUNC int jumps(int n) {  // error: a computed goto cannot be used on the GPU
  // fix: write this part in plain C++
  void* const labels[]{&&one, &&square, &&sevenfold};
  goto* labels[n];
one:
  return 1;
square:
  return n * n;
sevenfold:
  return 7 * n;
}

UFUNC long label(int n) {
here:
  return n + reinterpret_cast<long>(&&here);  // error: arithmetic on the address of a function or a label
}

UFUNC long cycles(int n) {
  return n + __builtin_readcyclecounter();  // error: the intrinsic 'llvm.readcyclecounter' cannot
}

UFUNC void* frame(int) {
  return __builtin_frame_address(0);  // error: the intrinsic 'frameaddress
}

UFUNC int print(int n) {
  return std::printf("%Lf", static_cast<long double>(n));  // error: printf of a long double
}

UFUNC int greatest(int n) {
  return __builtin_reduce_max(four{n, 2 * n, n * n, 4});  // error: a reduction of a vector type
}

UFUNC int wide(int n) {
  return static_cast<int>(_BitInt(256)(n) * n * n * n * n * n * n >> 140);  // error: the type 'i256' cannot
}

void run(const std::vector<bits>& masks, std::vector<int>& words, std::vector<__int128>& long_words) {
  vectorize<flipped>()(masks);
  vectorize<jumps>()(3);
  vectorize<label>()(3);
  vectorize<cycles>()(3);
  vectorize<frame>()(3);
  vectorize<print>()(3);
  vectorize<greatest>()(3);
  vectorize<wide>()(3);
  ufunc::for_each(3, [&] UFUNC(int i) {
    __atomic_store_n(&long_words[i], 1, __ATOMIC_RELAXED);  // error: an atomic operation on this type
  });
  ufunc::for_each(3, [&] UFUNC(int i) {
    __atomic_fetch_nand(&words[i], 1, __ATOMIC_RELAXED);  // error: the atomic operation 'nand'
  });
}
