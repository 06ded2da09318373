// An elementwise call, from its arguments to its end.
#pragma once

#include <ufunc/detail/engine/picked_elements.hpp>
#include <ufunc/detail/engine/unfinished.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// The GPU stores nothing for an element that fails, so its inputs are still there. Its results are dropped.
[[gnu::cold]] inline void repeat_element(const call& call, const shape& coordinates) {
  for (argument& next : call.arguments) {
    for (std::size_t rank = next.loop_rank(); rank > 0; --rank) {
      next.array =
          selected(next.array, 0, next.array.extents[0] == 1 ? 0 : coordinates[coordinates.size() - rank]);
    }
    if (next.has_memory())
      next.array = copied_to(next.array, next.form.item_bytes, on_host, call.settings.stream);
  }
  plan loops;
  make_plan(loops, call.arguments, {});
  map_on_cpu(call.code, call.state, loops);
}

[[gnu::cold]] inline void finish_elements(const call& call, const plan& on_gpu, const shape& extents,
                                          const axis_order& order, const outcome& ended) {
  // A function that knows where its spans lie may read what is around them.
  const bool needs_neighbours = call.code.gpu->traits.leaves_spans || call.code.gpu->unstaged_operands != 0;
  if (ended.left == outcome::remainder::marked && !needs_neighbours) {
    const std::int64_t count = count_elements(ended.for_cpu);
    const std::size_t bytes = static_cast<std::size_t>(count) * picked_elements::bytes_for_each(call, on_gpu);
    if (count <= on_gpu.size() / 8 + 1 && bytes <= picked_elements::most_bytes)
      return picked_elements(call, on_gpu, ended.for_cpu).run();
  }
  with_arguments_on_host(call, [&](const detail::call& moved) {
    const auto loops = std::make_unique<plan>();
    make_plan_in_order(*loops, moved.arguments, extents, order);
    if (ended.left == outcome::remainder::all) return map_on_cpu(call.code, call.state, *loops);
    const auto run_range = [&](std::int64_t begin, std::int64_t end) {
      const std::span<const element_run> runs(ended.for_cpu.begin() + begin, ended.for_cpu.begin() + end);
      for_each_row_of(*loops, runs, [&](const plan& part) { map_on_cpu(call.code, call.state, part); });
    };
    // A few long runs are each shared among the threads by themselves.
    const std::int64_t run_count = std::ssize(ended.for_cpu);
    if (chosen_cpu_block(call.code).writes_globals || run_count < 256) return run_range(0, run_count);
    share_work({run_count, 1, false}, run_range);
  });
}

inline void map_elements(call& call) {
  const char* const name = call.code.name;
  const bool is_masked = call.description().bodies[body_named::element].masked;
  const shape extents = settle_shape(name, call.arguments);
  const std::int64_t count = checked_size(name, extents, 1);
  for (const argument& next : call.arguments) check_written_shape(name, next, extents);
  check_memory(call);
  const placement chosen = choose_place(call, count, count);
  make_results(call, chosen, extents, is_masked);
  note_run(call, chosen, extents);
  if (count == 0) return;

  stand_ins copies(call);
  copies.gather_on(chosen.device, is_masked);
  protect_outputs(call, chosen, copies, is_masked);
  plan loops;
  job job = job_for(call, chosen, loops, chosen.device);
  // An element writes a span's items as it goes, so to be repeated the call has to start again from copies.
  job.can_restart = job.may_repeat;
  if (job.may_repeat && !job.resumes_elements()) {
    copies.protect_outputs([](const argument& /*output*/) { return true; }, is_masked);
    copies.restore_between_rounds(job);
  }
  copies.protect_inputs(&extents);
  const axis_order order = make_plan(loops, call.arguments, extents);
  outcome ended;
  run_where_chosen(call, chosen, extents, [&](int device) {
    if (device == on_host) return map_on_cpu(call.code, call.state, loops);
    ended = run_to_the_end(call, chosen, job,
                           [&](const outcome& left) { finish_elements(call, loops, extents, order, left); });
  });
  if (ended.where != nullptr) {
    const shape coordinates = unravel(ended.element, extents, order);
    raise_failure(call, chosen, ended, coordinates, extents, [&] { repeat_element(call, coordinates); });
  }
  copies.write_back();
}

