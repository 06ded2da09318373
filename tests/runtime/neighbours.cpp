// Life on a real GPU, beside another user of the driver: streams, graphs, foreign and scarce memory, faults.
#include "driver_calls.hpp"

#include <support/sides.hpp>

#if __has_include(<dlpack/dlpack.h>)
#include <ufunc/dlpack.hpp>
#endif

#include <unistd.h>

#include <future>

using namespace ufunc::test;
using std::vector;
using ufunc::gpu;
using ufunc::on;
using ufunc::out;

namespace {

constexpr std::int64_t mebibyte = 1 << 20;

// Stands for a slow kernel of the neighbour's.
void hold_up(CUstream stream) {
  CUDA(cuLaunchHostFunc, stream, [](void*) { usleep(200'000); }, nullptr);
}

// Takes about 20 ms to give `value`.
const auto slowly = ufunc::vectorize([] UFUNC(int value) {
  auto noise = static_cast<std::uint32_t>(value);
  for (int step = 0; step < 3'000'000; ++step) noise = (noise ^ noise >> 7) * 2654435761U + 1;
  return noise == 12345 ? -1 : value;
});

class memory_hog {
 public:
  explicit memory_hog(std::int64_t bytes_to_leave) {
    ufunc::release_gpu_memory();
    // Failing makes the driver give up what it holds in reserve.
    for (CUdeviceptr& address : addresses_) {
      REQUIRE_THROWS_AS(ufunc::empty<char>({ufunc::gpu_memory().free_bytes + (1U << 30)}, gpu),
                        ufunc::out_of_device_memory);
      const auto spare = static_cast<std::int64_t>(ufunc::gpu_memory().free_bytes) - bytes_to_leave;
      if (spare > 0) CUDA(cuMemAlloc, &address, static_cast<std::size_t>(spare));
    }
  }
  memory_hog(const memory_hog&) = delete;
  memory_hog& operator=(const memory_hog&) = delete;
  ~memory_hog() {
    for (const CUdeviceptr address : addresses_) DRIVER(cuMemFree, address);
  }

 private:
  std::array<CUdeviceptr, 3> addresses_{};
};

}  // namespace

TEST_CASE("nothing is taken beyond the arrays, and the pool gives back what they had") {
  NEED_GPU();
  ufunc::release_gpu_memory();
  const ufunc::memory_report before = ufunc::gpu_memory();
  CHECK(before.used_bytes + before.pooled_bytes + before.pinned_bytes == 0);
  {
    auto a = ufunc::zeros<int>({256 * mebibyte}, gpu);
    ufunc::add(a, 1, out(a));
    CHECK(ufunc::gpu_memory().used_bytes == 1024 * mebibyte);
    CHECK(ufunc::gpu_memory().pooled_bytes == 0);
    CHECK(before.free_bytes - ufunc::gpu_memory().free_bytes <= 1028 * mebibyte);
  }
  ufunc::synchronize();
  CHECK(ufunc::gpu_memory().pooled_bytes == 1024 * mebibyte);
  ufunc::release_gpu_memory();
  CHECK(ufunc::gpu_memory().pooled_bytes == 0);
}

TEST_CASE("threads share the spare buffers, which count as pooled and are given back") {
  NEED_GPU();
  vector<std::future<int>> mistakes;
  for (int value = 0; value < 8; ++value) {
    mistakes.push_back(std::async(std::launch::async, [value] {
      const auto a = ufunc::full({mebibyte}, value, gpu);
      int wrong = 0;
      for (int turn = 0; turn < 200; ++turn) wrong += ufunc::add.reduce(a) == value * mebibyte ? 0 : 1;
      return wrong;
    }));
  }
  for (std::future<int>& next : mistakes) CHECK(next.get() == 0);
  ufunc::synchronize();
  CHECK(ufunc::gpu_memory().used_bytes == 0);
  ufunc::release_gpu_memory();
  CHECK(ufunc::gpu_memory().pooled_bytes == 0);
}

TEST_CASE("an array's reads, writes and free follow its last use in any stream") {
  NEED_GPU();
  const auto first = ufunc::stream(join_context());
  const auto second = ufunc::stream(join_context());
  auto a = ufunc::zeros<int>({1000}, gpu, first);
  slowly(5, out(a), first);
  CHECK(DRIVER(cuStreamQuery, static_cast<CUstream>(first.handle())) == CUDA_ERROR_NOT_READY);
  CHECK(a.to_vector() == vector(1000, 5));

  const auto b = slowly(slowly.lazy(a), second);
  ufunc::add(1, 1, out(a), first);
  a = {};
  const auto reused = ufunc::full({1000}, 9, gpu);
  CHECK(ufunc::add(b, reused, first).to_vector(second) == vector(1000, 14));
}

TEST_CASE("a span or a pointer into an array is ordered like the array itself") {
  NEED_GPU();
  CUstream handle = join_context();
  const auto stream = ufunc::stream(handle);
  const auto rows = ufunc::zeros<int>({1000}, gpu);
  const auto check_with = [&](const auto& read) {
    // The first round loads the kernels, which waits for the device.
    for (const bool is_held_up : {false, true}) {
      auto table = slowly(ufunc::full({1000}, 1, gpu), ufunc::stream(join_context()));
      if (is_held_up) hold_up(handle);
      const auto result = read(table.data() + 1);
      table = {};
      const auto reused = ufunc::zeros<int>({1000}, gpu);
      CHECK(result.item(0) == 1);
    }
  };
  const auto look_up = [&](auto items) {
    return ufunc::vectorize([items] UFUNC(std::size_t row) { return items[row]; })(rows, stream);
  };
  check_with([&](const int* items) { return look_up(ufunc::device_span(items, 999)); });
  check_with([&](const int* items) { return look_up(std::span(items, 999)); });
  check_with([&](const int* items) { return look_up(items); });
  check_with([&](const int* items) { return ufunc::add(ufunc::device_span(items, 999), 0, stream); });
  check_with([&](const int* items) { return ufunc::to(gpu, ufunc::view(items, {999}), stream); });
}

TEST_CASE("the free of an array follows the neighbour's work on it in a blocking stream") {
  NEED_GPU();
  CUstream blocking = join_context(CU_STREAM_DEFAULT);
  const auto own = ufunc::stream(join_context());
  auto a = ufunc::zeros<int>({1000}, gpu, own);
  ufunc::synchronize();
  hold_up(blocking);
  CUDA(cuMemsetD32Async, reinterpret_cast<CUdeviceptr>(a.data()), 7, 1000, blocking);
  a = {};
  const auto next = ufunc::zeros<int>({1000}, gpu, own);
  ufunc::synchronize();
  CHECK(next.to_vector() == vector(1000, 0));
}

TEST_CASE("a loop that replaces its array uses the same memory again, in streams of any kind") {
  NEED_GPU();
  const std::array<CUstream, 4> streams{join_context(), join_context(), join_context(CU_STREAM_DEFAULT),
                                        CU_STREAM_PER_THREAD};
  for (const std::size_t taken_in_turn : {1U, 2U, 4U}) {
    for (const bool is_exposed : {false, true}) {
      ufunc::release_gpu_memory();
      auto a = ufunc::add(ufunc::zeros<int>({64 * mebibyte}, gpu), 0);
      hold_up(streams[0]);
      for (std::size_t turn = 0; turn < 100; ++turn) {
        a = ufunc::add(a, 1, ufunc::stream(streams[turn % taken_in_turn]));
        if (is_exposed) REQUIRE(a.data() != nullptr);
      }
      CHECK(a.item(-1) == 100);
      CHECK(ufunc::gpu_memory().used_bytes == 256 * mebibyte);
      CHECK(ufunc::gpu_memory().pooled_bytes <= 2048 * mebibyte);
    }
  }
}

TEST_CASE("a free holds up no other stream") {
  NEED_GPU();
  CUstream slow = join_context();
  const std::array<CUstream, 3> others{join_context(CU_STREAM_DEFAULT), join_context(), nullptr};
  ufunc::add(ufunc::zeros<int>({1000}, gpu), 1).item(0);
  hold_up(slow);
  ufunc::add(ufunc::zeros<int>({1000}, gpu, ufunc::stream(slow)), 1, ufunc::stream(slow));
  for (CUstream other : others)
    CHECK(ufunc::zeros<int>({1000}, gpu, ufunc::stream(other)).to_vector(ufunc::stream(other))[0] == 0);
  CHECK(DRIVER(cuStreamQuery, slow) == CUDA_ERROR_NOT_READY);
}

TEST_CASE("the deleter of a DLPack tensor waits for its consumer") {
  NEED_GPU();
#if __has_include(<dlpack/dlpack.h>)
  CUstream consumer = join_context();
  DLManagedTensor* const tensor = ufunc::to_dlpack(ufunc::zeros<int>({1000}, gpu));
  hold_up(consumer);
  tensor->deleter(tensor);
  CHECK(DRIVER(cuStreamQuery, consumer) == CUDA_SUCCESS);
#else
  SKIP("DLPack is not installed");
#endif
}

TEST_CASE("a call with out can be captured in a graph, and others are refused") {
  NEED_GPU();
  CUstream handle = join_context();
  const auto stream = ufunc::stream(handle);
  auto x = ufunc::full({100'000}, 1, gpu);
  auto y = ufunc::zeros_like(x);
  auto total = ufunc::zeros<std::int64_t>({}, gpu);
  vector<int> on_host(4);
  CUDA(cuStreamBeginCapture, handle, CU_STREAM_CAPTURE_MODE_GLOBAL);
  ufunc::multiply(x, 3, out(y), stream);
  ufunc::add.reduce(y, out(total), stream);
  CHECK_FAILS(ufunc::error, "cannot be captured", ufunc::add(x, 1, stream));
  CHECK_FAILS(ufunc::error, "cannot be captured", ufunc::add(on_host, 1, out(on_host), stream));
  CUgraph graph = nullptr;
  CUgraphExec runnable = nullptr;
  CUDA(cuStreamEndCapture, handle, &graph);
  CUDA(cuGraphInstantiate, &runnable, graph, 0);
  ufunc::add(x, 1, out(x), stream);
  CUDA(cuGraphLaunch, runnable, handle);
  CUDA(cuStreamSynchronize, handle);
  CHECK(total.item() == 600'000);
}

TEST_CASE("a graph can hold references, resident tables and frozen ones") {
  NEED_GPU();
  CUstream handle = join_context();
  const auto stream = ufunc::stream(handle);
  const std::array<int, 3> small{1, 2, 3};
  const vector<int> on_host{10, 20, 30};
  const auto resident = ufunc::to(gpu, vector{100, 200, 300});
  const auto mixed = ufunc::vectorize([&, span = std::span(resident.data(), 3)] UFUNC(std::size_t i) {
    static const int thousand = std::stoi("1000");
    return small[i] + resident[i] + thousand * span.data()[i];
  });
  const auto frozen = ufunc::vectorize([&] UFUNC(std::size_t i) { return on_host[i]; }, ufunc::frozen);
  const auto raw = ufunc::vectorize([items = on_host.data()] UFUNC(std::size_t i) { return items[i]; });
  const auto indices = ufunc::to(gpu, vector<std::size_t>{2, 0});
  auto results = ufunc::zeros<int>({2}, gpu);
  frozen(indices, out(results));
  CUDA(cuStreamBeginCapture, handle, CU_STREAM_CAPTURE_MODE_GLOBAL);
  ufunc::add(mixed.lazy(indices), frozen.lazy(indices), out(results), stream);
  CHECK_FAILS(ufunc::error, "cannot be captured", raw(indices, out(results), stream));
  CUgraph graph = nullptr;
  CUgraphExec runnable = nullptr;
  CUDA(cuStreamEndCapture, handle, &graph);
  CUDA(cuGraphInstantiate, &runnable, graph, 0);
  CUDA(cuGraphLaunch, runnable, handle);
  CUDA(cuStreamSynchronize, handle);
  CHECK(results.to_vector() == vector{300'333, 100'111});
}

TEST_CASE("a call that reads tables does not wait, and follows the writes to the arrays that it captures") {
  NEED_GPU();
  CUstream first = join_context();
  CUstream second = join_context();
  vector<ufunc::array<int>> tables(1, ufunc::zeros<int>({2}, gpu));
  const vector<int> on_host{1, 2};
  const auto near = ufunc::vectorize(
      [&table = tables[0], &on_host] UFUNC(std::size_t i) { return table[i] + on_host[i]; }, ufunc::frozen);
  const auto far = ufunc::vectorize([&tables] UFUNC(std::size_t i) { return tables[i / 2][i]; });
  const auto indices = ufunc::to(gpu, vector<std::size_t>{1, 0});
  auto results = ufunc::zeros<int>({2}, gpu);
  near(indices, out(results), ufunc::stream(second));
  slowly(ufunc::to(gpu, vector{50, 60}), out(tables[0]), ufunc::stream(first));
  near(indices, out(results), ufunc::stream(second));
  CHECK(DRIVER(cuStreamQuery, second) == CUDA_ERROR_NOT_READY);
  CHECK(results.to_vector() == vector{62, 51});
  slowly(ufunc::to(gpu, vector{70, 80}), out(tables[0]), ufunc::stream(first));
  CHECK(far(indices, ufunc::stream(second)).to_vector() == vector{80, 70});
}

TEST_CASE("raw pointers may lead to foreign, managed and pinned memory, and from one to another") {
  NEED_GPU();
  CUstream stream = join_context();
  struct link {
    const int* values;
  };
  CUdeviceptr foreign = 0;
  CUdeviceptr managed = 0;
  void* pinned = nullptr;
  CUDA(cuMemAlloc, &foreign, 4096);
  CUDA(cuMemsetD32, foreign, 7, 1024);
  CUDA(cuMemAllocManaged, &managed, 4096, CU_MEM_ATTACH_GLOBAL);
  CUDA(cuMemHostAlloc, &pinned, 4096, 0);
  const vector<int> on_host{1, 2, 3};
  link* const links = as_pointer<link>(managed);
  links[0] = {on_host.data()};
  links[1] = {static_cast<int*>(pinned)};
  links[2] = {as_pointer<int>(foreign)};
  std::fill_n(static_cast<int*>(pinned), 4, 0);
  const auto follow = ufunc::vectorize([links] UFUNC(int i) { return links[i].values[2]; });
  CHECK(follow(vector{0, 1}, on(ufunc::cpu)).to_vector() == vector{3, 0});
  const auto late = slowly(ufunc::full({4}, 40, gpu), ufunc::stream(stream));
  CUDA(cuMemcpyDtoHAsync, pinned, reinterpret_cast<CUdeviceptr>(late.data()), 16, stream);
  CHECK(follow(vector{0, 1, 2}, ufunc::stream(stream)).to_vector() == vector{3, 40, 7});
  CHECK(ufunc::last_run().place == gpu);
  CHECK(ufunc::vectorize([&item = *as_pointer<int>(foreign)] UFUNC(int i) { return item + i; })(1).item() ==
        8);
  CUDA(cuMemFree, foreign);
  CHECK_FAILS(ufunc::kernel_error, "no memory that it may read", follow(vector{2}));
  CUDA(cuMemFree, managed);
  CUDA(cuMemFreeHost, pinned);
}

TEST_CASE("objects that are larger than the free memory are left to the CPU") {
  NEED_GPU();
  const vector<int> large(100 * mebibyte, 3);
  const auto spread =
      ufunc::vectorize([items = large.data()] UFUNC(std::int64_t i) { return items[i * 1024]; });
  const auto indices = ufunc::arange<std::int64_t>(100 * 1024, gpu);
  CHECK(spread(vector{0}, on(gpu)).item() == 3);
  const memory_hog hog(128 * mebibyte);
  CHECK(spread(indices).to_vector() == vector(100 * 1024, 3));
  CHECK(ufunc::last_run().finished_on_cpu > 0);
}

TEST_CASE("foreign, managed and pinned memory is used where it lies") {
  NEED_GPU();
  join_context();
  ufunc::release_gpu_memory();
  constexpr std::size_t count = 1 << 20;
  CUdeviceptr foreign = 0;
  CUdeviceptr managed = 0;
  void* pinned = nullptr;
  CUDA(cuMemAlloc, &foreign, 4 * count);
  CUDA(cuMemsetD32, foreign, 7, count);
  CUDA(cuMemAllocManaged, &managed, 4 * count, CU_MEM_ATTACH_GLOBAL);
  CUDA(cuMemHostAlloc, &pinned, 4 * count, 0);
  std::fill_n(as_pointer<int>(managed), count, 30);
  const std::span result(static_cast<int*>(pinned), count);
  ufunc::add(ufunc::device_span(as_pointer<int>(foreign), count),
             ufunc::view(as_pointer<int>(managed), {count}), out(result));
  CHECK(ufunc::last_run().place == gpu(0));
  CHECK(vector(result.begin(), result.end()) == vector(count, 37));
  CHECK(ufunc::gpu_memory().pinned_bytes == 0);
  CHECK_FAILS(ufunc::gpu_unavailable, "there is no gpu(40)", ufunc::add(1, 1, on(gpu(40))));
}

TEST_CASE("host data of any size goes through a GPU that is nearly full") {
  NEED_GPU();
  join_context();
  for (const auto& [left, count] :
       {std::pair{64 * mebibyte, 64 * mebibyte}, {256 * mebibyte, 1024 * mebibyte}}) {
    auto data = ufunc::full({count}, 1.0F);
    const auto use_every_kernel = [&](const auto& part) {
      ufunc::add(part, 1.0F, out(part), on(gpu));
      CHECK(ufunc::add.reduce(part, on(gpu)) == 2.0F * static_cast<float>(part.size()));
      const std::int64_t size = part.shape()[0];
      CHECK(
          ufunc::add.reduce_segments(ufunc::cast<std::int64_t>.lazy(part), {0, 0, 4, size / 4, size}, on(gpu))
              .to_vector() == vector<std::int64_t>{0, 8, size / 2 - 8, size / 2 * 3});
      ufunc::add.accumulate(part, out(part), on(gpu));
      CHECK(part(-1) == 2.0F * static_cast<float>(size));
      ufunc::add(0.0F, 1.0F, out(part), on(ufunc::cpu));
    };
    use_every_kernel(data.slice(0, 0, 64));  // their code takes memory too
    ufunc::to(gpu, vector{1}).item();
    const memory_hog hog(left);
    use_every_kernel(ufunc::view(data));
    CHECK(ufunc::gpu_memory().pinned_bytes <= 128 * mebibyte);
    try {
      ufunc::to(gpu, data);
      FAIL("nothing was thrown");
    } catch (const ufunc::out_of_device_memory& full) {
      CHECK(full.bytes_requested() == 4 * count);
      CHECK(full.bytes_free() <= left);
    }
    CHECK(ufunc::add(ufunc::to(gpu, vector{1}), 1).item() == 2);
  }
}

TEST_CASE("the memory of arrays and of the pool comes back after a reset") {
  NEED_GPU();
  const auto stream = ufunc::stream(join_context());
  ufunc::release_gpu_memory();
  const std::size_t before = ufunc::gpu_memory().free_bytes;
  auto survivor = ufunc::zeros<char>({1024 * mebibyte}, gpu);
  auto short_lived = ufunc::zeros<char>({1024 * mebibyte}, gpu);
  {
    const auto pooled = ufunc::zeros<char>({1024 * mebibyte}, gpu);
    const auto retired = ufunc::zeros<char>({1024 * mebibyte}, gpu, stream);
  }
  CUDA(cuDevicePrimaryCtxReset, 0);
  short_lived = {};
  CHECK(ufunc::gpu_memory().free_bytes + 1200 * mebibyte >= before);
  survivor = {};
  CHECK(ufunc::gpu_memory().free_bytes + 100 * mebibyte >= before);
  CHECK(ufunc::add.reduce(ufunc::full({10}, 2, gpu)) == 20);
}

// Last, since nothing can use the GPU afterwards.
TEST_CASE("after someone's fault, GPU data is one clear error and host data goes to the CPU") {
  NEED_GPU();
  join_context();
  const auto kept = ufunc::full({4}, 1, gpu);
  CUmodule module = nullptr;
  CUfunction faulty = nullptr;
  CUDA(cuModuleLoadData, &module,
       ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry faulty() { trap; }\n");
  CUDA(cuModuleGetFunction, &faulty, module, "faulty");
  CUDA(cuLaunchKernel, faulty, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
  REQUIRE(DRIVER(cuStreamSynchronize, nullptr) != CUDA_SUCCESS);
  ufunc::detail::settings().target = ufunc::automatic;
  CHECK(ufunc::to(ufunc::automatic, vector{1}).place() == ufunc::cpu);
  CHECK(ufunc::gpu_status().reason.c_str() == doctest::Contains("the GPU is lost"));
  CHECK(slowly(vector(64, 5)).to_vector() == vector(64, 5));
  CHECK(ufunc::last_run().place == ufunc::cpu);
  CHECK_FAILS(ufunc::gpu_unavailable, "the GPU is lost", ufunc::add(kept, 1));
  CHECK_FAILS(ufunc::gpu_unavailable, "the GPU is lost", kept.to_vector());
}
