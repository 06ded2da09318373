// What the code in this folder needs of a GPU: one device and one stream, for the length of one call. The
// tests' emulator provides it too, and so runs the same code.
#pragma once

#include "../driver/pointers.hpp"
#include "../launch/launch.hpp"

#include <functional>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// Everything is in the stream's order, and may throw the library's errors.
class device_port {
 public:
  enum class lifetime : std::uint8_t { this_call, any };

  // Stands for the device and its context.
  virtual const void* identity() const = 0;
  virtual int ordinal() const = 0;
  virtual bool is_capturing() const = 0;
  // Throws if the stream is being captured in a graph. `cause` completes "because".
  virtual void require_no_capture(const char* cause) const = 0;
  virtual pointer_facts classify(const void* pointer) const = 0;

  // Aligned to 256 bytes.
  virtual std::shared_ptr<storage> allocate(std::size_t bytes, lifetime how_long) = 0;
  // Orders the call after the writes to an array, and the array's free after the call. If the owner is not
  // known, it is found from the address, which is in GPU memory.
  virtual void will_read(storage* owner, const void* address) = 0;
  // Likewise, and also after its reads and before all later uses.
  virtual void will_write(storage* owner, const void* address) = 0;
  // Orders the call after the writes to every array.
  virtual void will_read_any_array() = 0;

  virtual void upload(const void* from, std::byte* to, std::size_t bytes) = 0;
  // Uploads what `fill(offset, to, bytes)` writes, piece by piece; any thread may call it.
  virtual void upload(const std::function<void(std::size_t, std::byte*, std::size_t)>& fill, std::byte* to,
                      std::size_t bytes) = 0;
  // Waits for the copy.
  virtual void download(const std::byte* from, void* to, std::size_t bytes) = 0;
  virtual void zero(std::byte* data, std::size_t bytes) = 0;
  virtual void wait() = 0;

  struct board_memory {
    std::byte* data;
    std::uint64_t* notice;
  };
  // Zeros, for the rest of the call. The call asks once at most.
  virtual board_memory take_board(std::size_t bytes) = 0;
  // Says whether the board is idle and all zeros again, so that a later call may have it.
  virtual void set_board_clean(bool is_clean) = 0;
  // The notice for kernels that their calls do not wait for.
  virtual std::uint64_t* late_notice() = 0;

  // Takes host operands to the GPU and back, if there are any.
  virtual void launch(const job& job, const launch_inputs& inputs) = 0;

 protected:
  ~device_port() = default;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
