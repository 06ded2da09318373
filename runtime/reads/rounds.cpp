// See rounds.hpp.
#include "rounds.hpp"

#include "call_packet.hpp"
#include "host_memory.hpp"
#include "stops.hpp"

#include <algorithm>
#include <optional>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

// Fetches reach twice as far in each round, so only a chain through ever new areas of memory gets this far.
constexpr int most_fetching_rounds = 64;

bool has_host_output(const job& job) {
  for (int k = 0; k < job.loops->operand_count; ++k) {
    const operand& array = job.loops->operands[static_cast<std::size_t>(k)];
    if (slot_of_operand(*job.code->description, k).is_written() && array.device == on_host) return true;
  }
  return false;
}

class round_runner {
 public:
  round_runner(device_port& port, const job& job, call_packet& packet)
      : port_(port),
        job_(job),
        packet_(packet),
        resumes_(job.resumes_elements() && job.code->gpu->traits.can_resume) {
    if (job.only != nullptr) pending_ = marks_of(*job.only, job.loops->size());
  }

  outcome run() {
    try {
      packet_.read_host();
      reader_.emplace(port_, *job_.code->gpu, resumes_ ? job_.loops->size() : 0);
      if (const std::optional<outcome> bad = check_offsets()) return *bad;
      for (;;) {
        std::optional<round_stops> stops = run_round(job_);
        if (!stops) {
          packet_.write_back();
          break;
        }
        if (!stops->for_cpu.empty()) {
          leave_to_cpu(stops->first[kernels::needs_cpu], {}, "");
          result_.for_cpu = for_cpu_.empty()
                                ? std::move(stops->for_cpu)
                                : runs_of(either(for_cpu_, marks_of(stops->for_cpu, job_.loops->size())));
          return result_;
        }
        if (job_.restore != nullptr) job_.restore(job_.restore_context);
        if (!prepare_next_round(*stops)) break;
      }
    } catch (const out_of_device_memory&) {
      if (last_stop_.where == nullptr && job_.only == nullptr) throw;
      leave_to_cpu(
          last_stop_.where != nullptr ? last_stop_ : round_stops::first_stop{job_.code->gpu->stops, 0},
          pending_, "what it reads does not fit in the GPU's memory");
    }
    if (result_.left != outcome::remainder::none) result_.for_cpu = runs_of(for_cpu_);
    return result_;
  }

 private:
  // Offsets in GPU memory have not been seen by the host.
  std::optional<outcome> check_offsets() {
    if (job_.segments.device == on_host) return std::nullopt;
    job check = job_;
    check.only_check = true;
    const std::optional<round_stops> stops = run_round(check);
    if (!stops) return std::nullopt;
    return outcome{.where = stops->first[kernels::failed].where};
  }

  std::optional<round_stops> run_round(const job& job) {
    std::shared_ptr<storage> only;
    if (!pending_.empty()) {
      only = port_.allocate(pending_.size() * sizeof pending_[0], device_port::lifetime::this_call);
      port_.upload(pending_.data(), only->data, pending_.size() * sizeof pending_[0]);
    }
    kernels::stop_report report = reader_->report();
    report.only = only != nullptr ? reinterpret_cast<const kernels::u32*>(only->data) : nullptr;
    port_.launch(job, packet_.inputs_for(report, holds_back_output_));
    return reader_->collect();
  }

  // Returns whether there is to be another round. If not, the result is set.
  bool prepare_next_round(const round_stops& stops) {
    const bool was_general = !resumes_ || job_.code->description->kind != family::map || !pending_.empty() ||
                             packet_.looked_up().searches();
    pending_ = either(stops.failed_or_printed, stops.others);
    last_stop_ = earliest(stops, {kernels::failed, kernels::missed, kernels::strayed, kernels::uninitialised,
                                  kernels::needs_cpu, kernels::printed});
    // Only the general body says at what addresses elements have stopped, and in most sites which have.
    const bool needs_addresses = stops.has(kernels::missed) || stops.has(kernels::strayed);
    if (!was_general && (needs_addresses || !job_.code->gpu->traits.needs_cpu)) return true;
    const char* cause = "";
    if (can_repeat() && ++fetching_rounds_ > most_fetching_rounds) {
      cause = "its pointers led to ever more places in memory";
    } else if (can_repeat()) {
      const bool has_widened = !stops.strays.empty() && packet_.widen_tables(stops.strays);
      const fetcher::growth fetched =
          stops.misses.empty() ? fetcher::growth::nothing_to_add : packet_.looked_up().fetch(stops.misses);
      if (fetched == fetcher::growth::too_slow) {
        cause = "what it reads would take longer to copy than to compute on";
      } else if (has_widened || fetched == fetcher::growth::grew) {
        return true;
      }
    }
    if (stops.has(kernels::uninitialised) && !fails_before(stops, kernels::uninitialised))
      return initialise(stops);
    if (is_lost(stops, kernels::missed, stops.misses) || is_lost(stops, kernels::strayed, stops.strays))
      return false;

    const round_stops::first_stop for_cpu =
        earliest(stops, {kernels::missed, kernels::strayed, kernels::needs_cpu});
    if (for_cpu.where != nullptr) {
      if (*cause == '\0' && for_cpu.where->kind == stop_kind::missed)
        cause = "it followed a misaligned pointer";
      leave_to_cpu(for_cpu, stops.others, for_cpu.where->kind == stop_kind::missed ? cause : "");
      if (!resumes_) return false;
    }
    // What is left has no more need of the host, and so runs just once more.
    const bool has_held_back = stops.has(kernels::printed) || (stops.has(kernels::failed) && prints());
    if (has_held_back && std::exchange(holds_back_output_, false)) {
      pending_ = stops.failed_or_printed;
      return true;
    }
    if (stops.has(kernels::failed)) fail(stops.first[kernels::failed]);
    return false;
  }

