// Threads mix calls, streams of every kind, pinned memory, captures and frees, and check each result against
// a model. Without a GPU they do what the CPU can. Usage: stress STEPS [SEED [SECONDS]] With SECONDS it
// repeats the steps for that long, and also checks that the memory in use stays flat.
#include "driver_calls.hpp"

#include <ufunc/ufunc.hpp>

#include <chrono>
#include <fstream>
#include <future>
#include <mutex>
#include <random>
#include <shared_mutex>

namespace {

using ufunc::on;
using ufunc::out;
using word = std::uint32_t;

// The model of an array. Every step takes such a line to another.
struct line {
  word slope;
  word start;

  word operator()(std::int64_t position) const { return slope * static_cast<word>(position) + start; }
};

struct modelled {
  ufunc::array<word> values;
  line model;
};

// It gives 3x + offset, after a delay that keeps the streams behind the host.
const auto advance = ufunc::vectorize([] UFUNC(word x, word offset, int delay) {
  word noise = x | 1;
  for (int step = 0; step < delay; ++step) noise = (noise ^ noise >> 7) * 2654435761U;
  return noise == 0 ? 0 : 3 * x + offset;
});

line advanced(line model, word offset) { return {3 * model.slope, 3 * model.start + offset}; }

struct shared_state {
  bool has_gpu = ufunc::gpu_status().available;
  bool is_real = has_gpu && ufunc::gpu_status().device_name != "Fake";
  std::int64_t most_items = has_gpu && !is_real ? 200 : 1 << 20;
  ufunc::array<word> identity = ufunc::arange<word>(most_items, ufunc::automatic);
  // A capture of a blocking stream forbids the legacy one to everybody, so only host data is used meanwhile.
  std::shared_mutex legacy_stream;
};

// The neighbour's own calls must not void the other threads' captures.
template <class Action>
void as_neighbour(const Action& action) {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  CUDA(cuThreadExchangeStreamCaptureMode, &mode);
  action();
  CUDA(cuThreadExchangeStreamCaptureMode, &mode);
}

class actor {
 public:
  actor(shared_state& shared, unsigned seed) : shared_(shared), bits_(seed), pageable_(pinned_items) {
    const std::shared_lock held(shared_.legacy_stream);
    if (shared_.has_gpu) {
      as_neighbour([&] {
        streams_ = {ufunc::test::join_context(), ufunc::test::join_context(CU_STREAM_DEFAULT)};
        CUDA(cuMemHostAlloc, reinterpret_cast<void**>(&pinned_), pinned_items * sizeof(word), 0);
      });
    }
    for (modelled& next : arrays_) next = fresh();
  }

  void run(int steps) {
    for (int step = 0; step < steps; ++step) {
      const std::int64_t choice = below(20);
      if (choice < 3) {
        use_host_data();
      } else if (choice == 3 && shared_.has_gpu) {
        capture();
      } else {
        const std::shared_lock held(shared_.legacy_stream);
        use_arrays();
      }
    }
    const std::shared_lock held(shared_.legacy_stream);
    for (modelled& next : arrays_) check(std::exchange(next, {}));
    if (!shared_.has_gpu) return;
    as_neighbour([&] {
      for (CUstream stream : streams_) CUDA(cuStreamDestroy, stream);
      CUDA(cuMemFreeHost, pinned_);
    });
  }

 private:
  static constexpr std::int64_t pinned_items = 1 << 18;

  std::int64_t below(std::int64_t limit) {
    return static_cast<std::int64_t>(bits_() % static_cast<word>(limit));
  }
  word any_word() { return static_cast<word>(bits_()); }
  std::int64_t any_size() { return 1 + below(std::max<std::int64_t>(1, shared_.most_items >> below(16))); }
  int any_delay() { return shared_.is_real && below(4) == 0 ? 2000 : 0; }
  modelled& any_array() { return arrays_[static_cast<std::size_t>(below(std::ssize(arrays_)))]; }
  ufunc::place any_place() { return below(2) == 0 && shared_.has_gpu ? ufunc::gpu : ufunc::cpu; }

