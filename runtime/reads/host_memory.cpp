// See host_memory.hpp. The system calls are made directly, because the sanitizers intercept their wrappers.
#include "host_memory.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <ranges>
#include <string>
#include <utility>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

// `move(done)` returns how many more bytes it has moved, as a system call does.
template <class Move>
bool move_all(std::size_t bytes, const Move& move) {
  for (std::size_t done = 0; done < bytes;) {
    const long moved = move(done);
    if (moved <= 0) return false;
    done += static_cast<std::size_t>(moved);
  }
  return true;
}

bool read_as_debugger(std::uintptr_t from, char* to, std::size_t bytes) {
  return move_all(bytes, [&](std::size_t done) {
    const iovec local{to + done, bytes - done};
    const iovec remote{reinterpret_cast<void*>(from + done), bytes - done};
    return syscall(SYS_process_vm_readv, getpid(), &local, 1UL, &remote, 1UL, 0UL);
  });
}

// A write to a pipe fails on a bad address too, and every sandbox allows it.
bool read_through_pipe(std::uintptr_t from, char* to, std::size_t bytes) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return false;
  const bool is_whole = move_all(bytes, [&](std::size_t done) {
    const long written = syscall(SYS_write, ends[1], from + done, bytes - done);
    return written <= 0 ? written : syscall(SYS_read, ends[0], to + done, written);
  });
  close(ends[0]);
  close(ends[1]);
  return is_whole;
}

}  // namespace

bool read_host_memory(std::uintptr_t from, void* to, std::size_t bytes) noexcept {
  static std::atomic<bool> is_forbidden{false};
  const int callers_errno = std::exchange(errno, 0);
  bool is_whole =
      !is_forbidden.load(std::memory_order_relaxed) && read_as_debugger(from, static_cast<char*>(to), bytes);
  if (errno == EPERM || errno == ENOSYS || errno == EACCES)
    is_forbidden.store(true, std::memory_order_relaxed);
  if (!is_whole && is_forbidden.load(std::memory_order_relaxed))
    is_whole = read_through_pipe(from, static_cast<char*>(to), bytes);
  errno = callers_errno;
  return is_whole;
}

// Each line starts like "7f3a00000000-7f3a00021000 rw-p".
memory_areas::memory_areas() {
  std::ifstream list("/proc/self/maps");
  for (std::string line; std::getline(list, line);) {
    const char* const stop = line.data() + line.size();
    address_range area;
    const char* next = std::from_chars(line.data(), stop, area.begin, 16).ptr;
    next = std::from_chars(next + 1, stop, area.end, 16).ptr;
    if (next[1] == 'r') areas_.push_back(area);
  }
}

address_range memory_areas::near(std::uintptr_t address, std::size_t radius) const {
  const auto area = std::ranges::upper_bound(areas_, address, {}, &address_range::end);
  if (area == areas_.end() || !area->holds(address)) return pages_around({address, address + 1});
  address_range found = pages_around({address - std::min(radius, address - area->begin),
                                      address + std::min(radius + 1, area->end - address)});
  // A file may be mapped with room beyond its end, which cannot be read.
  if (!is_readable(found.end - 1)) {
    const auto pages = std::views::iota(address / page_bytes + 1, found.end / page_bytes);
    found.end = page_bytes * *std::ranges::partition_point(
                                 pages, [](std::uintptr_t page) { return is_readable(page * page_bytes); });
  }
  return found;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
