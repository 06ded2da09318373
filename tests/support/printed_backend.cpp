// See printed_backend.hpp.
#include "printed_backend.hpp"

#include "host_module.hpp"

#include <runtime/launch/launch.hpp>
#include <runtime/state_image.hpp>
#include <ufunc/detail/arrays/copy_layout.hpp>

#include <map>
#include <mutex>

namespace ufunc::test {
namespace {

using namespace detail;

class host_queue final : public cuda::launch_queue {
 public:
  cuda::device_limits limits() const override { return {.multiprocessors = 2}; }

  void launch(const gpu_code& code, cuda::kernel_kind kind, const cuda::launch_shape& shape,
              void** parameters) override {
    static std::mutex lock;
    static std::map<const gpu_module*, void*> modules;
    const std::scoped_lock held(lock);
    void*& module = modules[code.module];
    if (module == nullptr) module = load_host_module(code.module->source);
    const host_kernel kernel =
        find_host_kernel(module, std::string(code.kernel_prefix) + cuda::kernel_suffix(kind));
    if (shape.blocks == 0 || shape.shared_bytes > 48 << 10 ||
        !kernel(parameters, shape.blocks, shape.shared_bytes)) {
      throw std::logic_error("a launch that a GPU would refuse");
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

class host_backend final : public backend {
 public:
  gpu_report status(place /*which*/) noexcept override {
    return {true, "printed code on the host", 1, "host", 0};
  }
  int open(place /*which*/) noexcept override { return 0; }
  void prefer_device(int /*ordinal*/) noexcept override {}
  bool is_open() noexcept override { return true; }
  const char* load(const gpu_code& /*code*/, int /*device*/) override { return nullptr; }

  int locate(const void* pointer) noexcept override {
    const auto after = blocks_.upper_bound(static_cast<const std::byte*>(pointer));
    if (after == blocks_.begin()) return on_host;
    const auto& [start, block] = *std::prev(after);
    return !block.owner.expired() && pointer < start + block.bytes ? 0 : on_host;
  }

  std::shared_ptr<storage> allocate(int /*device*/, std::size_t bytes, stream_handle /*stream*/) override {
    auto block = std::make_shared<host_storage>(bytes + 8);
    std::memset(block->data, 0xa5, bytes);
    std::erase_if(blocks_, [](const auto& entry) { return entry.second.owner.expired(); });
    blocks_[block->data] = {block, bytes};
    return block;
  }

  void copy(const plan& loops, std::size_t item_bytes, stream_handle /*stream*/) override {
    if (loops.operands[0].device != loops.operands[1].device) return copy_on_host(loops, item_bytes);
    host_queue queue;
    cuda::launch_copy(queue, loops, item_bytes);
  }

  failure run(const job& work) override {
    const gpu_code& code = *work.code->gpu;
    const host_storage image(code.image_bytes);
    // Tables are copied, so that a pointer which the image should have had rewritten leads somewhere else.
    std::vector<std::unique_ptr<host_storage>> tables;
    cuda::build_state_image(
        *work.code, work.state, image.data, image.data, [&](const capture& /*step*/, table items) {
          return static_cast<std::byte*>(
              std::memcpy(tables.emplace_back(std::make_unique<host_storage>(items.bytes))->data, items.data,
                          items.bytes));
        });
    std::uint64_t word = cuda::no_failure;
    const cuda::launch_inputs inputs{
        .state = code.image_in_memory ? static_cast<const void*>(&image.data) : image.data,
        .failure_word = &word};
    host_queue queue;
    job check = work;
    check.only_check = true;
    if (work.segments.device != on_host) cuda::launch_job(queue, check, inputs);
    if (word == cuda::no_failure) cuda::launch_job(queue, work, inputs);
    return cuda::decode_failure(code, word);
  }

  void wait_for(stream_handle /*stream*/) override {}
  void synchronize() override {}
  memory_report memory(int /*device*/) override { return {}; }
  void release_memory() override {}
  std::string diagnose() override { return {}; }

 private:
  struct allocation {
    std::weak_ptr<storage> owner;
    std::size_t bytes;
  };
  std::map<const std::byte*, allocation> blocks_;
};

}  // namespace

backend* printed_backend() {
  static host_backend instance;
  return can_build_host_modules() ? &instance : nullptr;
}

}  // namespace ufunc::test
