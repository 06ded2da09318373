// A libcuda.so.1 that fails on request, and otherwise works well enough on the host to reach the next
// failure.
//   FAKE_INIT: cuInit's result       FAKE_DEVICES: their number       FAKE_CONTEXT: the result of making one
//   FAKE_FAIL_AT and FAKE_ERROR: which call after cuInit fails, and with what; a fault in a kernel stays
//   FAKE_MEMORY: the device's bytes  FAKE_NO_NVRTC: compiling fails   FAKE_REPORT: print counts at exit
// It refuses real images, so the runtime falls back on NVRTC, which this library also plays: its "image" is
// the source, which is then built for the host.
#include "fake_streams.hpp"

#include <support/host_module.hpp>

#include <cuda.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

namespace {

long setting(const char* name, long otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::atol(value) : otherwise;
}

struct fake_state {
  std::mutex lock;
  long calls = 0;
  CUresult fault = CUDA_SUCCESS;
  bool has_context = false;
  std::map<CUdeviceptr, std::size_t> blocks;
  std::map<CUdeviceptr, std::size_t> pinned;
  ufunc::test::fake_streams streams;
  std::size_t used = 0;
  std::size_t total = static_cast<std::size_t>(setting("FAKE_MEMORY", 1L << 34));
};

fake_state& state() {
  static auto* const shared = new fake_state;
  return *shared;
}

// A context's handle is that of the state, plus its device's number.
thread_local constinit int context_depth = 0;
thread_local constinit std::array<CUcontext, 8> contexts{};

CUcontext current_context() {
  return context_depth > 0 ? contexts.at(static_cast<std::size_t>(context_depth - 1)) : nullptr;
}
void push_context(CUcontext context) { contexts.at(static_cast<std::size_t>(context_depth++)) = context; }

template <class Handle>
Handle some_handle() {
  return reinterpret_cast<Handle>(&state());
}

void* as_pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

// Counts the call, and does `action` unless it is to fail. The action may return a result of its own.
template <class Action>
CUresult call(const Action& action) {
  fake_state& fake = state();
  const std::scoped_lock held(fake.lock);
  if (++fake.calls == setting("FAKE_FAIL_AT", 0)) {
    const auto error = static_cast<CUresult>(setting("FAKE_ERROR", CUDA_ERROR_UNKNOWN));
    if (error == CUDA_ERROR_ILLEGAL_ADDRESS) fake.fault = error;
    return error;
  }
  if (fake.fault != CUDA_SUCCESS) return fake.fault;
  if constexpr (std::is_same_v<decltype(action()), CUresult>) {
    return action();
  } else {
    action();
    return CUDA_SUCCESS;
  }
}

template <class Action>
CUresult call_in_context(const Action& action) {
  return context_depth > 0 ? call(action) : CUDA_ERROR_INVALID_CONTEXT;
}

template <class Action>
CUresult call_in_stream(CUstream stream, const Action& action) {
  return call_in_context([&] {
    const CUresult result = state().streams.catch_up(stream);
    if (result == CUDA_SUCCESS) action();
    return result;
  });
}

CUresult nothing() {
  return call([] {});
}

CUresult allocate(CUdeviceptr* address, std::size_t bytes) {
  if (const CUresult refusal = state().streams.allow_unsafe_call()) return refusal;
  if (bytes > state().total - state().used) return CUDA_ERROR_OUT_OF_MEMORY;
  *address = reinterpret_cast<CUdeviceptr>(std::aligned_alloc(256, (bytes + 255) / 256 * 256));
  state().used += state().blocks[*address] = bytes;
  return CUDA_SUCCESS;
}

void release(CUdeviceptr address) {
  state().used -= state().blocks.at(address);
  state().blocks.erase(address);
  std::free(as_pointer(address));
}

bool is_among(const std::map<CUdeviceptr, std::size_t>& blocks, CUdeviceptr address, std::size_t bytes) {
  const auto after = blocks.upper_bound(address);
  return after != blocks.begin() && address + bytes <= std::prev(after)->first + std::prev(after)->second;
}

bool is_on_device(CUdeviceptr address, std::size_t bytes) { return is_among(state().blocks, address, bytes); }

CUresult copy(void* to, const void* from, CUdeviceptr device_side, std::size_t bytes, CUstream stream) {
  return call_in_stream(stream, [&] {
    if (!is_on_device(device_side, bytes)) std::abort();
    std::memcpy(to, from, bytes);
  });
}

[[gnu::destructor]] void report() {
  if (setting("FAKE_REPORT", 0) != 0) std::printf("calls %ld\nleaked %zu\n", state().calls, state().used);
}

}  // namespace