  CUstream any_handle() {
    const std::array<CUstream, 4> handles{nullptr, CU_STREAM_PER_THREAD, streams_[0], streams_[1]};
    return shared_.has_gpu ? handles[static_cast<std::size_t>(below(4))] : nullptr;
  }
  auto any_stream() {
    return below(5) == 0 ? decltype(ufunc::stream(nullptr)){} : ufunc::stream(any_handle());
  }

  static void check_values(const std::vector<word>& values, line model, const char* what) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] != model(static_cast<std::int64_t>(i)))
        throw std::runtime_error(std::string(what) + " is wrong at " + std::to_string(i));
    }
  }

  void check(const modelled& array) {
    check_values(array.values.to_vector(any_stream()), array.model, "an array");
  }

  modelled fresh() {
    const word offset = any_word();
    return {advance(shared_.identity.slice(0, 0, any_size()), offset, any_delay(), any_stream()),
            advanced({1, 0}, offset)};
  }

  void use_arrays() {
    modelled& own = any_array();
    const word offset = any_word();
    switch (below(8)) {
      case 0: own = fresh(); break;
      case 1:
        advance(own.values, offset, any_delay(), out(own.values), any_stream());
        own.model = advanced(own.model, offset);
        break;
      case 2: read_as_table(own); break;
      case 3: read_through_pinned(own); break;
      case 4: check(own); break;
      case 5: check_sum(own); break;
      case 6: replace_stream(); break;
      default:
        any_array() = {advance(own.values, offset, any_delay(), any_stream()), advanced(own.model, offset)};
    }
  }

  void check_sum(const modelled& own) {
    const std::uint64_t count = own.values.size();
    const auto expected =
        static_cast<word>(own.model.slope * (count * (count - 1) / 2) + own.model.start * count);
    if (static_cast<word>(ufunc::add.reduce(own.values, any_stream())) != expected)
      throw std::runtime_error("a sum is wrong");
  }

  // The table dies as soon as the call returns.
  void read_as_table(modelled& own) {
    const std::span<const word> items(own.values.data(), own.values.size());
    const auto look_up = ufunc::vectorize([items] UFUNC(word tripled) { return items[tripled / 3]; });
    const auto rows = shared_.identity.slice(0, 0, std::ssize(items));
    own.values = look_up(advance.lazy(rows, 0U, any_delay()), any_stream());
  }

  void read_through_pinned(modelled& own) {
    CUstream handle = any_handle();
    const auto stream = ufunc::stream(handle);
    const std::int64_t count = std::min(std::ssize(own.values), pinned_items);
    const ufunc::view<word> landing(shared_.has_gpu ? pinned_ : pageable_.data(), {count});
    const auto source = advance(own.values.slice(0, 0, count), 1U, any_delay(), stream);
    if (shared_.has_gpu) {
      CUDA(cuMemcpyDtoHAsync, pinned_, reinterpret_cast<CUdeviceptr>(source.data()),
           source.size() * sizeof(word), handle);
    } else {
      ufunc::copy(source, out(landing));
    }
    const std::int64_t step = 1 + below(3);
    const auto part = landing.slice(0, 0, count, step);
    const line landed = advanced({own.model.slope * static_cast<word>(step), own.model.start}, 1);
    if (below(2) == 0) {
      check_values(ufunc::to(any_place(), part, stream).to_vector(), landed, "a copy of pinned memory");
    } else {
      check_values(advance(part, 2U, 0, on(any_place()), stream).to_vector(), advanced(landed, 2),
                   "pinned memory");
    }
  }

  // The old stream may still have work.
  void replace_stream() {
    if (!shared_.has_gpu) return;
    const auto index = static_cast<std::size_t>(below(2));
    as_neighbour([&] {
      CUDA(cuStreamDestroy, streams_[index]);
      CUDA(cuStreamCreate, &streams_[index], index == 0 ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT);
    });
  }

  void use_host_data() {
    const line model{any_word(), any_word()};
    std::vector<word> values(static_cast<std::size_t>(any_size()));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = model(static_cast<std::int64_t>(i));
    const ufunc::place where = below(3) == 0 ? ufunc::automatic : any_place();
    advance(values, 5U, 0, out(values), on(where));
    check_values(values, advanced(model, 5), "host data");
    if (where.is_gpu() && !ufunc::last_run().place.is_gpu())
      throw std::runtime_error("a call missed the GPU");
  }

  void capture() {
    const bool is_blocking = below(4) == 0;
    std::unique_lock alone(shared_.legacy_stream, std::defer_lock);
    std::shared_lock together(shared_.legacy_stream, std::defer_lock);
    is_blocking ? alone.lock() : together.lock();
    CUstream handle = streams_[is_blocking ? 1 : 0];
    modelled& own = any_array();
    const word offset = any_word();
    CUDA(cuStreamBeginCapture, handle, CU_STREAM_CAPTURE_MODE_GLOBAL);
    advance(own.values, offset, 0, out(own.values), ufunc::stream(handle));
    use_host_data();
    CUgraph graph = nullptr;
    CUDA(cuStreamEndCapture, handle, &graph);
    as_neighbour([&] {
      CUgraphExec runnable = nullptr;
      CUDA(cuGraphInstantiate, &runnable, graph, 0);
      CUDA(cuGraphLaunch, runnable, handle);
      CUDA(cuStreamSynchronize, handle);
      CUDA(cuGraphExecDestroy, runnable);
      CUDA(cuGraphDestroy, graph);
    });
    own.model = advanced(own.model, offset);
  }

  shared_state& shared_;
  std::mt19937 bits_;
  std::array<CUstream, 2> streams_{};  // one that does not block, and one that does
  std::vector<word> pageable_;
  word* pinned_ = nullptr;
  std::array<modelled, 6> arrays_{};
};