  bool can_repeat() const { return resumes_ || job_.can_restart; }

  bool prints() const {
    const gpu_code& code = *job_.code->gpu;
    return std::any_of(code.stops, code.stops + code.stop_count,
                       [](const stop& next) { return next.kind == stop_kind::printed; });
  }

  static round_stops::first_stop earliest(const round_stops& stops,
                                          std::initializer_list<kernels::stop_group> groups) {
    round_stops::first_stop found;
    for (const kernels::stop_group group : groups) {
      if (stops.has(group) && (found.where == nullptr || stops.first[group].element < found.element))
        found = stops.first[group];
    }
    return found;
  }

  // A plain loop would never have come to the later element.
  bool fails_before(const round_stops& stops, kernels::stop_group group) const {
    return resumes_ && stops.has(kernels::failed) &&
           stops.first[kernels::failed].element < stops.first[group].element;
  }

  // Only the first element's static is initialised, since its initialiser may change what the others do.
  bool initialise(const round_stops& stops) {
    const round_stops::first_stop first = stops.first[kernels::uninitialised];
    if (first.where->initialise != nullptr) {
      first.where->initialise();
      --fetching_rounds_;
      packet_.read_host();
      return true;
    }
    element_marks alone(pending_.size());
    if (resumes_) {
      const auto word = static_cast<std::size_t>(first.element / 32);
      alone[word] = 1U << first.element % 32;
      pending_[word] &= ~alone[word];
      result_.for_gpu = runs_of(pending_);
    }
    leave_to_cpu(first, alone, "");
    return false;
  }

  // Whether the elements of the group cannot be finished anywhere. The call has then failed.
  bool is_lost(const round_stops& stops, kernels::stop_group group,
               const std::vector<std::uintptr_t>& addresses) {
    if (!stops.has(group) || fails_before(stops, group)) return false;
    const auto wild = std::ranges::find_if(addresses, [&](std::uintptr_t at) {
      return !is_readable(at) &&
             (group == kernels::strayed ||
              port_.classify(reinterpret_cast<const void*>(at)).ordinal != port_.ordinal());
    });
    // The CPU would make a loop's stray write. Only a pointer from data() may rightly leave its table.
    const bool is_wrong = group == kernels::strayed && job_.code->description->is_loop() &&
                          !job_.code->gpu->traits.leaves_spans;
    if (wild == addresses.end() && can_repeat() && !is_wrong) return false;
    fail(stops.first[group]);
    result_.cause = wild != addresses.end() ? "where there is no memory that it may read"
                                            : "which the GPU has no copy of";
    if (!addresses.empty()) result_.address = wild != addresses.end() ? *wild : addresses.front();
    return true;
  }

  void fail(round_stops::first_stop first) {
    result_ = {
        .where = first.where, .element = first.element, .reads_gpu_memory = packet_.reads_gpu_memory()};
  }

  void leave_to_cpu(round_stops::first_stop first, const element_marks& marks, const char* cause) {
    if (result_.where == nullptr) {
      result_.where = first.where;
      result_.element = first.element;
      result_.cause = cause;
    }
    result_.reads_gpu_memory = packet_.reads_gpu_memory();
    result_.left = resumes_ ? outcome::remainder::marked : outcome::remainder::all;
    for_cpu_ = either(std::move(for_cpu_), marks);
  }

  device_port& port_;
  const job& job_;
  call_packet& packet_;
  bool resumes_;
  bool holds_back_output_ = can_repeat();
  int fetching_rounds_ = 0;
  std::optional<stop_reader> reader_;
  element_marks pending_;  // the elements of the next round; empty for all
  element_marks for_cpu_;
  round_stops::first_stop last_stop_;
  outcome result_;
};

// A graph cannot stop for the host, so the statics that it might reach are initialised now.
bool initialise_for_graph(const job& job) {
  const gpu_code& code = *job.code->gpu;
  for (const stop& next : std::span(code.stops, static_cast<std::size_t>(code.stop_count))) {
    if (next.initialise != nullptr) next.initialise();
  }
  return may_repeat(code, capture_list(*job.code, job.state, job.stream));
}

}  // namespace

outcome run_rounds(device_port& port, const job& job) {
  const gpu_code& code = *job.code->gpu;
  const bool must_wait =
      code.traits.can_fail || job.only_check || job.checks_rows || job.segments.device != on_host;
  if (must_wait)
    port.require_no_capture("it must wait to see whether the function failed or an index was bad");
  if (job.writes_host_tables) port.require_no_capture("it writes to the host's memory");
  const bool repeats = job.may_repeat && (!port.is_capturing() || initialise_for_graph(job));
  if (repeats)
    port.require_no_capture("it must wait to see whether the function needs more of the host's memory");

  call_packet packet(port, job);
  if (must_wait || repeats || job.writes_host_tables || (code.stop_count > 0 && has_host_output(job)))
    return round_runner(port, job, packet).run();
  packet.read_host();
  port.launch(
      job, packet.inputs_for(code.stop_count > 0 ? late_report(port, code) : kernels::stop_report{}, false));
  return {};
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
