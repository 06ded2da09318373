// What the text of runtime/math takes from a host compiler, in terms that NVRTC has.
#define UFUNC_MATH_INLINE __device__ __forceinline__
#ifdef __CUDACC_RTC__
#define __INT_MAX__ 0x7fffffff
#define __FLT_MAX__ 0x1.fffffep127F
#define __DBL_MAX__ 0x1.fffffffffffffp1023
#define __builtin_fabsf ::fabsf
#define __builtin_fabs ::fabs
#define __builtin_sqrtf ::sqrtf
#define __builtin_sqrt ::sqrt
#define __builtin_copysignf ::copysignf
#define __builtin_copysign ::copysign
#define __builtin_truncf ::truncf
#define __builtin_trunc ::trunc
#define __builtin_fmaf ::fmaf
#define __builtin_fma ::fma
#define __builtin_isunordered(a, b) ((a) != (a) || (b) != (b))
#define __builtin_inf() __builtin_bit_cast(double, 0x7ff0000000000000ULL)
#define __builtin_nan(payload) __builtin_bit_cast(double, 0x7ff8000000000000ULL)
#endif