void run_round(shared_state& shared, int steps, unsigned seed) {
  constexpr unsigned actors = 6;
  std::vector<std::future<void>> running;
  for (unsigned index = 0; index < actors; ++index)
    running.push_back(
        std::async(std::launch::async, [&, index] { actor(shared, seed * actors + index).run(steps); }));
  for (std::future<void>& next : running) next.get();
}

struct footprint {
  std::size_t host_mebibytes = 0;
  std::size_t gpu_mebibytes = 0;

  void raise_to_now() {
    std::size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    const ufunc::memory_report memory = ufunc::gpu_memory();
    host_mebibytes = std::max(host_mebibytes, pages >> 8);
    gpu_mebibytes = std::max(gpu_mebibytes, (memory.total_bytes - memory.free_bytes) >> 20);
  }
};

}  // namespace

int main(int argc, char** argv) try {
  const int steps = argc > 1 ? std::stoi(argv[1]) : 300;
  unsigned seed = argc > 2 ? static_cast<unsigned>(std::stoi(argv[2])) : 1;
  const std::chrono::duration<double> length(argc > 3 ? std::stod(argv[3]) : 0);
  std::array<footprint, 2> halves{};
  int rounds = 0;
  {
    shared_state shared;
    const auto start = std::chrono::steady_clock::now();
    do {
      const bool is_late = std::chrono::steady_clock::now() - start > length / 2;
      run_round(shared, steps, seed++);
      halves[is_late ? 1 : 0].raise_to_now();
    } while (++rounds, std::chrono::steady_clock::now() - start < length);
  }
  ufunc::release_gpu_memory();
  const std::size_t leaked = ufunc::gpu_memory().used_bytes;
  std::printf("%d rounds were right on %s, and left %zu bytes\n", rounds, ufunc::gpu_status().reason.c_str(),
              leaked);
  if (length.count() == 0) return leaked == 0 ? 0 : 1;
  const auto [early, late] = halves;
  std::printf("most MiB in each half: host %zu and %zu, GPU %zu and %zu\n", early.host_mebibytes,
              late.host_mebibytes, early.gpu_mebibytes, late.gpu_mebibytes);
  const bool is_flat =
      late.host_mebibytes <= early.host_mebibytes + 64 && late.gpu_mebibytes <= early.gpu_mebibytes + 128;
  return leaked == 0 && is_flat ? 0 : 1;
} catch (const std::exception& failure) {
  std::printf("WRONG: %s\n", failure.what());
  return 1;
}
