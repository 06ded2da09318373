// The emulator is the only GPU that CI has, so it must not pass a kernel that a real one would fault on.
#include <support/printed_backend.hpp>
#include <support/sides.hpp>

using namespace ufunc::test;

namespace {

std::string with_read_at(std::string source, const std::string& address) {
  const std::string right = "load<u32>(as_global_0)";
  return source.replace(source.find(right), right.size(), "load<u32>(" + address + ")");
}

}  // namespace

TEST_EVERYWHERE("the emulator fails a read of the host's memory, or of more than was copied") {
  const int value = 42;
  const std::vector<const int*> pointers{&value};
  const auto follow = ufunc::vectorize([] UFUNC(const int* to) { return *to; });
  CHECK(follow(pointers).item() == 42);
  if (!here.is_emulated) return;
  emulator.edit_source = [](const std::string& source) {
    return with_read_at(source, "load<pointer>(local0)");
  };
  CHECK_FAILS(std::logic_error, "would fault", follow(pointers));
  emulator.edit_source = [](const std::string& source) {
    return with_read_at(source, "as_global_0 + (1ll << 40)");
  };
  CHECK_FAILS(std::logic_error, "would fault", follow(pointers));
  emulator = {};
}
