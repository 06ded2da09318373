// The table that UFUNC_LOG=summary prints at exit: what each site's calls have done.
#pragma once

#include <ufunc/detail/process/settings.hpp>
#include <ufunc/detail/seams/plan.hpp>
#include <ufunc/detail/seams/record.hpp>

#include <pthread.h>

#include <cstdio>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Any thread adds to the counts, and the thread that exits reads them. The rest is constant.
struct site_totals {
  static constexpr int most_gpus = 64;

  const site* description = nullptr;  // null for the copies that no call makes
  // Copies, since the library that holds the site may be unloaded.
  std::string name;
  std::string method;
  site_totals* earlier = nullptr;
  std::array<std::atomic<std::int64_t>, 1 + most_gpus> calls{};  // on the CPU, and then on each GPU
  std::atomic<std::int64_t> bytes_to_gpu{0};
  std::atomic<std::int64_t> bytes_from_gpu{0};
  std::atomic<std::int64_t> finished_on_cpu{0};

  void count_call(int device) { ++calls[device == on_host ? 0 : static_cast<std::size_t>(device) + 1]; }
};

class call_summary {
 public:
  // Null unless the summary was asked for. It is never destroyed, since other threads may call until the end.
  [[gnu::visibility("default")]] static call_summary* instance() {
    static call_summary* const only = wants_summary() ? start() : nullptr;
    return only;
  }

  site_totals& totals_of(const record& code) {
    return find_or_add(code.description, code.name,
                       method_of(code.description->kind, code.description->known));
  }
  site_totals& other_copies() { return find_or_add(nullptr, "(copies outside calls)", ""); }

 private:
  static call_summary* start() {
    static_cast<void>(std::atexit([] { instance()->print(); }));
    // A child reports only its own calls.
    pthread_atfork(nullptr, nullptr, [] { instance()->latest_ = nullptr; });
    return new call_summary;
  }

  site_totals& find_or_add(const site* description, const char* name, const char* method) {
    for (site_totals* latest = latest_;;) {
      for (site_totals* known = latest; known != nullptr; known = known->earlier) {
        if (known->description == description && known->name == name) return *known;
      }
      auto* added = new site_totals{description, name, method, latest};
      if (latest_.compare_exchange_strong(latest, added)) return *added;
      delete added;
    }
  }

  static std::string row_of(const site_totals& totals) {
    long long calls = 0;
    std::string places;
    for (std::size_t at = 0; at < totals.calls.size(); ++at) {
      const std::int64_t count = totals.calls[at];
      if (count == 0) continue;
      places +=
          message(calls == 0 ? ": " : ", ", count, " on ", at == 0 ? cpu : gpu(static_cast<int>(at) - 1));
      calls += count;
    }
    std::array<char, 128> numbers{};
    std::snprintf(numbers.data(), numbers.size(), "ufunc: %9lld %14lld %14lld %15lld  ", calls,
                  static_cast<long long>(totals.bytes_to_gpu), static_cast<long long>(totals.bytes_from_gpu),
                  static_cast<long long>(totals.finished_on_cpu));
    return numbers.data() + totals.name + totals.method + places + "\n";
  }

  // In one write, so that the tables of several processes do not mix.
  void print() const {
    std::string rows;
    for (const site_totals* next = latest_; next != nullptr; next = next->earlier)
      rows.insert(0, row_of(*next));
    if (rows.empty()) return;
    rows.insert(0, "ufunc:     calls   bytes to GPU bytes from GPU finished on CPU  function and places\n");
    static_cast<void>(std::fputs(rows.c_str(), stderr));
  }

  std::atomic<site_totals*> latest_{nullptr};
};

// Of the innermost call that this thread is making, if there is a summary.
[[gnu::visibility("default")]] inline thread_local constinit site_totals* totals_of_current_call = nullptr;

// Counts bytes that cross the bus, for the call of the thread that makes it. Any thread may then use it.
class bus_meter {
 public:
  void to_gpu(std::size_t bytes) const { add(&site_totals::bytes_to_gpu, bytes); }
  void from_gpu(std::size_t bytes) const { add(&site_totals::bytes_from_gpu, bytes); }

 private:
  void add(std::atomic<std::int64_t> site_totals::* count, std::size_t bytes) const {
    call_summary* const summary = call_summary::instance();
    if (summary == nullptr) return;
    (totals_ != nullptr ? *totals_ : summary->other_copies()).*count += static_cast<std::int64_t>(bytes);
  }

  site_totals* totals_ = totals_of_current_call;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
