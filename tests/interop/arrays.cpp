// Other libraries' arrays as operands.
#include <support/sides.hpp>

#if __has_include(<Eigen/Core>)
#include <ufunc/eigen.hpp>
#endif
#if __has_include(<dlpack/dlpack.h>)
#include <ufunc/dlpack.hpp>
#endif
#if __has_include(<cuda/std/mdspan>)
#include <cuda/std/mdspan>
#include <ufunc/mdspan.hpp>
#endif

using std::vector;
using ufunc::out;

TEST_CASE("Eigen's matrices, maps and blocks are used in place") {
#if __has_include(<Eigen/Core>)
  Eigen::MatrixXd m = Eigen::MatrixXd::Zero(3, 4);
  const std::array<double, 2> steps{1, 2};
  ufunc::add(Eigen::Map<const Eigen::Vector2d>(steps.data()), ufunc::index(0), out(m.block(1, 2, 2, 2)),
             ufunc::on(ufunc::cpu));
  ufunc::add(m.row(2), 10.0, out(m.row(0)), ufunc::on(ufunc::cpu));
  CHECK((m == Eigen::MatrixXd{{10, 10, 12, 13}, {0, 0, 1, 2}, {0, 0, 2, 3}}));
  CHECK(ufunc::view(m).data() == m.data());
#else
  SKIP("Eigen is not installed");
#endif
}

TEST_CASE("an mdspan of any strided layout is used in place") {
#if __has_include(<cuda/std/mdspan>)
  vector<int> items(6);
  const cuda::std::mdspan<int, cuda::std::dextents<int, 2>, cuda::std::layout_left> columns(items.data(), 2,
                                                                                            3);
  ufunc::copy(ufunc::iota(6).reshape({2, 3}), out(columns), ufunc::on(ufunc::cpu));
  CHECK(items == vector{0, 3, 1, 4, 2, 5});
#else
  SKIP("no mdspan is installed");
#endif
}

TEST_CASE("DLPack tensors go both ways, wherever the array is, and are deleted once") {
#if __has_include(<dlpack/dlpack.h>)
  DLManagedTensor* tensor =
      ufunc::to_dlpack(ufunc::to(ufunc::automatic, vector{1, 2, 3, 4, 5, 6}).reshape({2, 3}).transpose());
  CHECK((tensor->dl_tensor.device.device_type == kDLCUDA) == ufunc::gpu_status().available);
  CHECK(tensor->dl_tensor.strides[1] == 3);
  static int deletions = 0;
  static void (*const own_deleter)(DLManagedTensor*) = tensor->deleter;
  tensor->deleter = [](DLManagedTensor* self) { ++deletions, own_deleter(self); };
  CHECK_FAILS(ufunc::error, "holds int32, not float32", ufunc::from_dlpack<float>(tensor));
  {
    const auto column = ufunc::from_dlpack<int>(tensor).select(1, 1);
    CHECK(column.to_vector() == vector{4, 5, 6});
    CHECK(deletions == 0);
  }
  CHECK(deletions == 1);
#else
  SKIP("DLPack is not installed");
#endif
}

TEST_CASE("a DLPack tensor that is a copy can be written, and a read-only one cannot") {
#if __has_include(<dlpack/dlpack.h>)
  // Debian's DLPack is older than DLManagedTensorVersioned.
  struct versioned {
    struct {
      std::uint32_t major = 1;
    } version;
    void (*deleter)(versioned*) = nullptr;
    std::uint64_t flags = 0;
    DLTensor dl_tensor{};
  } tensor;
  constexpr std::uint64_t read_only = 1;
  constexpr std::uint64_t is_copied = 2;
  int item = 4;
  tensor.dl_tensor = {&item, {kDLCPU, 0}, 0, {kDLInt, 32, 1}, nullptr, nullptr, 0};
  tensor.flags = is_copied;
  ufunc::add(1, 2, ufunc::out(ufunc::from_dlpack<int>(&tensor)));
  tensor.flags = read_only;
  CHECK_FAILS(ufunc::error, "read-only", ufunc::from_dlpack<int>(&tensor));
  CHECK(ufunc::from_dlpack<const int>(&tensor).item() == 3);
#else
  SKIP("DLPack is not installed");
#endif
}
