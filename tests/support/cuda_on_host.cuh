// Put before a module's CUDA source, this lets the host's compiler build it. A block's threads are fibers
// that take turns at each barrier and shuffle; blocks run one after another.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define __device__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))

extern "C" void ufunc_switch_fiber(void** from, void* to);
// A fiber that is not running has its registers on its stack, and the address to go on from among them.
#ifdef __x86_64__
constexpr int fiber_frame_words = 8;
constexpr int fiber_resume_word = 6;
asm(".text\n.local ufunc_switch_fiber\nufunc_switch_fiber:\n"
    "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
    "mov %rsp, (%rdi); mov %rsi, %rsp\n"
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n");
#else
constexpr int fiber_frame_words = 20;
constexpr int fiber_resume_word = 11;
asm(".text\n.balign 4\n.local ufunc_switch_fiber\nufunc_switch_fiber:\n"
    "stp x19, x20, [sp, -160]!; stp x21, x22, [sp, 16]; stp x23, x24, [sp, 32]; stp x25, x26, [sp, 48]\n"
    "stp x27, x28, [sp, 64]; stp x29, x30, [sp, 80]; stp d8, d9, [sp, 96]; stp d10, d11, [sp, 112]\n"
    "stp d12, d13, [sp, 128]; stp d14, d15, [sp, 144]\n"
    "mov x2, sp; str x2, [x0]; mov sp, x1\n"
    "ldp d14, d15, [sp, 144]; ldp d12, d13, [sp, 128]\n"
    "ldp d10, d11, [sp, 112]; ldp d8, d9, [sp, 96]; ldp x29, x30, [sp, 80]; ldp x27, x28, [sp, 64]\n"
    "ldp x25, x26, [sp, 48]; ldp x23, x24, [sp, 32]; ldp x21, x22, [sp, 16]; ldp x19, x20, [sp], 160; ret\n");
#endif

// The bounds of this module, which has the kernels' constant tables.
extern "C" [[gnu::visibility("hidden")]] const unsigned char __ehdr_start[], _end[];

namespace {

struct {
  unsigned x;
} threadIdx, blockIdx, gridDim;

namespace on_host {

constexpr unsigned most_threads = 1024;
constexpr unsigned most_turns = 1 << 22;
constexpr size_t stack_bytes = 256 << 10;

struct barrier {
  unsigned alive, waiting, round;
};

struct stretch {
  const unsigned char* begin;
  const unsigned char* end;
  bool holds(const void* address, size_t bytes = 1) const {
    return address >= begin && address < end &&
           bytes <= size_t(end - static_cast<const unsigned char*>(address));
  }
};

// Says whether a GPU would have the bytes.
using memory_test = bool (*)(const void* address, size_t bytes);

unsigned char* const stacks = static_cast<unsigned char*>(aligned_alloc(64, most_threads* stack_bytes));
unsigned threads;
stretch packet;
memory_test is_gpu_memory;
bool has_faulted;
void (*kernel)(void**);
void** parameters;
unsigned char* shared;
void* scheduler;
void* fibers[most_threads];
bool is_done[most_threads];
barrier of_block, of_warp[most_threads / 32];
barrier of_part[most_threads];  // of a warp, by the first of its threads, which all end together
unsigned long long offered[most_threads];
bool votes[most_threads];

void release_if_full(barrier& at) {
  if (at.waiting == 0 || at.waiting < at.alive) return;
  at.waiting = 0;
  ++at.round;
}

void wait_at(barrier& at) {
  const unsigned round = at.round;
  ++at.waiting;
  release_if_full(at);
  while (at.round == round) ufunc_switch_fiber(&fibers[threadIdx.x], scheduler);
}

[[noreturn]] void end_fiber() {
  is_done[threadIdx.x] = true;
  --of_block.alive;
  --of_warp[threadIdx.x / 32].alive;
  release_if_full(of_block);
  release_if_full(of_warp[threadIdx.x / 32]);
  ufunc_switch_fiber(&fibers[threadIdx.x], scheduler);
  abort();
}

[[noreturn]] void run_fiber() {
  kernel(parameters);
  end_fiber();
}

bool is_on_own_stack(const void* address, size_t bytes = 1) {
  return stretch{stacks + threadIdx.x * stack_bytes, stacks + (threadIdx.x + 1) * stack_bytes}.holds(address,
                                                                                                     bytes);
}

// The host could read any address that a kernel forgot to translate, and would hide the fault.
void check_access(const void* address, size_t bytes) {
  if (is_on_own_stack(address, bytes) || packet.holds(address, bytes) ||
      stretch{__ehdr_start, _end}.holds(address, bytes) || is_gpu_memory(address, bytes))
    return;
  has_faulted = true;
  end_fiber();
}

void run_block() {
  of_block = {threads, 0, 0};
  for (unsigned thread = 0; thread < threads; ++thread) {
    of_warp[thread / 32] = {32, 0, 0};
    of_part[thread] = {};
    is_done[thread] = false;
    auto** top = reinterpret_cast<void**>(stacks + (thread + 1) * stack_bytes - 64 * thread);
    top[fiber_resume_word - fiber_frame_words] = reinterpret_cast<void*>(&run_fiber);
    fibers[thread] = top - fiber_frame_words;
  }
  // Backwards in every other block, to show up a missing barrier.
  for (unsigned turns = 0; of_block.alive > 0 && !has_faulted; ++turns) {
    // Threads that wait for one another in vain would hang a GPU.
    has_faulted = turns == most_turns;
    for (unsigned turn = 0; turn < threads; ++turn) {
      threadIdx.x = blockIdx.x % 2 == 0 ? turn : threads - 1 - turn;
      if (!is_done[threadIdx.x]) ufunc_switch_fiber(&scheduler, fibers[threadIdx.x]);
    }
  }
}

// Returns false if the kernel wrote past its shared memory, or touched memory that a GPU would not have.
bool launch(void (*entry)(void**), void** given, size_t packet_bytes, unsigned blocks, unsigned block_threads,
            unsigned shared_bytes, memory_test is_allowed) {
  packet = {static_cast<unsigned char*>(given[0]), static_cast<unsigned char*>(given[0]) + packet_bytes};
  is_gpu_memory = is_allowed;
  has_faulted = false;
  constexpr unsigned guard_bytes = 4096;
  kernel = entry;
  parameters = given;
  shared = static_cast<unsigned char*>(aligned_alloc(256, (shared_bytes + guard_bytes + 255) / 256 * 256));
  memset(shared, 0xa5, shared_bytes + guard_bytes);
  gridDim.x = blocks;
  threads = block_threads;
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) run_block();
  bool is_intact = !has_faulted;
  for (unsigned at = 0; at < guard_bytes; ++at) is_intact &= shared[shared_bytes + at] == 0xa5;
  free(shared);
  return is_intact;
}

void wait_for_lanes(unsigned mask) {
  if ((mask >> threadIdx.x % 32 & 1) == 0) abort();
  if (mask == ~0U) return wait_at(of_warp[threadIdx.x / 32]);
  barrier& part = of_part[threadIdx.x / 32 * 32 + __builtin_ctz(mask)];
  part.alive = __builtin_popcount(mask);
  wait_at(part);
}

// Every lane offers a value, and gets what `read` makes of the warp's.
template <class Read>
unsigned long long exchange(unsigned mask, unsigned long long value, const Read& read) {
  offered[threadIdx.x] = value;
  wait_for_lanes(mask);
  const unsigned long long result = read(offered + threadIdx.x / 32 * 32);
  wait_for_lanes(mask);
  return result;
}

}  // namespace on_host

unsigned char* shared_memory() { return on_host::shared; }
void __syncthreads() { on_host::wait_at(on_host::of_block); }
void __barrier_sync(int /*barrier*/) { __syncthreads(); }
bool __isLocal(const void* address) { return on_host::is_on_own_stack(address); }
void __threadfence() {}
void __nanosleep(unsigned) { ufunc_switch_fiber(&on_host::fibers[threadIdx.x], on_host::scheduler); }

int __syncthreads_or(int vote) {
  on_host::votes[threadIdx.x] = vote != 0;
  __syncthreads();
  int any = 0;
  for (unsigned thread = 0; thread < on_host::threads; ++thread)
    any |= on_host::votes[thread] && !on_host::is_done[thread];
  __syncthreads();
  return any;
}

template <class T>
T __shfl_sync(unsigned mask, T value, int lane) {
  if ((mask >> lane & 1) == 0) abort();
  return T(on_host::exchange(mask, value, [&](unsigned long long* warp) { return warp[lane]; }));
}
unsigned __shfl_down_sync(unsigned mask, unsigned value, unsigned step) {
  const unsigned lane = threadIdx.x % 32;
  return __shfl_sync(mask, value, int(lane + step < 32 ? lane + step : lane));
}
unsigned __shfl_up_sync(unsigned mask, unsigned value, unsigned step) {
  const unsigned lane = threadIdx.x % 32;
  return __shfl_sync(mask, value, int(lane >= step ? lane - step : lane));
}
void __syncwarp(unsigned mask = ~0U) { on_host::wait_for_lanes(mask); }
unsigned __ballot_sync(unsigned mask, bool vote) {
  return mask & unsigned(on_host::exchange(mask, vote, [](unsigned long long* warp) {
           unsigned long long votes = 0;
           for (int lane = 0; lane < 32; ++lane) {
             if (!on_host::is_done[threadIdx.x / 32 * 32 + lane]) votes |= (warp[lane] & 1) << lane;
           }
           return votes;
         }));
}

unsigned __match_any_sync(unsigned mask, unsigned value) {
  return mask & unsigned(on_host::exchange(mask, value, [value](unsigned long long* warp) {
           unsigned long long lanes = 0;
           for (int lane = 0; lane < 32; ++lane) lanes |= (warp[lane] == value ? 1ULL : 0) << lane;
           return lanes;
         }));
}

bool __any_sync(unsigned mask, bool vote) { return __ballot_sync(mask, vote) != 0; }
bool __all_sync(unsigned mask, bool vote) { return !__any_sync(mask, !vote); }

template <class T>
T atomicExch(T* at, T value) {
  const T old = *at;
  *at = value;
  return old;
}
template <class T>
T atomicAdd(T* at, T value) {
  return atomicExch(at, T(*at + value));
}
template <class T>
T atomicMax(T* at, T value) {
  return atomicExch(at, *at > value ? *at : value);
}
template <class T>
T atomicMin(T* at, T value) {
  return atomicExch(at, *at < value ? *at : value);
}
template <class T>
T atomicAnd(T* at, T value) {
  return atomicExch(at, *at & value);
}
template <class T>
T atomicXor(T* at, T value) {
  return atomicExch(at, *at ^ value);
}
template <class T>
T atomicOr(T* at, T value) {
  return atomicExch(at, *at | value);
}
template <class T>
T atomicCAS(T* at, T expected, T value) {
  return atomicExch(at, *at == expected ? value : *at);
}

unsigned __umulhi(unsigned a, unsigned b) { return unsigned(1ULL * a * b >> 32); }
unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned __int128>(a) * b >> 64;
}
int __popc(unsigned x) { return __builtin_popcount(x); }
int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
int __clz(int x) { return x == 0 ? 32 : __builtin_clz(unsigned(x)); }
int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(static_cast<unsigned long long>(x)); }
int __ffs(int x) { return __builtin_ffs(x); }
// A GPU takes -0 to be below 0, which the C library need not.
template <class T>
T least_of(T a, T b) {
  return a < b || b != b || (a == b && signbit(a)) ? a : b;
}
template <class T>
T greatest_of(T a, T b) {
  return -least_of(-a, -b);
}
#define fminf least_of<float>
#define fmin least_of<double>
#define fmaxf greatest_of<float>
#define fmax greatest_of<double>
unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }

}  // namespace

#define UFUNC_CHECK_ACCESS on_host::check_access

#define UFUNC_KERNEL(site, kind, most_threads, least_blocks)                                              \
  extern "C" bool site##_##kind(void** given, unsigned blocks, unsigned threads, unsigned shared_bytes,   \
                                on_host::memory_test is_allowed) {                                        \
    using namespace ufunc_kernels;                                                                        \
    const auto entry = [](void** at) {                                                                    \
      run_##kind<site>(static_cast<site::state*>(at[0])->data(),                                          \
                       *static_cast<kind##_parameters<site::parameter_count>*>(at[1]));                   \
    };                                                                                                    \
    return threads <= (most_threads) &&                                                                   \
           on_host::launch(entry, given, sizeof(site::state), blocks, threads, shared_bytes, is_allowed); \
  }
