// All that the headers ask of the CUDA runtime. A program has one back end, or none if ufuncc built none of
// it.
#pragma once

#include <ufunc/detail/seams/cost_policy.hpp>
#include <ufunc/detail/seams/plan.hpp>
#include <ufunc/detail/seams/record.hpp>

#include <atomic>
#include <memory>
#include <string>
#include <vector>

namespace ufunc::inline UFUNC_DETAIL_ABI {

struct gpu_report {
  bool available = false;
  std::string reason;  // why not, with the fix; or which GPU it is
  int device_count = 0;
  std::string device_name;
  int driver_version = 0;  // 13000 for CUDA 13.0
};

struct memory_report {
  std::size_t free_bytes = 0;  // of the whole device, as the driver sees it
  std::size_t total_bytes = 0;
  std::size_t used_bytes = 0;    // by this process's arrays
  std::size_t pooled_bytes = 0;  // kept for later arrays; release_gpu_memory gives it back
  std::size_t pinned_bytes = 0;  // of host memory, for staging
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// A CUstream. Null means that the caller gave none, and work on a GPU then goes to the legacy default stream.
using stream_handle = void*;

constexpr std::int64_t segment_count(std::int64_t offset_count, bool numpy_rules) {
  return numpy_rules ? offset_count : offset_count - 1;
}

#include <ufunc/detail/seams/segment_stop.ipp>

// Cuts the plan's last axis, on which the output's stride steps from one segment to the next.
struct segment_bounds {
  const std::int64_t* offsets = nullptr;  // dense
  std::int64_t count = 0;
  bool numpy_rules = false;  // reduceat's `count` starts, rather than `count` + 1 rising offsets
  bool may_be_empty = false;
  int device = on_host;  // of `offsets`
  storage* owner = nullptr;

  std::int64_t offset_count() const { return numpy_rules ? count : count + 1; }
  std::int64_t stop(std::int64_t segment, std::int64_t length) const {
    return segment_stop(offsets, segment, count, length, numpy_rules);
  }
};

// Some of a plan's elements, by their numbers in its row-major order. The runs rise, and none is empty.
struct element_run {
  std::int64_t first;
  std::int64_t count;
};
using element_runs = std::vector<element_run>;

// What a fold or `at` needs to give the result of a serial loop.
struct serial_order {
  // Null if the order is free. For a fold, a record of the same state that has the body `running_fold`. For
  // `at`, the argsort of 32-bit rows.
  const record* helper = nullptr;
  std::int32_t start_at =
      -1;  // the place in the state of the accumulator from which each fold starts, if any

  explicit operator bool() const { return helper != nullptr; }
};

// The room in which a GPU marks which of `count` positions `compress` keeps. It starts with their number.
constexpr std::int64_t bytes_for_marks(std::int64_t count) { return count / 8 + count / 1000 + 4096; }

// Operands may be on the host; those on a GPU are on `device`. But those of a sort and of `compress` are all
// on `device`. A sort's plan has the lines and then the positions, and both of its operands are row-major.
struct job {
  const record* code;
  const void* state;
  const plan* loops;
  int device;
  stream_handle stream;
  // Folds: the first `kept_rank` axes, perhaps none, are kept. The others are folded in row-major order;
  // a scan or segments has exactly one. A reduction's output has stride 0 on them.
  int kept_rank = 0;
  segment_bounds segments{};
  // Scatter: an element's target is operand 0's address plus its row times this. Operand 0 is on `device`.
  std::int64_t row_stride_bytes = 0;
  std::int64_t row_count = 0;
  // Writes nothing, and fails with `bad_index` if a row or an offset is out of range.
  bool only_check = false;
  // Scatter: fails likewise, but applies the other updates as it goes.
  bool checks_rows = false;
  // A loop: the call has to wait, and to bring them back.
  bool writes_host_tables = false;
  serial_order in_order{};
  // `compress` takes two jobs. The first has none of these, and writes them to its operand 0.
  storage* marks = nullptr;

  // Elements may stop and be run again, so the call has to wait for its kernels.
  bool may_repeat = false;
  // A job that cannot be resumed element by element may be run again from its start. If that needs its
  // written operands put back first, `restore(restore_context)` does so.
  bool can_restart = true;
  void (*restore)(void*) = nullptr;
  void* restore_context = nullptr;
  const element_runs* only = nullptr;  // the elements to run, if not all
  double most_fetched_bytes = 1e30;    // beyond this the CPU would be faster

  // Whether an element that stops has changed nothing, so that it can be run again alone.
  bool resumes_elements() const {
    const site& description = *code->description;
    if (in_order || description.known == algebra::compress) return false;
    if (description.kind == family::scatter) return !only_check;
    return description.kind == family::map && !description.writes_as_it_goes();
  }
};

// How a job ended. The GPU has finished it if there is no stop.
struct outcome {
  enum class remainder : std::uint8_t { none, marked, all };