inline void run_map(call& call) {
  as_one_call(call, [&] { map_elements(call); });
}

// Whether every written array is apart from the others, or is exactly one that is only read.
inline bool are_apart(std::span<const slot> slots, void* const* arrays, std::size_t count) {
  for (std::size_t k = slots.size(); k-- > 0;) {
    const auto start = reinterpret_cast<std::uintptr_t>(arrays[k]);
    if ((start & (slots[k].alignment - 1)) != 0) return false;
    for (std::size_t other = 0; slots[k].is_written() && other < slots.size(); ++other) {
      const auto other_start = reinterpret_cast<std::uintptr_t>(arrays[other]);
      const bool touch = start < other_start + count * slots[other].item_bytes &&
                         other_start < start + count * slots[k].item_bytes;
      if (!touch || other == k) continue;
      if (slots[other].is_written() || start != other_start || slots[k].item_bytes != slots[other].item_bytes)
        return false;
    }
  }
  return true;
}

// Whether the function may read one of the dense arrays that it writes. It has only objects for captures.
inline bool may_read_output(const gpu_code& code, const void* state, const body& element, void* const* arrays,
                            std::size_t count) {
  constexpr std::int32_t most_captures = 16;
  if (code.traits.has_tables || code.traits.looks_up || code.capture_count > most_captures) return true;
  std::array<std::uintptr_t, most_captures> addresses;
  addresses[0] = reinterpret_cast<std::uintptr_t>(state);
  for (std::size_t index = 1; index < static_cast<std::size_t>(code.capture_count); ++index) {
    const capture& form = code.captures[index];
    std::uintptr_t& address = addresses[index] = reinterpret_cast<std::uintptr_t>(form.address);
    if (form.parent != no_capture) {
      const std::uintptr_t parent = addresses[static_cast<std::size_t>(form.parent)];
      // Only the state and what it refers to directly are sure to be there, and on the host.
      if (form.parent != 0 && code.captures[form.parent].parent != 0) return true;
      std::memcpy(&address, reinterpret_cast<const void*>(parent + form.pointer_offset), sizeof address);
    }
    for (std::int32_t k = 0; k < element.slot_count; ++k) {
      const auto start = reinterpret_cast<std::uintptr_t>(arrays[k]);
      if (element.slots[k].is_written() && address + form.read_end > start &&
          address + form.read_begin < start + count * element.slots[k].item_bytes)
        return true;
    }
  }
  return false;
}

// The short way for a small call on dense host arrays of one length. Returns false if it does not apply.
inline bool try_dense_map(const record& code, const void* state, void* const* arrays, std::int64_t count,
                          place where) {
  constexpr float most_cycles = 20'000;
  constexpr std::int64_t most_elements = 4096;
  const process_settings& current = settings();
  const cpu_block& loop = chosen_cpu_block(code);
  const place wanted = where.is_automatic() ? current.target : where;
  const body& element = code.description->bodies[body_named::element];
  if (wanted.is_gpu() || current.is_watched || count > most_elements ||
      loop.cycles * static_cast<float>(count) > most_cycles ||
      (code.gpu != nullptr &&
       may_read_output(*code.gpu, state, element, arrays, static_cast<std::size_t>(count))) ||
      !are_apart({element.slots, static_cast<std::size_t>(element.slot_count)}, arrays,
                 static_cast<std::size_t>(count))) {
    return false;
  }
  if (wanted.is_cpu()) {
    note_run({.why = where.is_cpu() ? cause::requested : cause::target_variable});
  } else {
    note_run(code.gpu != nullptr ? chosen_side{} : without_kernel(code.no_gpu_reason));
  }
  const auto run = [&] {
    if (loop.is_firm) return loop.run(state, arrays, count, nullptr);
    map_dense(element, loop, state, arrays, count);
  };
  const bool may_read_arrays = code.gpu == nullptr || code.gpu->traits.needs_cpu;
  may_read_arrays ? with_array_access(code.name, nullptr, run) : run();
  return true;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
