// The code that exists for a call site. ufuncc emits records as constants; without it, site_record.hpp
// makes one that has CPU blocks only.
#pragma once

#include <ufunc/detail/seams/site.hpp>

namespace ufunc::detail {

enum class isa : std::uint8_t { sse2, avx2, avx512 };
inline constexpr int isa_count = 3;

// Runs a body on `count` elements, for any count >= 0. `locals[k]` is a dense array of slot k's locals,
// aligned as the slot says. A written array is disjoint from every other or is exactly one that is read. An
// element's result never depends on its position. A masked body sets `stored[i]` for every element and leaves
// the locals of the unselected alone; for other bodies `stored` is null. May throw what the body throws.
using block_function = void (*)(const void* state, void* const* locals, std::int64_t count, bool* stored);

struct block {
  block_function run = nullptr;
  float cycles = 0;      // estimate for one element on one core, with the data in cache
  bool is_firm = false;  // false if loops or unknown calls make the real cost anything
};

// A body's blocks, indexed by isa. None is null.
using block_set = std::array<block, isa_count>;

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

enum class failure_kind : std::uint8_t { thrown, assertion, too_deep, bad_index };

// A place where a kernel gives up on an element.
struct failure_site {
  failure_kind kind;
  std::int32_t line;
  const char* file;
  const char* text;  // an assertion's condition, or empty
};

// A kernel gets an image of the state: the state's own bytes at offset 0, then a copy of each object that
// the bodies reach through it. Each capture is one step of building that image, parents first.
enum class capture_kind : std::uint8_t {
  object,       // a reference or `this`: copy `bytes` to `image_offset`
  global,       // likewise, from `address()`
  vector,       // a table with begin and end pointers: both are rewritten in the image
  span,         // a table with a pointer and a count of items: the pointer is rewritten in the image
  fixed_table,  // a table of `bytes` bytes behind a pointer, which is rewritten in the image
  device_span,  // laid out as a span, and known to be in GPU memory
};

struct capture {
  capture_kind kind;
  std::uint32_t pointer_offset;  // in the image
  std::uint32_t extent_offset;   // in the image: a vector's end pointer or a span's count
  std::uint32_t image_offset;
  std::uint64_t bytes;       // of the object, or of one item of a vector or span
  const void* (*address)();  // initialises the global if it is not yet
  const char* name;          // as the user wrote it, for messages
};

// A larger image is not passed as a kernel's parameter.
inline constexpr std::uint32_t max_state_parameter_bytes = 2048;

struct gpu_code {
  const gpu_module* module;
  const char* kernel_prefix;  // a kernel's name is this and a suffix that the skeleton chooses
  void** loaded;              // a writable word, at first null, that belongs to the runtime
  const failure_site* failure_sites;
  const capture* captures;
  std::int32_t failure_site_count;
  std::int32_t capture_count;
  std::uint32_t image_bytes;
  std::uint32_t stack_bytes;  // the stack limit that a recursive function needs, else 0
  float operations;           // estimate of the GPU's instructions for one element
  bool image_in_memory;       // the kernel reads the image through a pointer, and follows those in it
  bool has_tables;            // among the captures
};

struct record {
  const site* description = nullptr;
  std::array<block_set, max_bodies> blocks{};
  const char* name = "ufunc";  // of the user's function, for messages
  const gpu_code* gpu = nullptr;
  const char* no_gpu_reason = "";  // set when `gpu` is null
};

}  // namespace ufunc::detail