// cuda.h's macros give these their versioned names.
// clang-format off
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cuda.h has its own style of names.
extern "C" {
CUresult cuInit(unsigned) { return static_cast<CUresult>(setting("FAKE_INIT", 0)); }
CUresult cuDriverGetVersion(int* version) { return *version = 13000, CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int* count) { return call([&] { *count = static_cast<int>(setting("FAKE_DEVICES", 1)); }); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return call([&] { *device = ordinal; }); }
CUresult cuDeviceGetName(char* name, int length, CUdevice) { return call([&] { std::snprintf(name, static_cast<std::size_t>(length), "Fake"); }); }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  return call([&] { *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 1; });
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return call([&] {
    *context = reinterpret_cast<CUcontext>(some_handle<char*>() + device);
    state().has_context = true;
    return static_cast<CUresult>(setting("FAKE_CONTEXT", 0));
  });
}
CUresult cuDevicePrimaryCtxRelease(CUdevice) { return nothing(); }
CUresult cuDevicePrimaryCtxGetState(CUdevice, unsigned*, int* is_active) { return call([&] { *is_active = state().has_context ? 1 : 0; }); }
CUresult cuCtxGetCurrent(CUcontext* context) { return call([&] { *context = current_context(); }); }
CUresult cuCtxGetDevice(CUdevice* device) { return call_in_context([&] { *device = static_cast<int>(reinterpret_cast<char*>(current_context()) - some_handle<char*>()); }); }
CUresult cuCtxGetId(CUcontext, unsigned long long* id) { return call([&] { *id = 1; }); }
CUresult cuCtxPushCurrent(CUcontext context) { return call([&] { push_context(context); }); }
CUresult cuCtxSetCurrent(CUcontext context) { return call([&] { context_depth = 0, push_context(context); }); }
CUresult cuCtxPopCurrent(CUcontext*) { return call([] { --context_depth; }); }
CUresult cuCtxSynchronize() { return call_in_context([] { return state().streams.void_captures(); }); }
CUresult cuCtxGetLimit(std::size_t* value, CUlimit) { return call_in_context([&] { *value = 1024; }); }
CUresult cuCtxSetLimit(CUlimit, std::size_t) { return nothing(); }
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return call_in_context([&] {
    if (state().used == state().total) return CUDA_ERROR_OUT_OF_MEMORY;
    if (std::strncmp(static_cast<const char*>(image), "// What a launch", 16) != 0) return CUDA_ERROR_NO_BINARY_FOR_GPU;
    *module = static_cast<CUmodule>(ufunc::test::load_host_module(static_cast<const char*>(image)));
    return CUDA_SUCCESS;
  });
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return call([&] { *function = reinterpret_cast<CUfunction>(ufunc::test::find_host_kernel(module, name)); });
}
CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned, unsigned shared_bytes,
                        CUstream stream, void** parameters, void**) {
  return call_in_stream(stream, [&] {
    const auto is_gpu_memory = [](const void* address, std::size_t bytes) { return is_on_device(reinterpret_cast<CUdeviceptr>(address), bytes); };
    if (!reinterpret_cast<ufunc::test::host_kernel>(function)(parameters, blocks, threads, shared_bytes, is_gpu_memory)) std::abort();
  });
}
CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) { return call([&] { *free = (*total = state().total) - state().used; }); }
CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) { return call_in_context([&] { return allocate(address, bytes); }); }
CUresult cuMemFree(CUdeviceptr address) { return call([&] { release(address); }); }
CUresult cuMemHostAlloc(void** data, std::size_t bytes, unsigned) {
  return call_in_context([&] { state().pinned[reinterpret_cast<CUdeviceptr>(*data = std::aligned_alloc(256, (bytes + 255) / 256 * 256))] = bytes; });
}
CUresult cuMemFreeHost(void* data) { return call([&] { state().pinned.erase(reinterpret_cast<CUdeviceptr>(data)), std::free(data); }); }
#ifndef WITHOUT_POOLS
CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps*) { return call([&] { *pool = some_handle<CUmemoryPool>(); }); }
#endif
CUresult cuMemPoolDestroy(CUmemoryPool) { return nothing(); }
CUresult cuMemPoolSetAttribute(CUmemoryPool, CUmemPool_attribute, void*) { return nothing(); }
CUresult cuMemPoolGetAttribute(CUmemoryPool, CUmemPool_attribute, void* value) { return call([&] { *static_cast<cuuint64_t*>(value) = state().used; }); }
CUresult cuMemPoolTrimTo(CUmemoryPool, std::size_t) { return nothing(); }
CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, std::size_t bytes, CUmemoryPool, CUstream) { return cuMemAlloc(address, bytes); }
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) { return call_in_stream(stream, [&] { release(address); }); }
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, std::size_t bytes, CUstream stream) { return copy(as_pointer(to), from, to, bytes, stream); }
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t bytes, CUstream stream) { return copy(to, as_pointer(from), from, bytes, stream); }
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, std::size_t bytes, CUstream stream) {
  return call_in_stream(stream, [&] { std::memset(as_pointer(to), value, bytes); });
}
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* names, void** answers, CUdeviceptr address) {
  return call([&] {
    const bool is_pinned = is_among(state().pinned, address, 1);
    for (unsigned k = 0; k < count && (is_pinned || is_on_device(address, 1)); ++k) {
      const auto& [start, bytes] = *std::prev((is_pinned ? state().pinned : state().blocks).upper_bound(address));
      if (names[k] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR) *static_cast<CUdeviceptr*>(answers[k]) = start;
      if (names[k] == CU_POINTER_ATTRIBUTE_RANGE_SIZE) *static_cast<std::size_t*>(answers[k]) = bytes;
      if (names[k] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) *static_cast<unsigned*>(answers[k]) = is_pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    }
  });
}
CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  *stream = reinterpret_cast<CUstream>(0xbad0);  // a real driver also writes it when it fails
  return call_in_context([&] { *stream = state().streams.create(flags); });
}
CUresult cuStreamDestroy(CUstream) { return nothing(); }
CUresult cuStreamGetId(CUstream stream, unsigned long long* id) { return call([&] { *id = reinterpret_cast<std::uintptr_t>(&state().streams[stream]); }); }
CUresult cuStreamSynchronize(CUstream stream) {
  return call([&] { return std::max(state().streams.allow_unsafe_call(), state().streams.catch_up(stream)); });
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent, unsigned) { return call_in_stream(stream, [] {}); }
CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) { return call([&] { state().streams[stream].waiting.emplace_back(function, data); }); }
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return call([&] {
    *status = state().streams[stream].is_capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return state().streams.forbids(stream) ? CUDA_ERROR_STREAM_CAPTURE_IMPLICIT : CUDA_SUCCESS;
  });
}
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) { return call([&] { std::swap(*mode, ufunc::test::fake_streams::thread_mode); }); }
// Captured work has run already, so a graph must be launched exactly once.
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) { return call([&] { state().streams[stream].is_capturing = true; }); }
CUresult cuStreamEndCapture(CUstream stream, CUgraph*) {
  return call([&] {
    state().streams[stream].is_capturing = false;
    return std::exchange(state().streams[stream].is_voided, false) ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
  });
}
CUresult cuGraphInstantiate(CUgraphExec*, CUgraph, unsigned long long) { return nothing(); }
CUresult cuGraphLaunch(CUgraphExec, CUstream) { return nothing(); }
CUresult cuGraphExecDestroy(CUgraphExec) { return nothing(); }
CUresult cuGraphDestroy(CUgraph) { return nothing(); }
CUresult cuEventCreate(CUevent* event, unsigned) { return call([&] { *event = some_handle<CUevent>(); }); }
CUresult cuEventDestroy(CUevent) { return nothing(); }
CUresult cuEventRecord(CUevent, CUstream stream) { return call_in_stream(stream, [] {}); }
CUresult cuEventQuery(CUevent) { return call([] { return state().streams.allow_unsafe_call(); }); }
CUresult cuEventSynchronize(CUevent event) { return cuEventQuery(event); }

