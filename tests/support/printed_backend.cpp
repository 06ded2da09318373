// See printed_backend.hpp.
#include "printed_backend.hpp"

#include "host_module.hpp"

#include <runtime/reads/call_packet.hpp>
#include <runtime/reads/host_memory.hpp>
#include <runtime/reads/rounds.hpp>
#include <runtime/reads/stops.hpp>
#include <runtime/system/roomy_stack.hpp>

#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace ufunc::test {
namespace {

using namespace detail;

// The allocations, by their starts, and the span operands that staging would have copied.
struct gpu_memory_map {
  std::map<std::uintptr_t, std::size_t> allocations;
  cuda::address_ranges staged;

  cuda::address_range allocation_at(const void* pointer) const {
    const auto after = allocations.upper_bound(cuda::address_of(pointer));
    if (after == allocations.begin()) return {};
    const cuda::address_range found{std::prev(after)->first,
                                    std::prev(after)->first + std::prev(after)->second};
    return found.holds(cuda::address_of(pointer)) ? found : cuda::address_range{};
  }
};

gpu_memory_map& memory_map() {
  static auto* const map = new gpu_memory_map;
  return *map;
}

bool is_gpu_memory(const void* pointer, std::size_t bytes) {
  const std::uintptr_t address = cuda::address_of(pointer);
  return address + bytes <=
             std::max(memory_map().allocation_at(pointer).end, memory_map().staged.around(address).end) &&
         address + bytes > address;
}

// Pages that cannot be read keep it apart from the host's memory, as a GPU's is.
class emulated_storage final : public storage {
 public:
  explicit emulated_storage(std::size_t bytes)
      : mapped_bytes_(cuda::pages_around({0, bytes + 8}).end + 2 * cuda::page_bytes) {
    if (bytes > emulator.largest_allocation) throw out_of_device_memory("the emulated GPU is full", bytes, 0);
    data =
        static_cast<std::byte*>(mmap(nullptr, mapped_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) +
        cuda::page_bytes;
    mprotect(data, mapped_bytes_ - 2 * cuda::page_bytes, PROT_READ | PROT_WRITE);
    std::memset(data, 0xa5, bytes);
    memory_map().allocations[cuda::address_of(data)] = bytes;
  }
  ~emulated_storage() override {
    memory_map().allocations.erase(cuda::address_of(data));
    munmap(data - cuda::page_bytes, mapped_bytes_);
  }

 private:
  std::size_t mapped_bytes_;
};

class host_queue final : public cuda::launch_queue {
 public:
  cuda::device_limits limits() const override { return {.multiprocessors = 2}; }
  const cuda::policy& tuning() const override { return emulator.tuning; }

  void launch(const gpu_code& code, cuda::kernel_kind kind, const cuda::launch_shape& shape,
              void** parameters) override {
    static std::mutex lock;
    static std::map<const gpu_module*, void*> modules;
    const std::scoped_lock held(lock);
    void*& module = modules[code.module];
    if (module == nullptr) module = load_host_module(code.module->source);
    const host_kernel kernel = find_host_kernel(
        emulator.edit_source != nullptr ? load_host_module(emulator.edit_source(code.module->source))
                                        : module,
        std::string(code.kernel_prefix) + cuda::kernel_suffix(kind));
    emulator.kernels.insert(kind);
    if (shape.blocks == 0 || shape.shared_bytes > 48 << 10 ||
        !kernel(parameters, shape.blocks, shape.threads, shape.shared_bytes, is_gpu_memory)) {
      throw std::logic_error("a launch that a GPU would refuse, or that would fault on one");
    }
  }

  std::byte* scratch(std::size_t bytes) override {
    scratch_ = std::make_unique<host_storage>(bytes);
    return static_cast<std::byte*>(std::memset(scratch_->data, 0xa5, bytes));
  }
  void zero(std::byte* data, std::size_t bytes) override { std::memset(data, 0, bytes); }

 private:
  std::unique_ptr<host_storage> scratch_;
};

std::uint64_t late_stop = 0;

class host_port final : public cuda::device_port {
 public:
  const void* identity() const override { return &emulator; }
  int ordinal() const override { return 0; }
  bool is_capturing() const override { return false; }
  void require_no_capture(const char* /*cause*/) const override {}
  cuda::pointer_facts classify(const void* pointer) const override {
    const cuda::address_range found = memory_map().allocation_at(pointer);
    return {.ordinal = found.bytes() != 0 ? 0 : on_host,
            .allocation = found.begin,
            .allocation_bytes = found.bytes()};
  }

