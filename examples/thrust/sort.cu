// Computes keys with ufunc and sorts them with Thrust, in one stream. Built with nvcc.
#include <ufunc/thrust.hpp>
#include <ufunc/ufunc.hpp>

#include <thrust/device_vector.h>
#include <thrust/sort.h>

#include <algorithm>
#include <cstdio>
#include <random>

#include "keys.hpp"

int main() {
  if (!ufunc::gpu_status().available)
    return std::printf("Thrust needs a GPU: %s\n", ufunc::gpu_status().reason.c_str()), 77;
  std::vector<float> coordinates(1 << 20);
  std::generate(coordinates.begin(), coordinates.end(), [bits = std::minstd_rand()]() mutable {
    return std::uniform_real_distribution<float>()(bits);
  });
  const thrust::device_vector<float> x(coordinates);
  thrust::device_vector<float> y(x.size());
  ufunc::copy(ufunc::view(coordinates).flip(0), ufunc::out(y));
  thrust::device_vector<std::uint32_t> keys(x.size());

  cudaStream_t stream = nullptr;
  if (cudaStreamCreate(&stream) != cudaSuccess) return 1;
  morton_key()(x, y, ufunc::out(keys), ufunc::stream(stream));
  const ufunc::place where = ufunc::last_run().place;
  thrust::sort(thrust::cuda::par_nosync.on(stream), keys.begin(), keys.end());
  const std::vector<std::uint32_t> sorted = ufunc::view(keys).to_vector(ufunc::stream(stream));

  auto expected = morton_key()(coordinates, ufunc::view(coordinates).flip(0), ufunc::on(ufunc::cpu));
  std::sort(expected.begin(), expected.end());
  std::printf("keys from %u to %u, computed on %s\n", sorted.front(), sorted.back(),
              to_string(where).c_str());
  return where == ufunc::gpu && sorted == expected.to_vector() ? 0 : 1;
}
