// Where data lives and where a call runs.
#pragma once

#include <ufunc/error.hpp>

#include <string>

namespace ufunc::inline UFUNC_DETAIL_ABI {

class place {
 public:
  enum class side : unsigned char { cpu, gpu, automatic };

  constexpr place() = default;
  constexpr explicit place(side which) : side_(which) {}

  // `gpu(1)` is the GPU with that ordinal. A bad one is reported by the call that uses it.
  constexpr place operator()(int ordinal) const {
    if (!is_gpu())
      throw error(
          "ufunc: only a GPU has an ordinal; write ufunc::gpu(n), or plain ufunc::cpu or ufunc::automatic");
    place chosen(side::gpu);
    chosen.ordinal_ = ordinal;
    chosen.has_ordinal_ = true;
    return chosen;
  }

  constexpr bool is_cpu() const { return side_ == side::cpu; }
  constexpr bool is_gpu() const { return side_ == side::gpu; }
  constexpr bool is_automatic() const { return side_ == side::automatic; }
  // False for plain `gpu`, which means the calling thread's current device.
  constexpr bool has_ordinal() const { return has_ordinal_; }
  constexpr int ordinal() const { return ordinal_; }

  // Plain `gpu` equals every GPU, so that `a.place() == ufunc::gpu` asks what it seems to.
  friend constexpr bool operator==(place a, place b) {
    return a.side_ == b.side_ && (!a.has_ordinal_ || !b.has_ordinal_ || a.ordinal_ == b.ordinal_);
  }

 private:
  side side_ = side::cpu;
  bool has_ordinal_ = false;
  int ordinal_ = 0;
};

inline constexpr place cpu{place::side::cpu};
inline constexpr place gpu{place::side::gpu};
inline constexpr place automatic{place::side::automatic};

// "cpu", "gpu", "gpu(1)" or "automatic".
inline std::string to_string(place where) {
  if (!where.is_gpu()) return where.is_cpu() ? "cpu" : "automatic";
  return where.has_ordinal() ? "gpu(" + std::to_string(where.ordinal()) + ")" : "gpu";
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI
