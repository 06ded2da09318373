// Decides where and in which stream a call runs, and notes it for last_run and the log.
#pragma once

#include <ufunc/detail/cpu/map_loop.hpp>
#include <ufunc/detail/engine/call.hpp>
#include <ufunc/detail/engine/checks.hpp>
#include <ufunc/detail/engine/cost_model.hpp>
#include <ufunc/detail/engine/watched_call.hpp>
#include <ufunc/detail/process/run_record.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

struct chosen_side {
  int device = on_host;
  cause why = cause::too_small;
  int result_device = on_host;
  const char* no_kernel_reason = "";
  double cpu_seconds = 0;
  double gpu_seconds = 0;
};

struct placement : chosen_side {
  capture_list captures;
};

// The GPU on which a call's data lies, if any does.
struct data_location {
  int device = on_host;
  cause why = cause::operand_on_gpu;

  void add(const char* name, int other) {
    if (other == on_host) return;
    if (device != on_host && device != other) {
      fail<error>(name, ": the operands are on both ", gpu(device), " and ", gpu(other),
                  "; bring them together with ufunc::to");
    }
    device = other;
  }
};

inline data_location locate_data(const call& call, const capture_list& captures) {
  data_location found;
  for (const argument& next : call.arguments) found.add(call.code.name, next.array.device);
  if (call.offsets != nullptr) found.add(call.code.name, call.offsets->device);
  if (found.device == on_host) found.why = cause::capture_on_gpu;
  for (const found_capture& next : captures) found.add(call.code.name, next.device);
  return found;
}

inline bool cpu_can_read(const found_capture& which) {
  return which.device == on_host || which.form->holds_elements || gpu_backend()->is_managed(which.address);
}

inline bool has_host_pointee(const capture_list& captures) {
  for (const found_capture& next : captures) {
    if (next.form->kind == capture_kind::pointee && next.address != nullptr && next.device == on_host)
      return true;
  }
  return false;
}

// `elements` is how often the function runs, and `results` the size of a new result.
inline call_size size_of_call(const call& call, std::int64_t elements, std::int64_t results) {
  call_size size;
  double cycles = call.extra_cycles;
  for (std::size_t k = 0; k < gpu_body_count(call.description().kind); ++k) {
    cycles += static_cast<double>(chosen_cpu_block(call.code, k).cycles);
  }
  double operations = call.code.gpu->operations + call.extra_gpu_operations;
  for (const argument& next : call.arguments) {
    if (next.form.kind == slot_kind::coordinate) continue;
    double items = next.missing == pending::new_result ? static_cast<double>(results) : 1;
    for (std::size_t axis = 0; axis < next.array.rank(); ++axis) {
      if (next.array.stride_bytes[axis] != 0) items *= static_cast<double>(next.array.extents[axis]);
    }
    size.bytes += items * next.form.item_bytes * (next.form.use == slot_use::update ? 2 : 1);
    if (next.form.kind != slot_kind::span) continue;
    cycles += static_cast<double>(next.array.extents[next.loop_rank()]);
    operations += 8 * static_cast<double>(next.array.extents[next.loop_rank()]);
  }
  size.cycles = cycles * static_cast<double>(elements);
  size.gpu_operations = operations * static_cast<double>(elements);
  constexpr double threads_to_fill_gpu = 50'000;
  if (call.most_at_once > 0)
    size.gpu_operations *= clamped(threads_to_fill_gpu / static_cast<double>(call.most_at_once), 1, 1e9);
  return size;
}

// Null if the function can run on the device.
inline const char* why_no_kernel(const record& code, int device) {
  if (code.gpu == nullptr) return code.no_gpu_reason;
  if (code.gpu->traits.heeds_rounding && !rounds_to_nearest())
    return "it was built to follow this thread's rounding mode, and a GPU only rounds to nearest";
  return gpu_backend()->load(*code.gpu, device);
}

