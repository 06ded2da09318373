// What becomes of the elements that a kernel leaves unfinished: the CPU finishes them, or the call fails.
#pragma once

#include <ufunc/detail/engine/dispatch.hpp>
#include <ufunc/detail/engine/element_runs.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

inline bool can_run_on_cpu(const placement& chosen, const outcome& ended) {
  for (const found_capture& next : chosen.captures) {
    if (!cpu_can_read(next)) return false;
  }
  return !ended.reads_gpu_memory;
}

inline const char* why_cpu_is_needed(const outcome& ended) {
  return *ended.cause != '\0' ? ended.cause : ended.where->text;
}

inline std::string failure_in_words(const outcome& ended) {
  const stop& where = *ended.where;
  if (ended.left != outcome::remainder::none) {
    return message(why_cpu_is_needed(ended),
                   "; the CPU cannot take over, because the function reads GPU memory through a pointer, so "
                   "keep that data in a ufunc::array");
  }
  if (where.kind == stop_kind::thrown) return "it threw an exception, which could not be repeated on the CPU";
  if (where.kind == stop_kind::assertion)
    return *where.text == '\0' ? "it aborted" : message("the assertion '", where.text, "' failed");
  std::array<char, 24> address{};
  std::snprintf(address.data(), address.size(), "0x%llx", static_cast<unsigned long long>(ended.address));
  return message(where.text, ", at the address ", address.data(), ", ", ended.cause,
                 "; look for a null or dangling pointer, or an index out of range");
}

// `repeat()` does the failed work again on the CPU, where a throw has an exception to give.
template <class Repeat>
[[noreturn, gnu::cold]] void raise_failure(const call& call, const placement& chosen, const outcome& ended,
                                           const shape& coordinates, const shape& extents,
                                           const Repeat& repeat) {
  const stop& where = *ended.where;
  if (where.kind == stop_kind::thrown && can_run_on_cpu(chosen, ended)) repeat();
  std::int64_t element = 0;
  for (std::size_t axis = 0; axis < extents.size(); ++axis)
    element = element * extents[axis] + coordinates[axis];
  throw kernel_error(
      message(where.file, ":", where.line, ": ", call.code.name, " failed on the GPU at element ", element,
              ", index ", coordinates, " of shape ", extents, ": ", failure_in_words(ended)),
      where.file, where.line, element);
}

inline bool is_error(const placement& chosen, const outcome& ended) {
  return ended.where != nullptr && (ended.has_failed() || !can_run_on_cpu(chosen, ended));
}

// Counts the elements that `finish()` does on the CPU. The function may itself make calls, which note their
// own runs.
template <class Finish>
[[gnu::cold]] void finish_on_cpu(const call& call, const outcome& ended, std::int64_t count, std::int64_t all,
                                 const Finish& finish) {
  const auto run = std::make_unique<run_record>(last_run_record);
  finish();
  if (call.settings.is_internal) return;
  const std::string cause =
      message(ended.where->file, ":", ended.where->line, ": ", why_cpu_is_needed(ended));
  if (run->finished_on_cpu == 0) {
    run->set_detail(cause.c_str());
    run->detail_source = nullptr;
  }
  run->finished_on_cpu += count;
  last_run_record = *run;
  if (totals_of_current_call != nullptr) totals_of_current_call->finished_on_cpu += count;
  if (!settings().log) return;
  static_cast<void>(std::fputs(message("ufunc: ", call.code.name, ": the CPU finished ", count, " of ", all,
                                       " elements: ", cause, "\n")
                                   .c_str(),
                               stderr));
}

// Runs `use(a call whose arguments are all on the host)`, and takes what it writes to where that belongs.
template <class Use>
void with_arguments_on_host(const call& call, const Use& use) {
  std::vector<argument> arguments(call.arguments.begin(), call.arguments.end());
  detail::call moved = call;
  moved.arguments = arguments;
  stand_ins copies(moved);
  copies.gather_on(on_host, true);
  {
    const elements_errno_scope scope;
    use(moved);
  }
  copies.write_back();
}

// The start of each global that the kernels read. Any flag or pointer that says whether a table is ready is
// in there.
inline std::string state_of_globals(const capture_list& captures) {
  constexpr std::size_t most_bytes = 4096;
  std::string bytes;
  for (const found_capture& next : captures) {
    if (next.form->kind != capture_kind::global || next.contents == nullptr) continue;
    const bool is_part = !next.form->is_looked_up;
    const std::size_t begin = is_part ? next.form->read_begin : 0;
    const std::size_t whole = (is_part ? next.form->read_end : next.bytes) - begin;
    const std::size_t count = whole < most_bytes ? whole : most_bytes;
    bytes.resize(bytes.size() + count);
    // Another thread's call may be setting it up just now, and this read is hidden from sanitizers.
    gpu_backend()->peek(next.contents + begin, bytes.data() + bytes.size() - count, count);
  }
  return bytes;
}

// Runs a job on the GPU, and `finish(outcome)` on the CPU, until all is done or it has failed.
//
// Elements that stop for the CPU may all be waiting for one thing that is set up on first use. So the first
// goes ahead alone, and if that changes what the kernels read, the others go back to the GPU. From the fourth
// time on ever more go ahead, since the function then changes its globals all the time. A very small share of
// the elements is not worth another round.
template <class Finish>
outcome run_to_the_end(const call& call, const placement& chosen, job job, const Finish& finish) {
  const std::int64_t all = job.loops->size();
  std::int64_t on_cpu = 0;
  const auto finish_part = [&](const outcome& part, std::int64_t count) {
    if (count > 0) finish_on_cpu(call, part, count, all, [&] { finish(part); });
    on_cpu += count;
  };
  element_runs remaining;
  for (int round = 0;; ++round, job.only = &remaining) {
    outcome ended = gpu_backend()->run(job);
    if (is_error(chosen, ended)) return ended;
    std::int64_t count = ended.left == outcome::remainder::all ? all : count_elements(ended.for_cpu);
    const std::int64_t ahead = std::int64_t{1} << smaller(round < 3 ? 0 : 3 * (round - 2), 60);
    const bool may_wait =
        ended.left == outcome::remainder::marked && ended.for_gpu.empty() && count > ahead + all / 256;
    if (const std::string before = may_wait ? state_of_globals(chosen.captures) : ""; !before.empty()) {
      element_runs others = std::move(ended.for_cpu);
      ended.for_cpu = take_first_elements(others, ahead);
      finish_part(ended, ahead);
      const bool goes_back = state_of_globals(chosen.captures) != before || (round == 0 && count > all / 2);
      (goes_back ? ended.for_gpu : ended.for_cpu) = std::move(others);
      count = goes_back ? 0 : count - ahead;
    }
    finish_part(ended, count);
    if (ended.for_gpu.empty()) break;
    remaining = std::move(ended.for_gpu);
  }
  if (job.may_repeat)
    note_share_left_to_cpu(*call.code.gpu, static_cast<float>(on_cpu) / static_cast<float>(all));
  return {};
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