int nvrtcVersion(int* major, int* minor) { return *major = 13, *minor = 0; }
int nvrtcGetNumSupportedArchs(int* count) { return *count = 1, 0; }
int nvrtcGetSupportedArchs(int* architectures) { return *architectures = 90, 0; }
const char* nvrtcGetErrorString(int) { return "the fake compiler refuses"; }
int nvrtcCreateProgram(const char** program, const char* source, const char*, int, const char* const*, const char* const*) { return *program = source, 0; }
int nvrtcDestroyProgram(const char**) { return 0; }
int nvrtcCompileProgram(const char*, int, const char* const*) { return static_cast<int>(setting("FAKE_NO_NVRTC", 0)); }
int nvrtcGetProgramLogSize(const char*, std::size_t* size) { return *size = 0, 0; }
int nvrtcGetProgramLog(const char*, char*) { return 0; }
int nvrtcGetPTXSize(const char*, std::size_t*) { return 1; }
int nvrtcGetPTX(const char*, char*) { return 1; }
int nvrtcGetCUBINSize(const char* program, std::size_t* size) { return *size = std::strlen(program) + 1, 0; }
int nvrtcGetCUBIN(const char* program, char* image) { return std::memcpy(image, program, std::strlen(program) + 1), 0; }
}
// clang-format on
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
