// See run_job.hpp.
#include "run_job.hpp"

#include "../memory/kept_boards.hpp"
#include "../memory/stream_order.hpp"
#include "../reads/rounds.hpp"
#include "../reads/stops.hpp"
#include "../staging/stage_job.hpp"
#include "../staging/stream_queue.hpp"
#include "../staging/transfer.hpp"

#include <ufunc/detail/process/summary.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

struct temporary_storage final : storage {
  explicit temporary_storage(device_buffer given) : buffer(std::move(given)) { data = buffer.data(); }
  device_buffer buffer;
};

// The device's context must be current while it lives.
class stream_port final : public device_port {
 public:
  stream_port(device& gpu, CUstream stream) : gpu_(gpu), stream_(stream), use_(gpu, stream) {}
  stream_port(const stream_port&) = delete;
  stream_port& operator=(const stream_port&) = delete;
  ~stream_port() {
    if (board_.notice != nullptr) gpu_.boards->give_back(board_, is_board_clean_);
  }

  const void* identity() const override { return &gpu_; }
  int ordinal() const override { return gpu_.ordinal; }
  bool is_capturing() const override { return use_.capturing(); }
  void require_no_capture(const char* cause) const override {
    if (is_capturing()) refuse_capture(cause);
  }
  pointer_facts classify(const void* pointer) const override { return classify_pointer(pointer); }

  std::shared_ptr<storage> allocate(std::size_t bytes, lifetime how_long) override {
    if (how_long == lifetime::this_call)
      return std::make_shared<temporary_storage>(device_buffer(gpu_, bytes, stream_));
    auto allocation = std::make_shared<device_storage>(gpu_, bytes, stream_);
    use_.adopt(*allocation);
    return allocation;
  }
  void will_use(const operand& array, bool is_written) { use_.add(array, is_written); }
  void will_read(storage* owner, const void* address) override { use_.add(owner, address, false); }
  void will_write(storage* owner, const void* address) override { use_.add(owner, address, true); }
  void will_read_any_array() override { use_.follow_all_streams(); }

  void upload(const void* from, std::byte* to, std::size_t bytes) override {
    cuda::upload(gpu_, from, to, bytes, stream_);
  }
  void upload(const piece_filler& fill, std::byte* to, std::size_t bytes) override {
    upload_pieces(gpu_, fill, to, bytes, stream_);
  }
  void download(const std::byte* from, void* to, std::size_t bytes) override {
    if (bytes == 0) return;
    UFUNC_CUDA(MemcpyDtoHAsync, to, device_address(from), bytes, stream_);
    bus_meter().from_gpu(bytes);
    wait();
  }
  void zero(std::byte* data, std::size_t bytes) override { stream_queue(gpu_, stream_).zero(data, bytes); }
  void wait() override {
    if (const mark_pointer mark = std::exchange(last_stop_, nullptr)) {
      UFUNC_CUDA(EventSynchronize, mark->event());
    } else {
      UFUNC_CUDA(StreamSynchronize, stream_);
    }
  }

  board_memory take_board(std::size_t bytes) override {
    board_ = gpu_.boards->take(gpu_, bytes, stream_);
    return {board_.data, board_.notice};
  }
  void set_board_clean(bool is_clean) override { is_board_clean_ = is_clean; }
  std::uint64_t* late_notice() override { return gpu_.boards->late_notice(); }

  void launch(const job& job, const launch_inputs& inputs) override {
    bool is_staged = job.segments.offsets != nullptr && job.segments.device == on_host;
    for (std::size_t k = 0; k < static_cast<std::size_t>(job.loops->operand_count); ++k)
      is_staged |= needs_staging(job, k);
    const bool only_checks_offsets = job.only_check && job.segments.device != on_host;
    if (is_staged && !only_checks_offsets) return stage_job(gpu_, job, inputs);
    stream_queue queue(gpu_, stream_);
    launch_job(queue, job, inputs);
    last_stop_ = queue.last_stop();
  }

 private:
  device& gpu_;
  CUstream stream_;
  stream_use use_;
  mark_pointer last_stop_;
  kept_board board_;
  bool is_board_clean_ = false;
};

}  // namespace

outcome run_job(device& gpu, const job& job) {
  raise_late_stop(gpu.boards->late_notice_if_any());
  const context_scope context(gpu);
  stream_port port(gpu, as_stream(job.stream));
  for (int k = 0; k < job.loops->operand_count; ++k) {
    port.will_use(job.loops->operands[static_cast<std::size_t>(k)],
                  slot_of_operand(*job.code->description, k).is_written());
  }
  port.will_read(job.segments.owner, job.segments.device != on_host ? job.segments.offsets : nullptr);
  port.will_read(job.marks, nullptr);
  return run_rounds(port, job);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
