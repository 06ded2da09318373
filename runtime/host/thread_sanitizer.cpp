// Clang's ThreadSanitizer calls these, but the library of g++ 12 lacks them. It checks the plain ones.
#include <cstring>

extern "C" {
[[gnu::weak]] void* __tsan_memcpy(void* to, const void* from, std::size_t bytes) {
  return std::memcpy(to, from, bytes);
}
[[gnu::weak]] void* __tsan_memmove(void* to, const void* from, std::size_t bytes) {
  return std::memmove(to, from, bytes);
}
[[gnu::weak]] void* __tsan_memset(void* to, int value, std::size_t bytes) {
  return std::memset(to, value, bytes);
}
}