inline const char* why_no_kernel(const call& call, int device) {
  const char* const reason = why_no_kernel(call.code, device);
  return reason == nullptr && call.in_order ? why_no_kernel(*call.in_order.helper, device) : reason;
}

inline chosen_side without_kernel(const char* reason) {
  return {.why = cause::no_kernel, .no_kernel_reason = reason};
}

inline void note_share_left_to_cpu(const gpu_code& code, float share) {
  std::atomic_ref(*code.share_left_to_cpu).store(share, std::memory_order_relaxed);
}

// The memory of it fades, so that the GPU gets another try when the data have changed.
inline double share_left_to_cpu(const gpu_code& code) {
  const float share = std::atomic_ref(*code.share_left_to_cpu).load(std::memory_order_relaxed);
  if (share > 0) note_share_left_to_cpu(code, share * 0.97F);
  return static_cast<double>(share);
}

inline chosen_side by_cost(const call& call, call_size size, const capture_list& captures) {
  if (cpu_seconds({}, size, 1) < cost_policy{}.call_seconds) return {};
  backend* const runtime = gpu_backend();
  const cost_policy rates = runtime != nullptr ? runtime->costs() : cost_policy{};
  chosen_side chosen{.why = cause::cpu_is_faster,
                     .cpu_seconds = cpu_seconds(rates, size, thread_count()),
                     .gpu_seconds = gpu_seconds(rates, size, thread_count())};
  if (chosen.cpu_seconds > chosen.gpu_seconds && runtime != nullptr) {
    // The CPU reads of a table only what it needs, but all of it has to cross the bus.
    size.bytes += runtime->bytes_to_copy(call.code, captures, chosen.cpu_seconds - chosen.gpu_seconds);
    // An element that the CPU has to finish costs more than one that starts there.
    chosen.gpu_seconds =
        gpu_seconds(rates, size, thread_count()) + 2 * share_left_to_cpu(*call.code.gpu) * chosen.cpu_seconds;
  }
  if (chosen.cpu_seconds <= chosen.gpu_seconds) return chosen;
  if (runtime != nullptr && !runtime->is_open() && !pays_for_start(chosen.cpu_seconds - chosen.gpu_seconds)) {
    chosen.why = cause::not_worth_starting;
    return chosen;
  }
  const int device = try_gpu(gpu);
  if (device == on_host) return {.why = cause::no_gpu};
  try {
    // Staging would wait too; waiting now shows another library's fault while the CPU can still take over.
    call.settings.stream != nullptr ? runtime->wait_for(call.settings.stream)
                                    : runtime->check_for_fault(device);
    if (const char* reason = why_no_kernel(call, device)) return without_kernel(reason);
  } catch (const out_of_device_memory&) {
    return {.why = cause::gpu_memory_full};
  } catch (const gpu_unavailable&) {
    return {.why = cause::no_gpu};
  }
  chosen.device = device;
  chosen.why = cause::gpu_is_faster;
  return chosen;
}

inline chosen_side on_gpu(const call& call, place which, cause why, const data_location& data) {
  const int device = require_gpu(which);
  const bool is_internal = call.settings.is_internal;
  const char* reason = why_no_kernel(call, device);
  if (reason == nullptr) {
    return {.device = device,
            .why = why,
            .result_device = data.device != on_host || is_internal ? device : on_host};
  }
  if (why != data.why && !is_internal) {
    fail<gpu_unavailable>(call.code.name, ": cannot run on the GPU, because it has no kernel: ", reason);
  }
  chosen_side chosen = without_kernel(reason);
  if (is_internal) chosen.result_device = device;
  return chosen;
}

