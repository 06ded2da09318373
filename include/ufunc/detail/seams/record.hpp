// The code that exists for a call site. ufuncc emits records as constants; without it, site_record.hpp
// makes one that has CPU blocks only.
#pragma once

#include <ufunc/detail/seams/site.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Each kind of machine numbers its instruction sets from 0, narrowest first. A record has the same layout on
// all of them, so that ufuncc can write one for another machine than its own.
enum class isa : std::uint8_t { sse2 = 0, avx2 = 1, avx512 = 2, neon = 0 };
inline constexpr int isa_count = 3;

// Runs a body on `count` elements, for any count >= 0. `locals[k]` is a dense array of slot k's locals,
// aligned as the slot says. A written array is disjoint from every other or is exactly one that is read. An
// element's result never depends on its position. A masked body sets `stored[i]` for every element and leaves
// the locals of the unselected alone; for other bodies `stored` is null. May throw what the body throws.
// A loop's CPU block is given only its first element's locals, and counts up the last coordinate itself.
using cpu_block_function = void (*)(const void* state, void* const* locals, std::int64_t count, bool* stored);

inline constexpr std::int64_t row_bytes_limit = 1 << 30;

struct cpu_block {
  cpu_block_function run = nullptr;
  float cycles = 0;             // estimate for one element on one core, with the data in cache
  bool is_firm = false;         // false if loops or unknown calls make the real cost anything
  bool writes_globals = false;  // some elements may, and it then makes threads take turns
  bool is_pure = false;         // it is known to write nothing but its locals
  bool has_math = false;        // some body of its site calls our math functions, or is strict code
  // These two may be null. The first needs all the elements to have the same spans. The second has vectors
  // along the spans, which must be shorter than `row_bytes_limit`; it is faster than `run` from
  // `least_row_items` on. A loop has no spans, and its first needs every ufunc::array to be on the host.
  cpu_block_function run_shared = nullptr;
  cpu_block_function run_rows = nullptr;
  std::int32_t least_row_items = 0;
};

// The CPU block for a thread that has floating-point traps on. It computes nothing that the source does not
// ask for, whereas vectors also compute the branches that an element does not take.
inline constexpr int trap_block = isa_count;
inline constexpr int cpu_block_count = isa_count + 1;

// A body's blocks: one for each isa, and then the trap block. Those of an isa that this kind of machine
// lacks may be null, and so may any of a batch.
using cpu_block_set = std::array<cpu_block, cpu_block_count>;

struct gpu_image {
  const unsigned char* bytes;  // a cubin, or PTX that ends in a null
  std::uint64_t size;
  std::int32_t architecture;  // 90 for sm_90 or compute_90
  bool is_ptx;
};

// Kernels that were compiled together. Several records may share one module.
struct gpu_module {
  const gpu_image* images;
  std::int32_t image_count;
  std::int32_t toolkit_version;  // 13000 for CUDA 13.0
  const char* source;            // complete, for NVRTC at run time when no image loads
  void** loaded;                 // a writable word, at first null, that belongs to the runtime
};

enum class stop_kind : std::uint8_t {
  // These three end the call with an error.
  thrown,
  assertion,
  bad_index,
  printed,        // the element is done, but its output was held back in case it had to run again
  missed,         // it read host memory that the GPU has no copy of yet
  strayed,        // it read outside the table or the object that its pointer came from
  uninitialised,  // it reached a function-local static that the host has not initialised
  needs_cpu,      // it reached something that only the CPU can do
};

// A place where a kernel gives up on an element, and stores nothing for it.
struct stop {
  stop_kind kind;
  std::int32_t line;
  const char* file;
  const char* text;      // an assertion's condition, or a clause that says what happened; it may be empty
  void (*initialise)();  // of a static, if its initialiser needs nothing from the function around it
};

// A capture is a piece of the host's memory that the bodies may read, and that the tool knows how to find.
// The state and the globals stand alone. Each of the others is behind a pointer in an earlier one, its
// parent.
enum class capture_kind : std::uint8_t {
  state,
  global,       // a function too, of which only the address is needed
  guard,        // the byte that says whether a function-local static is initialised
  object,       // behind a reference or `this`
  vector,       // a table with begin and end pointers
  span,         // a table with a pointer and a count of items
  fixed_table,  // a table of `bytes` bytes
  array,        // the elements of a ufunc::array or view, whose layout is at `pointer_offset`
  pointee,      // behind any other pointer; its size is not known, and the pointer may be wild
};

constexpr bool is_table(capture_kind kind) {
  return kind >= capture_kind::vector && kind <= capture_kind::array;
}

// A kernel's first parameter is the call packet: the state's bytes, and then what it is told of each capture.
inline constexpr std::uint32_t not_in_packet = ~0U;
// A larger packet is passed in GPU memory.
inline constexpr std::uint32_t max_packet_parameter_bytes = 3072;
inline constexpr std::int32_t no_capture = -1;

