// Times a call, and prints "workload peer seconds" for tests/bench/run to read.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

namespace bench {

// BENCH_ONLY is a comma-separated list of workloads; a '*' ends a prefix.
inline bool is_wanted(const std::string& workload) {
  const char* given = std::getenv("BENCH_ONLY");
  if (given == nullptr) return true;
  const std::string list = "," + std::string(given) + ",";
  for (std::size_t length = 0; length <= workload.size(); ++length) {
    if (list.find("," + workload.substr(0, length) + "*,") != std::string::npos) return true;
  }
  return list.find("," + workload + ",") != std::string::npos;
}

inline void print_result(const std::string& workload, const char* peer, double value) {
  std::printf("%s %s %.6g\n", workload.c_str(), peer, value);
  std::fflush(stdout);
}

// Seconds a call, for each of several batches, in rising order. `wait` ends a batch.
template <class Call, class Wait>
std::vector<double> time_batches(int batches, int calls, const Call& call, const Wait& wait) {
  std::vector<double> times;
  for (int batch = -1; batch < batches; ++batch) {
    const auto start = std::chrono::steady_clock::now();
    for (int next = 0; next < calls; ++next) call();
    wait();
    if (batch >= 0)
      times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() /
                      calls);
  }
  std::sort(times.begin(), times.end());
  return times;
}

template <class Call, class Wait>
void report_median(const std::string& workload, const char* peer, int calls, const Call& call,
                   const Wait& wait) {
  if (!is_wanted(workload)) return;
  // A busy card lowers its clock, which would charge each workload for the one before it.
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  print_result(workload, peer, time_batches(5, calls, call, wait)[2]);
}

// A batch lasts about 5 ms. The line ends with a checksum: the sum of the squares of what `results` returns.
template <class Call, class Wait, class Results>
void report_applied(const std::string& workload, const char* peer, const Call& call, const Wait& wait,
                    const Results& results) {
  if (!is_wanted(workload)) return;
  call();
  wait();
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  const auto calls = static_cast<int>(std::clamp(0.005 / time_batches(1, 1, call, wait)[0], 1.0, 200.0));
  const double seconds = time_batches(5, calls, call, wait)[2];
  double checksum = 0;
  for (const auto value : results()) checksum += static_cast<double>(value) * static_cast<double>(value);
  std::printf("%s %s %.6g %.6g\n", workload.c_str(), peer, seconds, checksum);
  std::fflush(stdout);
}

// For the CPU, where only other programs make a run slower. The result is for one of `elements`.
template <class Call>
void report_best(const std::string& workload, const char* peer, double elements, const Call& call,
                 int calls = 1) {
  if (is_wanted(workload)) print_result(workload, peer, time_batches(7, calls, call, [] {})[0] / elements);
}

}  // namespace bench