inline chosen_side choose_side(const call& call, const capture_list& captures, std::int64_t elements,
                               std::int64_t results) {
  const data_location data = locate_data(call, captures);
  const bool is_explicit = !call.settings.where.is_automatic();
  const place wanted = is_explicit || call.settings.is_internal ? call.settings.where : settings().target;
  const cause why = is_explicit ? cause::requested : cause::target_variable;
  if (wanted.is_cpu()) return {.why = why};
  if (is_explicit) return on_gpu(call, wanted, why, data);
  if (data.device != on_host) return on_gpu(call, gpu(data.device), wanted.is_gpu() ? why : data.why, data);
  if (wanted.is_gpu()) return on_gpu(call, gpu, why, data);
  if (call.code.gpu == nullptr || call.settings.is_internal) return without_kernel(call.code.no_gpu_reason);
  return by_cost(call, size_of_call(call, elements, results), captures);
}

inline bool has_memory_shared_with_gpu(const call& call, const capture_list& captures) {
  for (const argument& next : call.arguments) {
    if (next.has_memory() && is_shared_with_gpu(next.array)) return true;
  }
  for (const found_capture& next : captures) {
    const bool may_be_pinned = next.form->parent != no_capture && next.device == on_host;
    if (may_be_pinned && !is_on_stack(next.address) && is_shared_with_gpu(next.address)) return true;
  }
  return call.offsets != nullptr && is_shared_with_gpu(*call.offsets);
}

// Every call comes here before it touches its data, and may then read and write the host's at any time. A
// call on the CPU that was given no stream is plain host code, and waits for nothing.
inline void enter_stream(call& call, const chosen_side& chosen, const capture_list& captures) {
  backend* const runtime = gpu_backend();
  stream_handle& stream = call.settings.stream;
  if (chosen.device == on_host) {
    if (stream != nullptr && runtime != nullptr) runtime->wait_for(stream);
    return;
  }
  if (has_memory_shared_with_gpu(call, captures)) runtime->wait_for(stream);
  if (stream == nullptr && chosen.result_device == on_host)
    stream = runtime->stream_for_host_data(chosen.device);
}

inline placement choose_place(call& call, std::int64_t elements, std::int64_t results) {
  capture_list captures(call.code, call.state, call.settings.stream);
  check_tables(call, captures);
  const chosen_side chosen = choose_side(call, captures, elements, results);
  for (const found_capture& next : captures) {
    if (next.device == on_host || next.device == chosen.device) continue;
    // A struct may hold a pointer for each side, of which the function chooses one.
    const bool may_be_unused = next.form->kind == capture_kind::pointee && !next.form->is_sole_target;
    if (chosen.device == on_host && (cpu_can_read(next) || (may_be_unused && has_host_pointee(captures))))
      continue;
    fail<error>(call.code.name,
                is_table(next.form->kind) ? ": the captured table '" : ": what it reads through '", next.name,
                "' is on ", gpu(next.device),
                ", so the call must run there; capture a std::vector or a ufunc::array to run it anywhere");
  }
  enter_stream(call, chosen, captures);
  return {chosen, std::move(captures)};
}

[[gnu::cold]] inline void log_run(const char* name, const shape& extents) {
  const run_record& run = last_run_record;
  const std::string line = message("ufunc: ", name, ", shape ", extents, ", on ",
                                   run.device == on_host ? cpu : gpu(run.device), ": ", in_words(run), "\n");
  static_cast<void>(std::fputs(line.c_str(), stderr));
}

inline void note_run(const chosen_side& chosen) {
  run_record& run = last_run_record;
  run.device = chosen.device;
  run.why = chosen.why;
  run.finished_on_cpu = 0;
  run.cpu_seconds = static_cast<float>(chosen.cpu_seconds);
  run.gpu_seconds = static_cast<float>(chosen.gpu_seconds);
  if (chosen.why == cause::no_kernel) run.set_detail(chosen.no_kernel_reason);
}

inline void note_run(const call& call, const chosen_side& chosen, const shape& extents) {
  if (call.settings.is_internal) return;
  note_run(chosen);
  if (!settings().is_watched) return;
  watched_call::note_place(chosen.device);
  if (settings().log) log_run(call.code.name, extents);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