struct capture {
  capture_kind kind = capture_kind::state;
  bool is_looked_up = false;    // kernels may search the snapshot for it, or for memory around it
  bool holds_elements = false;  // of a ufunc::array, which a function can read from the CPU wherever it lives
  bool is_sole_target = false;  // some load can lead nowhere else
  std::uint8_t alignment = 1;   // that kernels need of a pointee, or of memory that they use as it lies
  std::uint8_t write_granule = 0;  // a loop writes it in aligned pieces of this many bytes; 0 if it does not
  std::int32_t parent = no_capture;
  std::int32_t guard = no_capture;        // of a function-local static, which is absent until that is set
  std::int32_t promise = no_capture;      // the capture that is the frozen function through which it is read
  std::uint32_t copy_at = not_in_packet;  // the place of its bytes from `read_begin` to `read_end`
  std::uint32_t mapping_at = not_in_packet;  // the place of its mapping; a pointee's counts from its start
  std::uint32_t hint_at = not_in_packet;     // the place of the snapshot's mapping that holds its start
  // The place of three words on a table: how far into the mapped bytes its pointer is, their count, and their
  // address on the GPU.
  std::uint32_t start_at = not_in_packet;
  std::uint32_t address_at = not_in_packet;  // the place of its host address
  std::uint64_t pointer_offset = 0;          // in the parent
  std::uint64_t extent_offset = 0;           // in the parent: a vector's end pointer or a span's count
  std::uint64_t bytes = 0;                   // of the object, or of one item of a vector, span or array
  std::uint64_t read_begin = 0;              // of the part of an object that kernels need
  std::uint64_t read_end = 0;
  std::uint64_t write_begin = 0;  // of the part of an object that a loop is expected to write
  std::uint64_t write_end = 0;
  const void* address = nullptr;  // of a global or a guard
};

// What a site's kernel for rows does with its loops. See rows.cuh.
struct row_traits {
  std::uint8_t loops = 0;           // 0 if there is no such kernel
  bool has_teams = false;           // or else each element keeps to one thread
  bool keeps_order = false;         // some loop hands its carried values from thread to thread
  std::uint16_t carried_bytes = 0;  // the most of any loop
  // Estimates of the GPU's instructions. Every thread of a team repeats the last two.
  float shared_item_operations = 0;
  float repeated_item_operations = 0;
  float repeated_operations = 0;
};

// What the tool found out about a site's kernels as a whole.
struct gpu_traits {
  bool has_tables = false;      // or pointees, among the captures
  bool looks_up = false;        // kernels search a snapshot of the host's memory
  bool reads_anywhere = false;  // it follows pointers of which the captures say nothing
  bool can_fail = false;        // an element may throw or fail an assertion
  bool can_miss = false;        // an element may need host memory that no capture names
  bool needs_cpu = false;       // an element may have to be finished on the CPU
  bool leaves_spans = false;    // the user's code takes a std::span's data(), and so may read past its ends
  bool can_resume = false;      // an element may stop and later be run again
  bool is_large =
      false;            // a second kernel for dense operands would gain nothing, and double the time to build
  bool is_sum = false;  // a scatter only adds to its target, as the GPU's atomic additions do
  bool heeds_rounding = false;  // it was built to follow the thread's rounding mode, which kernels cannot
  bool lacks_room_for_packet = false;  // among its kernels' parameters, even if the packet is not a large one
};

// It is aligned so that a kernel can report its address in 44 bits.
struct alignas(16) gpu_code {
  const gpu_module* module;
  const char* kernel_prefix;  // a kernel's name is this and a suffix that the skeleton chooses
  void** loaded;              // a writable word, at first null, that belongs to the runtime
  const stop* stops;
  const capture* captures;           // the state first, and parents before their children
  const char* const* capture_names;  // as the user wrote them, for messages
  std::int32_t stop_count;
  std::int32_t capture_count;
  std::int32_t snapshot_promise;  // the frozen function through which every look-up is made, or no_capture
  std::uint32_t packet_bytes;
  std::uint32_t links_at;           // the place in the packet of the kernel's links to the runtime
  std::uint32_t unstaged_operands;  // a bit for each span whose address matters, so that it is looked up
  std::uint32_t stack_bytes;        // the stack limit that a recursive function needs, else 0
  float operations;                 // estimate of the GPU's instructions for one element
  gpu_traits traits;
  float* share_left_to_cpu;  // a writable word, at first 0, in which the cost model remembers recent calls
  row_traits rows;
};

struct record {
  const site* description = nullptr;
  std::array<cpu_block_set, max_bodies> cpu_blocks{};
  const char* name = "ufunc";  // of the user's function, for messages
  const gpu_code* gpu = nullptr;
  const char* no_gpu_reason = "";  // set when `gpu` is null
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
