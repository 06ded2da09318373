// What becomes of the elements that a kernel leaves unfinished: the CPU finishes them, or the call fails.
#pragma once

#include <ufunc/detail/engine/dispatch.hpp>

#include <bit>

namespace ufunc::detail {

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
[[noreturn, gnu::cold]] void raise_failure(const call& work, const placement& chosen, const outcome& ended,
                                           const shape& coordinates, const shape& extents,
                                           const Repeat& repeat) {
  const stop& where = *ended.where;
  if (where.kind == stop_kind::thrown && can_run_on_cpu(chosen, ended)) repeat();
  std::int64_t element = 0;
  for (std::size_t axis = 0; axis < extents.size(); ++axis)
    element = element * extents[axis] + coordinates[axis];
  throw kernel_error(
      message(where.file, ":", where.line, ": ", work.code.name, " failed on the GPU at element ", element,
              ", index ", coordinates, " of shape ", extents, ": ", failure_in_words(ended)),
      where.file, where.line, element);
}

inline bool is_error(const placement& chosen, const outcome& ended) {
  return ended.where != nullptr && (ended.has_failed() || !can_run_on_cpu(chosen, ended));
}

// Counts the elements that `finish()` does on the CPU. The function may itself make calls, which note their
// own runs.
template <class Finish>
[[gnu::cold]] void finish_on_cpu(const call& work, const outcome& ended, std::int64_t all,
                                 const Finish& finish) {
  const auto run = std::make_unique<run_record>(last_run_record);
  finish();
  if (work.settings.is_internal) return;
  const std::string cause =
      message(ended.where->file, ":", ended.where->line, ": ", why_cpu_is_needed(ended));
  if (run->finished_on_cpu == 0) {
    run->set_detail(cause.c_str());
    run->detail_source = nullptr;
  }
  std::int64_t count = ended.left == outcome::remainder::all ? all : 0;
  for (const std::uint32_t word : ended.for_cpu) count += std::popcount(word);
  run->finished_on_cpu += count;
  last_run_record = *run;
  if (!settings().log) return;
  static_cast<void>(std::fputs(message("ufunc: ", work.code.name, ": the CPU finished ", count, " of ", all,
                                       " elements: ", cause, "\n")
                                   .c_str(),
                               stderr));
}

// Calls `visit(part)` for each run of marked elements from `begin` to `end`, as a plan of one axis.
template <class Visit>
void for_each_marked_run(const plan& loops, const element_marks& marks, std::int64_t begin, std::int64_t end,
                         const Visit& visit) {
  const auto is_marked = [&](std::int64_t element) {
    return (marks[static_cast<std::size_t>(element / 32)] >> element % 32 & 1) != 0;
  };
  const auto last = static_cast<std::size_t>(loops.rank - 1);
  const auto part = std::make_unique<plan>(loops);
  part->rank = 1;
  for (std::int64_t first = begin, count = 1; first < end; first += count) {
    count = marks[static_cast<std::size_t>(first / 32)] == 0 ? 32 - first % 32 : 1;
    if (!is_marked(first)) continue;
    while (first + count < end && (first + count) % loops.shape[last] != 0 && is_marked(first + count))
      ++count;
    part->shape[0] = count;
    for (std::size_t k = 0; k < static_cast<std::size_t>(loops.operand_count); ++k) {
      const operand& whole = loops.operands[k];
      std::int64_t offset = 0;
      std::int64_t rest = first;
      for (std::size_t axis = last + 1; axis-- > 0; rest /= loops.shape[axis])
        offset += rest % loops.shape[axis] * whole.stride_bytes[axis];
      part->operands[k].data = offset_by(whole.data, offset);
      part->operands[k].stride_bytes[0] = whole.stride_bytes[last];
    }
    visit(*part);
  }
}

// Runs `use(a call whose arguments are all on the host)`, and takes what it writes to where that belongs.
template <class Use>
void with_arguments_on_host(const call& work, const Use& use) {
  std::vector<argument> arguments(work.arguments.begin(), work.arguments.end());
  call moved = work;
  moved.arguments = arguments;
  stand_ins copies(moved);
  copies.gather_on(on_host, true);
  use(moved);
  copies.write_back();
}

// Runs a job on the GPU, and `finish(moved call, outcome)` on the CPU, until all is done or it has failed.
template <class Finish>
outcome run_to_the_end(const call& work, const placement& chosen, job task, const Finish& finish) {
  for (element_marks remaining;; task.only = &remaining) {
    outcome ended = gpu_backend()->run(task);
    if (ended.where == nullptr || is_error(chosen, ended)) return ended;
    finish_on_cpu(work, ended, task.loops->size(),
                  [&] { with_arguments_on_host(work, [&](const call& moved) { finish(moved, ended); }); });
    if (ended.for_gpu.empty()) return {};
    remaining = std::move(ended.for_gpu);
  }
}

}  // namespace ufunc::detail
