// The workloads of objects.cpp as a CUDA programmer writes them, over data that was copied to the device by
// hand. It is built with --fmad=false, so that it does the same arithmetic as ufunc and as the host.
#include "object_workloads.hpp"
#include "timing.hpp"

#include <algorithm>
#include <functional>

namespace {

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(result));
  std::exit(1);
}

template <class T>
struct device_range {
  T* data;
  int count;

  __host__ __device__ int size() const { return count; }
  __host__ __device__ const T* begin() const { return data; }
  __host__ __device__ const T* end() const { return data + count; }
  __host__ __device__ const T& operator[](int index) const { return data[index]; }
};

// The objects take less than 512 MiB in all, so they are never freed.
template <class T>
device_range<T> allocate(std::size_t count) {
  T* data = nullptr;
  check(cudaMalloc(&data, count * sizeof(T)));
  return {data, static_cast<int>(count)};
}

template <class T>
void upload(const std::vector<T>& values, device_range<T> target) {
  check(cudaMemcpy(target.data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
}

template <class T>
device_range<T> on_device(const std::vector<T>& values) {
  const device_range<T> placed = allocate<T>(values.size());
  upload(values, placed);
  return placed;
}

constexpr int block_threads = 256;

// A block takes `Items` rows of consecutive elements. Every count here is a multiple of that.
template <int Items, class Input, class Result, class Function>
__global__ void apply(const Input* __restrict__ inputs, Result* __restrict__ results, Function function) {
  const unsigned first = blockIdx.x * (block_threads * Items) + threadIdx.x;
  Input loaded[Items];
  Result computed[Items];
#pragma unroll
  for (int k = 0; k < Items; ++k) loaded[k] = inputs[first + k * block_threads];
#pragma unroll
  for (int k = 0; k < Items; ++k) computed[k] = function(loaded[k]);
#pragma unroll
  for (int k = 0; k < Items; ++k) results[first + k * block_threads] = computed[k];
}

struct timing_options {
  const char* peer = "CUDA";
  int calls = 10;
  // This is work on the host that each call needs before its kernel.
  std::function<void()> prepare = [] {};
};

template <int Items = 1, class Input, class Function, class Plain>
void time_and_check(const std::string& workload, const std::vector<Input>& inputs, const Function& function,
                    const Plain& plain, const timing_options& options = {}) {
  if (!bench::is_wanted(workload)) return;
  using result = decltype(plain(inputs[0]));
  const device_range<Input> placed = on_device(inputs);
  const device_range<result> results = allocate<result>(inputs.size());
  const auto call = [&] {
    options.prepare();
    apply<Items>
        <<<placed.count / (block_threads * Items), block_threads>>>(placed.data, results.data, function);
    check(cudaGetLastError());
  };
  bench::report_median(workload, options.peer, options.calls, call, [] { check(cudaDeviceSynchronize()); });
  std::vector<result> fetched(inputs.size());
  check(cudaMemcpy(fetched.data(), results.data, fetched.size() * sizeof(result), cudaMemcpyDeviceToHost));
  check(cudaFree(placed.data));
  check(cudaFree(results.data));
  bench::check_sample(workload, inputs, fetched, plain);
}

void time_search(const std::string& workload, const std::vector<double>& inputs, std::int64_t knots) {
  const bench::curve_data data(knots);
  const bench::curve placed{on_device(data.knots).data, on_device(data.values).data, knots};
  time_and_check(
      workload, inputs, [placed] __device__(double x) { return bench::interpolate(placed, x); },
      [&](double x) { return bench::interpolate(data.on_host(), x); });
}

// It has the layout of libstdc++'s node.
struct tree_node {
  int colour;
  const tree_node* parent;
  const tree_node* left;
  const tree_node* right;
  double key;
  double value;
};
static_assert(sizeof(tree_node) == sizeof(std::_Rb_tree_node<bench::rate_map::value_type>));

// Returns the root of a copy that has the same shape, with its nodes in the order of the host's addresses.
// Only libstdc++'s own members show that shape.
const tree_node* copy_tree(const bench::rate_map& rates) {
  using host_node = const std::_Rb_tree_node_base*;
  std::vector<host_node> originals;
  for (auto at = rates.begin(); at != rates.end(); ++at) originals.push_back(at._M_node);
  std::sort(originals.begin(), originals.end(), std::less<>());
  const device_range<tree_node> placed = allocate<tree_node>(originals.size());
  const auto copy_of = [&](host_node node) -> const tree_node* {
    if (node == nullptr || node == rates.end()._M_node) return nullptr;
    const auto found = std::lower_bound(originals.begin(), originals.end(), node, std::less<>());
    return placed.data + (found - originals.begin());
  };
  std::vector<tree_node> copies;
  for (const host_node node : originals) {
    const auto& [key, value] = *bench::rate_map::const_iterator(node);
    copies.push_back({node->_M_color, copy_of(node->_M_parent), copy_of(node->_M_left),
                      copy_of(node->_M_right), key, value});
  }
  upload(copies, placed);
  return copy_of(rates.end()._M_node->_M_parent);
}

__host__ __device__ double rate_in_copy(const tree_node* node, double x) {
  const tree_node* found = nullptr;
  while (node != nullptr) {
    if (node->key < x) {
      node = node->right;
    } else {
      found = node;
      node = node->left;
    }
  }
  return found == nullptr ? -1 : found->value;
}

void time_map(const std::vector<double>& inputs) {
  const bench::rate_map rates = bench::make_rates();
  const tree_node* const root = copy_tree(rates);
  time_and_check(
      "map_100k", inputs, [root] __device__(double x) { return rate_in_copy(root, x); },
      [&](double x) { return bench::rate_from(rates, x); });
}

// An object has the device's table of virtual functions only if a kernel constructs it.
__global__ void construct_obstacles(device_range<bench::obstacle_plan> plans, bench::obstacle** made) {
  for (const bench::obstacle_plan& plan : plans) *made++ = bench::new_obstacle(plan);
}

__device__ const bench::obstacle_plan& plan_in(const bench::obstacle_plan& plan) { return plan; }
__device__ const bench::obstacle_plan& plan_in(const bench::obstacle_plan* plan) { return *plan; }

template <class Item>
__device__ double nearest_by_tag(device_range<Item> items, double x) {
  double nearest = 1e9;
  for (const Item& item : items) {
    const bench::obstacle_plan& plan = plan_in(item);
    double distance = 0;
    switch (plan.kind) {
      case bench::obstacle_kind::post: distance = bench::post_distance(x - plan.centre, plan.size); break;
      case bench::obstacle_kind::slab: distance = bench::slab_distance(x - plan.centre, plan.size); break;
      case bench::obstacle_kind::ball: distance = bench::ball_distance(x - plan.centre, plan.size); break;
    }
    nearest = distance < nearest ? distance : nearest;
  }
  return nearest;
}

void time_obstacles(const std::vector<double>& inputs) {
  const bench::obstacle_list on_host = bench::make_obstacles();
  const auto plain = [&](double x) { return bench::nearest_obstacle(on_host, x); };
  const auto plans = on_device(bench::obstacle_plans());
  const auto objects = allocate<bench::obstacle*>(on_host.size());
  construct_obstacles<<<1, 1>>>(plans, objects.data);
  check(cudaGetLastError());
  time_and_check(
      "virtual_100", inputs, [objects] __device__(double x) { return bench::nearest_obstacle(objects, x); },
      plain);
  time_and_check("virtual_100", inputs, [plans] __device__(double x) { return nearest_by_tag(plans, x); },
                 plain, {.peer = "CUDA-flat"});
  const auto pointers =
      on_device(bench::tabulated(std::ssize(on_host), [&](std::int64_t i) { return plans.data + i; }));
  time_and_check("virtual_100", inputs,
                 [pointers] __device__(double x) { return nearest_by_tag(pointers, x); }, plain,
                 {.peer = "CUDA-tags"});
}

// So light a kernel needs several loads in flight for each thread, or it would not fill the memory bus.
void time_table(const std::string& workload, const std::vector<float>& inputs, std::int64_t size) {
  const auto table = bench::around_one(size, 8);
  const auto placed = on_device(table);
  time_and_check<4>(
      workload, inputs, [placed] __device__(float x) { return bench::read_table(placed, x); },
      [&](float x) { return bench::read_table(table, x); });
}

void time_centres() {
  const auto centres = bench::points(bench::centre_count, 9);
  const auto placed = on_device(centres);
  time_and_check(
      "table_loop", bench::points(bench::loop_elements, 1),
      [placed] __device__(bench::point3 from) { return bench::nearest_centre(placed, from); },
      [&](bench::point3 from) { return bench::nearest_centre(centres, from); });
}

// The host's data may have changed, so each call copies it again, from the same pageable memory as ufunc's.
void time_recopy() {
  if (!bench::is_wanted("recopy_256m")) return;
  const auto data = bench::around_one(bench::gathered_floats, 10);
  const auto placed = allocate<float>(data.size());
  time_and_check(
      "recopy_256m", bench::fractions(bench::gather_elements, 1),
      [placed] __device__(double x) { return bench::gather(placed.data, x); },
      [&](double x) { return bench::gather(data.data(), x); },
      {.calls = 2, .prepare = [&] { upload(data, placed); }});
}

}  // namespace

int main() {
  const auto fractions = bench::fractions(bench::object_elements, 1);
  time_search("search_1k", fractions, bench::few_knots);
  time_search("search_4m", fractions, bench::many_knots);
  time_search("search_1k_resident", fractions, bench::few_knots);
  time_map(fractions);
  time_obstacles(fractions);
  const auto around_one = bench::around_one(bench::object_elements, 1);
  time_table("table_1k", around_one, bench::small_table);
  time_table("table_1k_frozen", around_one, bench::small_table);
  time_table("table_4m", around_one, bench::large_table);
  time_centres();
  time_recopy();
}