  const stop* where = nullptr;  // of the first element, in the plan's row-major order, that is not finished
  std::int64_t element = 0;
  const char* cause = "";         // why the CPU is needed, if the stop's text does not say
  std::uintptr_t address = 0;     // that the element could not read, for a miss or a stray
  bool reads_gpu_memory = false;  // through a pointer that the CPU could not follow
  // What the CPU can finish. If there is a stop and this is `none`, the call has failed.
  remainder left = remainder::none;
  element_runs for_cpu = {};
  element_runs for_gpu = {};  // to be run again once the CPU has done its part; empty if there are none

  bool has_failed() const { return where != nullptr && left == remainder::none; }
};

// Some bytes in a GPU's memory, and their place in a dense buffer.
struct listed_piece {
  std::byte* address;
  std::uint32_t offset;
  std::uint32_t bytes;
};

// Both the list and the buffer are on `device`.
struct listed_copy {
  std::byte* buffer;
  bool fills_buffer;  // or else it empties it into the pieces
  const listed_piece* pieces;
  std::int64_t count;
  int device;
};

class capture_list;

// Every function may be called from any thread, and throws only the library's errors.
class backend {
 public:
  // Loads the driver and readies the device if need be. A broken driver earns one line on stderr, once.
  virtual gpu_report status(place which) noexcept = 0;
  // As `status`, but cheap once the device is ready. Returns its ordinal, or on_host if it cannot be used.
  virtual int open(place which) noexcept = 0;
  // Makes a device, modulo their number, what plain `gpu` means in threads that have no current one. Then it
  // opens this thread's, makes it current and returns it, or on_host. `overrides` ignores a current device.
  virtual int claim_device(int ordinal, bool overrides) noexcept = 0;
  // Whether `open` would return without creating a context. Never loads the driver.
  virtual bool is_open() noexcept = 0;
  // The GPU that holds `pointer`, managed memory included, or on_host. Never loads the driver.
  virtual int locate(const void* pointer) noexcept = 0;
  virtual bool is_managed(const void* pointer) noexcept = 0;
  // Copies host memory that may not be there, and returns whether it was.
  virtual bool peek(const void* from, void* to, std::size_t bytes) noexcept = 0;
  // The bytes that a call would copy to the GPU for its captures, as far as earlier calls have shown. A
  // frozen copy is made once, so it counts as none when this call's and the earlier `seconds_saved` would pay
  // for it.
  virtual double bytes_to_copy(const record& code, const capture_list& captures, double seconds_saved) = 0;
  // Loads the site's kernels. Returns null, or the reason why they cannot run there.
  virtual const char* load(const gpu_code& code, int device) = 0;

  virtual std::shared_ptr<storage> allocate(int device, std::size_t bytes, stream_handle stream) = 0;
  // Copies operand 0 to operand 1, `item_bytes` to an element; at least one is on a GPU. A source with
  // zero strides makes it a fill. On return a host source may be reused and a host target is complete.
  virtual void copy(const plan& loops, std::size_t item_bytes, stream_handle stream) = 0;
  // Waits only if an element may fail or be repeated, or an output is on the host. If it throws
  // out_of_device_memory, it has written nothing.
  virtual outcome run(const job& job) = 0;
  // Before the host touches data: waits for the stream, or throws if it is being captured. Never loads the
  // driver.
  virtual void wait_for(stream_handle stream) = 0;
  virtual void synchronize() = 0;

  virtual memory_report memory(int device) = 0;
  virtual void release_memory() = 0;
  // The driver, the devices and NVRTC, as lines of text.
  virtual std::string diagnose() = 0;
  // Waits for the copy. Nothing else may be at work on the pieces.
  virtual void copy_listed(const listed_copy& listed, stream_handle stream) = 0;

  // Whether work in a stream can reach this host memory, as it is pinned or managed. Never loads the driver.
  virtual bool is_shared_with_gpu(const void* pointer) noexcept = 0;
  // For calls that have nothing on the GPU. It follows the legacy stream, but disturbs no other, nor a
  // capture.
  virtual stream_handle stream_for_host_data(int device) noexcept = 0;
  // Waits for the legacy stream in the same harmless way, and so throws if a kernel there faults.
  virtual void check_for_fault(int device) = 0;
  // The device of this thread's current context, or on_host. Never loads the driver.
  virtual int current_device() noexcept = 0;
  // For the GPU that plain `gpu` means, if it has been started. Never loads the driver.
  virtual cost_policy costs() noexcept = 0;
  // A profiler shows what this thread does between the two under that name. Neither loads the driver.
  virtual void begin_range(const char* /*name*/) noexcept {}
  virtual void end_range() noexcept {}

 protected:
  ~backend() = default;  // never destroyed: arrays in globals outlive any destructor of ours
};

// Set once, before main or when a library is loaded, by install_runtime; read by every call.
[[gnu::visibility("default")]] inline std::atomic<backend*> installed_backend{nullptr};

inline backend* gpu_backend() noexcept { return installed_backend.load(std::memory_order_acquire); }

// Defined by the runtime. The ABI tag in its symbol tells a link which runtime a file needs. It is hidden, so
// that even a shared library cannot be linked without that one.
[[gnu::visibility("hidden")]] void install_runtime() noexcept;

#ifdef UFUNC_COMPILED_BY_UFUNCC
// 101 is the first priority that programs may use, so their own initialisers come later.
[[gnu::constructor(101)]] static void install_runtime_first() { install_runtime(); }
#endif

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