  std::shared_ptr<storage> allocate(std::size_t bytes, lifetime /*how_long*/) override {
    return std::make_shared<emulated_storage>(bytes);
  }
  void will_read(storage* /*owner*/, const void* /*address*/) override {}
  void will_write(storage* /*owner*/, const void* /*address*/) override {}
  void will_read_any_array() override {}
  void upload(const void* from, std::byte* to, std::size_t bytes) override {
    emulator.uploaded_bytes += bytes;
    std::memcpy(to, from, bytes);
  }
  // The pieces are of an odd size, so that they end inside ranges and margins.
  void upload(const std::function<void(std::size_t, std::byte*, std::size_t)>& fill, std::byte* to,
              std::size_t bytes) override {
    constexpr std::size_t piece = 50'021;
    emulator.uploaded_bytes += bytes;
    for (std::size_t at = 0; at < bytes; at += piece) fill(at, to + at, std::min(piece, bytes - at));
  }
  void download(const std::byte* from, void* to, std::size_t bytes) override {
    std::copy_n(from, bytes, static_cast<std::byte*>(to));
  }
  void zero(std::byte* data, std::size_t bytes) override { std::memset(data, 0, bytes); }
  void wait() override { ++emulator.waits; }

  board_memory take_board(std::size_t bytes) override {
    board_ = std::make_unique<emulated_storage>(bytes);
    zero(board_->data, bytes);
    return {board_->data, &notice_};
  }
  void set_board_clean(bool /*is_clean*/) override {}
  std::uint64_t* late_notice() override { return &late_stop; }

  void launch(const job& job, const cuda::launch_inputs& inputs) override {
    ++emulator.rounds;
    memory_map().staged = {};
    for (int k = 0; k < job.loops->operand_count; ++k) {
      const slot& form = slot_of_operand(*job.code->description, k);
      if (form.kind == slot_kind::span && (job.code->gpu->unstaged_operands >> k & 1) == 0)
        memory_map().staged.add(
            range_of_spans(*job.loops, job.loops->operands[static_cast<std::size_t>(k)], form));
    }
    host_queue queue;
    cuda::launch_job(queue, job, inputs);
  }

 private:
  static cuda::address_range range_of_spans(const plan& loops, const operand& array, const slot& form) {
    cuda::address_range range{cuda::address_of(array.data),
                              cuda::address_of(array.data + array.span_length * form.item_bytes)};
    for (std::size_t axis = 0; axis < static_cast<std::size_t>(loops.rank); ++axis) {
      const std::int64_t reach = array.stride_bytes[axis] * (loops.shape[axis] - 1);
      (reach < 0 ? range.begin : range.end) += static_cast<std::uintptr_t>(reach);
    }
    return range;
  }

  std::unique_ptr<emulated_storage> board_;
  std::uint64_t notice_ = 0;
};

class host_backend final : public backend {
 public:
  gpu_report status(place /*which*/) noexcept override {
    return {true, "printed code on the host", 1, "host", 0};
  }
  int open(place /*which*/) noexcept override { return 0; }
  int claim_device(int /*ordinal*/, bool /*overrides*/) noexcept override { return 0; }
  int current_device() noexcept override { return 0; }
  cost_policy costs() noexcept override { return {}; }
  bool is_open() noexcept override { return true; }
  const char* load(const gpu_code& /*code*/, int /*device*/) override { return nullptr; }

  int locate(const void* pointer) noexcept override { return host_port().classify(pointer).ordinal; }
  bool is_managed(const void* /*pointer*/) noexcept override { return false; }
  bool peek(const void* from, void* to, std::size_t bytes) noexcept override {
    return cuda::read_host_memory(cuda::address_of(from), to, bytes);
  }
  double bytes_to_copy(const record& code, const capture_list& captures, double seconds_saved) override {
    return cuda::capture_bytes_to_copy(*code.gpu, captures, seconds_saved);
  }

  std::shared_ptr<storage> allocate(int /*device*/, std::size_t bytes, stream_handle /*stream*/) override {
    return std::make_shared<emulated_storage>(bytes);
  }

  void copy(const plan& loops, std::size_t item_bytes, stream_handle /*stream*/) override {
    if (loops.operands[1].device == on_host) synchronize();
    if (loops.operands[0].device != loops.operands[1].device) return copy_on_host(loops, item_bytes);
    host_queue queue;
    cuda::on_roomy_stack([&] { cuda::launch_copy(queue, loops, item_bytes); });
  }

  void copy_listed(const listed_copy& listed, stream_handle /*stream*/) override {
    host_queue queue;
    cuda::on_roomy_stack([&] { cuda::launch_listed_copy(queue, listed); });
  }

  outcome run(const job& job) override {
    synchronize();
    host_port port;
    return cuda::on_roomy_stack([&] { return cuda::run_rounds(port, job); });
  }

  bool is_shared_with_gpu(const void* /*pointer*/) noexcept override { return false; }
  stream_handle stream_for_host_data(int /*device*/) noexcept override { return nullptr; }
  void check_for_fault(int /*device*/) override {}
  void wait_for(stream_handle /*stream*/) override {}
  void synchronize() override { cuda::raise_late_stop(&late_stop); }
  memory_report memory(int /*device*/) override { return {}; }
  void release_memory() override {}
  std::string diagnose() override { return {}; }
};

}  // namespace

backend* printed_backend() {
  static host_backend instance;
  return can_build_host_modules() ? &instance : nullptr;
}

}  // namespace ufunc::test
