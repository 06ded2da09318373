// Starts each GPU once, with all that the layers below keep for it, and finds it again by its ordinal.
#pragma once

#include "../driver/device.hpp"

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// Loads the driver and readies the device if need be; cheap afterwards. Throws gpu_unavailable.
device& open_device(int ordinal);

// For the rest of a call that has opened the device already. It spares the driver a question.
device& opened_device(int ordinal) noexcept;

// As open_device, but returns null instead of throwing. It also notices another library's fault. A start that
// failed for a passing cause is tried again, though not at every call if that would be slow.
device* try_open_device(int ordinal) noexcept;

// Whether the driver is broken, or the device would not give a context: worth a word to the user.
bool failed_to_start(int ordinal);

// The device if it is open and alive. Never loads the driver.
device* find_open_device(int ordinal) noexcept;

// Whether using the GPU would create no context: one exists, ours or another library's, or none can.
// Never loads the driver unless somebody has.
bool is_start_free() noexcept;

// One more than the highest ordinal that can be opened.
inline constexpr int max_devices = 64;

inline std::atomic<int> preferred_ordinal{0};

// The device of this thread's current context, or else the preferred one. Loads the driver.
int current_ordinal() noexcept;

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
