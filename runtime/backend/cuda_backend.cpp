// See cuda_backend.hpp.
#include "cuda_backend.hpp"

#include "../memory/kept_boards.hpp"
#include "../memory/stream_order.hpp"
#include "../modules/modules.hpp"
#include "../reads/call_packet.hpp"
#include "../reads/host_memory.hpp"
#include "../reads/stops.hpp"
#include "../staging/pinned_buffers.hpp"
#include "../staging/stream_queue.hpp"
#include "../staging/transfer.hpp"
#include "../system/profiler.hpp"
#include "../system/roomy_stack.hpp"
#include "diagnose.hpp"
#include "open_device.hpp"
#include "run_job.hpp"

#include <ufunc/error.hpp>

#include <fmt/format.h>

#include <optional>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

int ordinal_of(place which) { return which.has_ordinal() ? which.ordinal() : current_ordinal(); }

// Empty if the device can be used.
std::string why_not_open(int ordinal) {
  try {
    open_device(ordinal);
    return {};
  } catch (const error& failed) {
    return failed.what();
  }
}

void warn_once_if_broken(int ordinal) {
  static std::atomic<bool> has_warned{false};
  if (has_warned.load() || !failed_to_start(ordinal) || has_warned.exchange(true)) return;
  // Not fmt::print, which throws if stderr is full or closed.
  static_cast<void>(
      std::fputs(fmt::format("ufunc: the GPU cannot be used: {}\n", why_not_open(ordinal)).c_str(), stderr));
}

bool is_driver_in_use() { return pointer_query_if_loaded() != nullptr && load_driver().usable; }

template <class Action>
void for_each_open_device(const Action& action) {
  for (int ordinal = 0; ordinal < max_devices; ++ordinal) {
    device* gpu = find_open_device(ordinal);
    if (gpu == nullptr) continue;
    const context_scope context(*gpu);
    action(*gpu);
  }
}

class cuda_backend final : public backend {
 public:
  gpu_report status(place which) noexcept override {
    const int ordinal = ordinal_of(which);
    if (const device* gpu = find_open_device(ordinal)) notice_fault(*gpu);
    gpu_report report{.reason = why_not_open(ordinal),
                      .device_count = load_driver().device_count,
                      .device_name = {},
                      .driver_version = load_driver().version};
    if (const device* gpu = find_open_device(ordinal)) {
      report.available = true;
      report.device_name = gpu->name;
      report.reason = fmt::format("gpu({}), {}", ordinal, gpu->name);
    } else {
      warn_once_if_broken(ordinal);
    }
    return report;
  }

  int open(place which) noexcept override {
    const int ordinal = ordinal_of(which);
    if (try_open_device(ordinal) != nullptr) return ordinal;
    warn_once_if_broken(ordinal);
    return on_host;
  }

  int claim_device(int ordinal, bool overrides) noexcept override {
    preferred_ordinal = ordinal;
    const int count = load_driver().device_count;
    const int claimed = open(overrides && count > 0 ? ufunc::gpu(ordinal % count) : ufunc::gpu);
    // cudart takes the current context for its device, and without one it would go to GPU 0.
    if (claimed != on_host && claimed != current_device())
      driver.CtxPushCurrent(opened_device(claimed).context);
    return claimed;
  }

  int current_device() noexcept override {
    CUdevice current = 0;
    const bool has_context = is_driver_in_use() && driver.CtxGetDevice(&current) == CUDA_SUCCESS;
    return has_context ? current : on_host;
  }

  cost_policy costs() noexcept override {
    const device* gpu = is_driver_in_use() ? find_open_device(current_ordinal()) : nullptr;
    return gpu != nullptr ? costs_of(gpu->tuning, gpu->limits) : cost_policy{};
  }

  bool is_open() noexcept override { return is_start_free(); }

  int locate(const void* pointer) noexcept override { return classify_pointer(pointer).ordinal; }

  bool is_managed(const void* pointer) noexcept override { return classify_pointer(pointer).is_managed; }

  bool is_shared_with_gpu(const void* pointer) noexcept override {
    const pointer_facts memory = classify_pointer(pointer);
    return memory.is_managed || memory.pinned_bytes != 0;
  }

  bool peek(const void* from, void* to, std::size_t bytes) noexcept override {
    return read_host_memory(address_of(from), to, bytes);
  }

