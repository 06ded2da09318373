// Host data beside a neighbour's streams and captures. The fake driver can show these mistakes too, so the
// cases run against it as well as on a GPU.
#include "driver_calls.hpp"

#include <support/sides.hpp>

#include <unistd.h>

#include <algorithm>
#include <future>

using namespace ufunc::test;
using std::vector;
using ufunc::add;
using ufunc::gpu;
using ufunc::on;
using ufunc::out;

namespace {

// Pinned memory that holds zeros until the stream gets to writing ones.
class late_ones {
 public:
  static constexpr std::int64_t count = 1000;

  explicit late_ones(CUstream stream) : stream_(stream) {
    CUDA(cuMemHostAlloc, reinterpret_cast<void**>(&items_), count * sizeof *items_, 0);
  }

  ufunc::view<std::int64_t> all() const { return {items_, {count}}; }

  // The first round loads the kernels, which waits for the device.
  template <class Read>
  std::int64_t read_by(const Read& read) const {
    std::fill_n(items_, count, 0);
    read();
    const auto write = [](void* items) {
      usleep(10'000), std::fill_n(static_cast<std::int64_t*>(items), count, 1);
    };
    std::fill_n(items_, count, 0);
    CUDA(cuLaunchHostFunc, stream_, write, items_);
    const std::int64_t found = read();
    CUDA(cuStreamSynchronize, stream_);
    return found;
  }

 private:
  CUstream stream_;
  std::int64_t* items_ = nullptr;
};

}  // namespace

// This comes first, so that it is ufunc's first use of the GPU.
TEST_CASE("a GPU that is full at first can be used once it has room") {
  if (dlopen("libcuda.so.1", RTLD_NOW) == nullptr || DRIVER(cuInit, 0) != CUDA_SUCCESS) SKIP("no GPU");
  join_context();
  vector<CUdeviceptr> taken;
  for (std::size_t bytes = std::size_t{32} << 30; bytes >= 256; bytes /= 2) {
    for (CUdeviceptr block = 0; taken.size() < 5000 && DRIVER(cuMemAlloc, &block, bytes) == CUDA_SUCCESS;)
      taken.push_back(block);
  }
  CHECK(ufunc::gpu_status().reason.c_str() == doctest::Contains("out of GPU memory"));
  for (const CUdeviceptr block : taken) CUDA(cuMemFree, block);
  CHECK(ufunc::to(ufunc::automatic, vector{1}).place() == gpu(0));
}

TEST_CASE("calls and copies in a stream see what its earlier work writes to pinned memory") {
  NEED_GPU();
  for (CUstream handle : {join_context(), CUstream{}, CU_STREAM_PER_THREAD}) {
    const auto stream = ufunc::stream(handle);
    const late_ones pinned(handle);
    const auto all = pinned.all();
    const vector<std::int64_t> tens{10, 20};
    for (const ufunc::place where : {ufunc::cpu, ufunc::place(gpu)}) {
      CAPTURE(to_string(where));
      for (const auto& part : {all, all.slice(0, 0, 1000, 2), all.slice(0, 0, 1), all.flip(0)}) {
        CHECK(pinned.read_by([&] { return add.reduce(part, on(where), stream); }) == std::ssize(part));
        CHECK(pinned.read_by([&] { return ufunc::to(where, part, stream).item(0); }) == 1);
        CHECK(pinned.read_by([&] { return part.to_vector(stream)[0]; }) == 1);
      }
      CHECK(pinned.read_by([&] { return add(all.select(0, 3), tens, on(where), stream).item(0); }) == 11);
      CHECK(pinned.read_by(
                [&] { return add.reduceat(tens, all.slice(0, 0, 1), on(where), stream).item(0); }) == 20);
      const auto by_reference = ufunc::vectorize([&item = all(5)] UFUNC(std::int64_t x) { return x + item; });
      CHECK(pinned.read_by([&] { return by_reference(tens, on(where), stream).item(0); }) == 11);
      CHECK(pinned.read_by([&] {
        vector<std::int64_t> bins(2);
        add.at(bins, all.slice(0, 0, 4, 2), 1, on(where), stream);
        return bins[1];
      }) == 2);
    }
  }
}

TEST_CASE("a call on the GPU follows the legacy stream's writes to pinned memory") {
  NEED_GPU();
  join_context();
  const late_ones pinned(nullptr);
  const auto part = pinned.all().slice(0, 0, 1000, 2);
  CHECK(pinned.read_by([&] { return add.reduce(part, on(gpu)); }) == 500);
  CHECK(pinned.read_by([&] { return ufunc::to(gpu, part).item(0); }) == 1);
}

TEST_CASE("a std::span may be over GPU memory") {
  NEED_GPU();
  auto ones = ufunc::full({1000}, std::int64_t{1}, gpu);
  const std::span items(ones.data(), 1000);
  add(items, items, out(items));
  CHECK(ufunc::last_run().place == gpu(0));
  CHECK(add.reduce(items) == 2000);
  CHECK(ufunc::view(items).item(5) == 2);
}

TEST_CASE("calls on host data leave another stream's capture alone, and so does a free") {
  NEED_GPU();
  const vector<std::int64_t> table{3, 4};
  const auto look_up = ufunc::vectorize([items = table.data()] UFUNC(std::int64_t i) { return items[i]; });
  const auto make_calls = [&] {
    // On the GPU the larger size takes the pipeline; emulated threads are slow.
    const bool is_fake = ufunc::gpu_status().device_name == "Fake";
    vector<std::int64_t> ones(is_fake ? 100 : 1 << 22, 1);
    vector<std::int64_t> bins(2);
    add.at(bins, ones, 1, on(gpu));
    return add.reduce(look_up(ones, on(gpu)), on(gpu)) == 4 * bins[1] && add.reduce(ones) == bins[1];
  };
  for (const unsigned flags : {CU_STREAM_NON_BLOCKING, CU_STREAM_DEFAULT}) {
    CUstream handle = join_context(flags);
    ufunc::release_gpu_memory();
    auto doomed = ufunc::zeros<int>({10}, gpu);
    CUDA(cuStreamBeginCapture, handle, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CHECK(make_calls());
    CHECK(std::async(std::launch::async, make_calls).get());
    if (flags == CU_STREAM_DEFAULT)
      CHECK_FAILS(ufunc::error, "would void the CUDA graph", doomed.to_vector());
    doomed = {};
    CUgraph graph = nullptr;
    CHECK(DRIVER(cuStreamEndCapture, handle, &graph) == CUDA_SUCCESS);
  }
}

TEST_CASE("a thread with no context may give a stream to a call on the CPU") {
  NEED_GPU();
  for (CUstream handle : {join_context(), CUstream{}}) {
    const auto call = [&] { return add.reduce(vector{1, 2}, on(ufunc::cpu), ufunc::stream(handle)); };
    CHECK(std::async(std::launch::async, call).get() == 3);
  }
}