  double bytes_to_copy(const record& code, const capture_list& captures, double seconds_saved) override {
    return capture_bytes_to_copy(*code.gpu, captures, seconds_saved);
  }

  const char* load(const gpu_code& code, int ordinal) override {
    return on_roomy_stack([&] { return load_code(code, opened_device(ordinal)); });
  }

  std::shared_ptr<storage> allocate(int ordinal, std::size_t bytes, stream_handle handle) override {
    device& gpu = open_device(ordinal);
    const context_scope context(gpu);
    stream_use use(gpu, as_stream(handle));
    if (use.capturing()) refuse_capture("it makes a new array");
    // A whole word, since `at` updates bytes through the words that hold them.
    auto allocation = std::make_shared<device_storage>(gpu, (bytes + 7) / 8 * 8, as_stream(handle));
    use.adopt(*allocation);
    return allocation;
  }

  void copy(const plan& loops, std::size_t item_bytes, stream_handle handle) override {
    device& gpu = open_device(std::max(loops.operands[0].device, loops.operands[1].device));
    const context_scope context(gpu);
    stream_use use(gpu, as_stream(handle));
    use.add(loops.operands[0], false);
    use.add(loops.operands[1], true);
    on_roomy_stack([&] { transfer(gpu, loops, item_bytes, as_stream(handle)); });
    if (loops.operands[1].device == on_host) raise_late_stop(gpu.boards->late_notice_if_any());
  }

  void copy_listed(const listed_copy& listed, stream_handle handle) override {
    device& gpu = opened_device(listed.device);
    const context_scope context(gpu);
    stream_queue queue(gpu, as_stream(handle));
    on_roomy_stack([&] { launch_listed_copy(queue, listed); });
    UFUNC_CUDA(StreamSynchronize, as_stream(handle));
  }

  outcome run(const job& job) override {
    return on_roomy_stack([&] { return run_job(opened_device(job.device), job); });
  }

  void wait_for(stream_handle handle) override {
    if (!is_driver_in_use() || fatal_fault.load() != 0) return;
    CUstream stream = as_stream(handle);
    // The default streams are the current context's. If no context exists, they hold no work.
    std::optional<context_scope> context;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's own constant
    if ((stream == nullptr || stream == CU_STREAM_PER_THREAD) && current_device() == on_host) {
      if (!is_start_free()) return;
      context.emplace(open_device(current_ordinal()));
    }
    const relaxed_capture_scope relaxed;
    if (is_capturing(stream)) refuse_capture("its data is on the host");
    if (stream == nullptr && is_legacy_forbidden())
      return check_for_fault(open_device(current_ordinal()).ordinal);
    UFUNC_CUDA(StreamSynchronize, stream);
  }

  stream_handle stream_for_host_data(int ordinal) noexcept override {
    return opened_device(ordinal).host_data_stream;
  }

  void check_for_fault(int ordinal) override {
    const device& gpu = opened_device(ordinal);
    const context_scope context(gpu);
    UFUNC_CUDA(EventSynchronize, mark_legacy_stream(gpu, false)->event());
  }

  void synchronize() override {
    if (const int fault = fatal_fault.load(); fault != 0 && !is_forked_child()) throw_driver_error(fault, "");
    for_each_open_device([](device& gpu) {
      UFUNC_CUDA(CtxSynchronize);
      raise_late_stop(gpu.boards->late_notice_if_any());
    });
  }

  memory_report memory(int ordinal) override {
    device& gpu = open_device(ordinal);
    const context_scope context(gpu);
    const memory_totals totals = measure_memory(gpu);
    return {totals.free_bytes, totals.total_bytes, totals.used_bytes, totals.pooled_bytes,
            gpu.staging->pinned_bytes()};
  }

  void release_memory() override {
    release_stranded_pools();
    for_each_open_device([](device& gpu) {
      UFUNC_CUDA(CtxSynchronize);
      gpu.staging->release();
      trim_pool(gpu);
    });
  }

  std::string diagnose() override { return diagnose_machine(); }

  void begin_range(const char* name) noexcept override { push_range(name); }
  void end_range() noexcept override { pop_range(); }
};

}  // namespace

backend& the_backend() {
  static constinit cuda_backend instance;
  return instance;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
