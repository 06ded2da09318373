// What happens when an element stops: it is run again, or the CPU finishes it, or the call fails.
#include "against_plain_loop.hpp"

#include <support/printed_backend.hpp>

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <list>
#include <numeric>
#include <thread>

using namespace ufunc::test;
using std::size_t;
using std::vector;

// This file has no code for it, so a kernel has none either.
int (*function_from_elsewhere())(int);

namespace {

// A list whose nodes are far apart, so that walking it takes several rounds.
class scattered_list {
 public:
  struct node {
    const node* next;
    int value;
  };

  explicit scattered_list(int count) : room_(static_cast<size_t>(count) * spacing) {
    for (int k = 0; k < count; ++k) (*this)[k] = {k + 1 < count ? &(*this)[k + 1] : nullptr, k * k + 1};
  }
  node& operator[](int position) { return room_[static_cast<size_t>(position) * spacing]; }

  static int value_at(const node* at, int steps) {
    for (; steps > 0; --steps) at = at->next;
    return at->value;
  }

 private:
  static constexpr size_t spacing = 20'000;
  vector<node> room_;
};

int thrice(int x) { return 3 * x; }

int initialisations = 0;
bool has_model = false;

int load_model() {
  if (!has_model) throw std::runtime_error("there is no model");
  return ++initialisations;
}

// Each side needs statics of its own, which no earlier case has initialised.
template <class Test>
void with_fresh_statics(const side& here, const Test& test) {
  initialisations = 0;
  has_model = false;
  if (here.is_emulated) return test(std::integral_constant<int, 0>{});
  if (here.where.is_gpu()) return test(std::integral_constant<int, 1>{});
  if (ufunc::detail::widest_isa() == ufunc::detail::isa{}) test(std::integral_constant<int, 2>{});
}

}  // namespace

TEST_EVERYWHERE("an element that is run again updates, stores and prints once") {
  static scattered_list list(8);
  const auto add_value = ufunc::vectorize([first = &list[0]] UFUNC(int& x, int steps) {
    x += 1000;
    x += scattered_list::value_at(first, steps);
  });
  auto values = here.put({1, 2, 3, 4});
  add_value(values, vector{0, 7, 2, 5});
  CHECK(values.to_vector() == vector{1002, 1052, 1008, 1030});

  const auto add_to_row =
      ufunc::vectorize([first = &list[0]] UFUNC(std::span<int> row, int& count, int steps) {
        ++count;
        for (int& item : row) item += scattered_list::value_at(first, steps++);
      });
  auto rows = ufunc::zeros<int>({2, 3}, here.where);
  vector counts{0, 0};
  add_to_row(rows, counts, vector{0, 5});
  CHECK(rows.to_vector() == vector{1, 2, 5, 26, 37, 50});
  CHECK(counts == vector{1, 1});

  std::string printed = output_of([] {
    const auto announce = ufunc::vectorize([first = &list[0]] UFUNC(int steps) {
      std::printf("%d", steps);
      return scattered_list::value_at(first, steps);
    });
    CHECK(announce(vector{0, 7, 3}).to_vector() == vector{1, 50, 10});
    CHECK(ufunc::add.reduce(announce.lazy(vector{1, 6})) == 39);
    ufunc::synchronize();
  });
  std::ranges::sort(printed);
  CHECK(printed == "01367");
  CHECK(ufunc::last_run().finished_on_cpu == 0);
}

TEST_EVERYWHERE("each call sees the present values, and a repeated one takes one round") {
  scattered_list list(12);
  const auto walk = ufunc::vectorize([first = &list[0]]
                                     UFUNC(int steps) { return scattered_list::value_at(first, steps); });
  CHECK(walk(vector{11, 3}).to_vector() == vector{122, 10});
  list[11].value = -1;
  emulator = {};
  CHECK(walk(vector{11, 3}).to_vector() == vector{-1, 10});
  if (here.is_emulated) CHECK(emulator.rounds == 1);
  {
    const scattered_list::node moved{nullptr, 77};
    list[0].next = &moved;
    CHECK(walk(vector{1}).to_vector() == vector{77});
  }
}

TEST_EVERYWHERE("data in several areas of memory takes one round too, once it is known") {
  static const int in_program = 5;
  const int on_stack = 6;
  const auto on_heap = std::make_unique<int>(7);
  const std::list<const int*> places{&in_program, &on_stack, on_heap.get()};
  const auto read = [&] UFUNC(int i) { return **std::next(places.begin(), i); };
  const auto check = [&](const auto& function) {
    for (int call = 0; call < 2; ++call) {
      emulator = {};
      CHECK(function(vector{2, 0, 1}).to_vector() == vector{7, 5, 6});
      CHECK(ufunc::last_run().finished_on_cpu == 0);
    }
    if (here.is_emulated) CHECK(emulator.rounds == 1);
  };
  check(ufunc::vectorize(read));
  check(ufunc::vectorize(read, ufunc::frozen));
}

TEST_EVERYWHERE("the cost model counts a table's bytes, unless they are on the GPU already") {
  const vector<double> small(16, 0.5);
  const vector<double> large(size_t{1} << 23, 0.5);
  const vector<double> x(1000, 0.25);
  const auto reading = [](const vector<double>& table) {
    return [&table] UFUNC(double value) {
      for (size_t k = 0; k < 64; ++k) value = std::sin(std::tan(value) + table[k % 16]);
      return value;
    };
  };
  const double expected = reading(small)(0.25);
  const auto place_of = [&](const auto& function) {
    CHECK(function(x).item(0) == doctest::Approx(expected));
    return ufunc::last_run().place;
  };
  const auto frozen = ufunc::vectorize(reading(large), ufunc::frozen);
  CHECK(place_of(frozen) == here.where);
  if (!here.where.is_gpu()) return;
  ufunc::detail::settings().target = ufunc::automatic;
  ufunc::detail::set_thread_count(1);
  CHECK(place_of(ufunc::vectorize(reading(large))) == ufunc::cpu);
  CHECK(place_of(ufunc::vectorize(reading(small))) == here.where);
  CHECK(place_of(frozen) == here.where);
}

TEST_EVERYWHERE("a frozen function's data is copied once, and other data at each call") {
  const std::list<int> numbers{4, 5, 6};
  const vector<int> table(10'000, 20);
  const auto read = [&]
      UFUNC(int i) { return *std::next(numbers.begin(), i) + table[static_cast<size_t>(i)]; };
  const auto frozen = ufunc::vectorize(read, ufunc::fast_math, ufunc::frozen);
  CHECK(frozen(vector{2, 0}).to_vector() == vector{26, 24});
  emulator = {};
  const auto copy = frozen;  // NOLINT(performance-unnecessary-copy-initialization)
  CHECK(ufunc::add.reduce(copy.lazy(ufunc::cast<int>.lazy(ufunc::iota(3)))) == 75);
  if (here.is_emulated) CHECK(emulator.uploaded_bytes == 0);

  int changing = 1;
  const auto plus = ufunc::vectorize([to = &changing] UFUNC(int x) { return x + *to; });
  for (; changing < 3; ++changing) CHECK(plus(frozen.lazy(vector{1})).item() == 25 + changing);
  CHECK(ufunc::vectorize<thrice>(ufunc::frozen, ufunc::fast_math)(2).item() == 6);
}

TEST_EVERYWHERE("a wild pointer is a kernel_error, and the GPU stays usable") {
  const int good = 42;
  const int follow_line = __LINE__ + 1;
  const auto follow = ufunc::vectorize([] UFUNC(const int* to) { return *to; });
  void* const forbidden = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (const std::uintptr_t wild :
       {std::uintptr_t{0}, reinterpret_cast<std::uintptr_t>(forbidden), ~std::uintptr_t{0} - 6}) {
    if (!here.where.is_gpu()) break;
    try {
      follow(vector{&good, &good, reinterpret_cast<const int*>(wild), &good});
      FAIL("nothing was thrown");
    } catch (const ufunc::kernel_error& failed) {
      CHECK(failed.element() == 2);
      CHECK(failed.line() == follow_line);
      CHECK(failed.what() == doctest::Contains("no memory that it may read"));
    }
  }
  munmap(forbidden, 4096);
  const vector<int> table{1, 2, 3};
  const auto look_up = ufunc::vectorize([&table] UFUNC(size_t i) { return table[i]; });
  if (here.where.is_gpu()) {
    const vector<size_t> far{0, size_t{1} << 50};
    CHECK_FAILS(ufunc::kernel_error, "it read outside 'table'", look_up(far));
    // On resident data the call does not wait, so the next one that does reports it.
    const auto unread = look_up(here.put(far));
    CHECK_FAILS(ufunc::kernel_error, "an earlier call", ufunc::synchronize());
  }
  CHECK(follow(vector{&good}).item() == 42);
}

TEST_EVERYWHERE("the CPU finishes the elements that a kernel has no code for") {
  const vector<int (*)(int)> functions{thrice, function_from_elsewhere()};
  const int call_line = __LINE__ + 1;
  const auto apply = ufunc::vectorize([&] UFUNC(int x) { return functions[x % 10 == 0 ? 1 : 0](x); });
  const auto expected = [](size_t x) { return static_cast<int>(x % 10 == 0 ? x + 500 : 3 * x); };
  const std::int64_t left = here.where.is_gpu() ? 10 : 0;

  auto values = ufunc::arange<int>(100, here.where);
  const auto columns = values.reshape({20, 5}).transpose();
  apply(columns, ufunc::out(columns));
  CHECK(ufunc::last_run().finished_on_cpu == left);
  if (left != 0)
    CHECK(ufunc::last_run().reason.c_str() ==
          doctest::Contains(("rounds.cpp:" + std::to_string(call_line)).c_str()));
  CHECK(values.to_vector() == tabulate(100, expected));

  const auto inputs = ufunc::arange<int>(100, here.where);
  auto bins = ufunc::zeros<int>({100}, here.where);
  ufunc::add.at(bins, inputs, apply.lazy(inputs));
  CHECK(ufunc::last_run().finished_on_cpu == left);
  CHECK(bins.to_vector() == tabulate(100, expected));
  CHECK(ufunc::add.reduce(apply.lazy(inputs)) == 3 * (4950 - 450) + 450 + 5000);
  CHECK(ufunc::last_run().finished_on_cpu == 10 * left);
  const auto [place, reason] = ufunc::last_run();
  CHECK(place == here.where);
}

TEST_EVERYWHERE("a static is initialised when an element first comes to it, and only then") {
  with_fresh_statics(here, [&](auto tag) {
    const auto adjust = ufunc::vectorize([] UFUNC(int x) {
      if (x < 10) return x + 0 * decltype(tag)::value;
      static int squares[4];
      static const int bias = (squares[3] = 9, load_model());
      return x + bias + squares[x % 4];
    });
    CHECK(adjust(vector{1, 2}).to_vector() == vector{1, 2});
    CHECK_FAILS(std::runtime_error, "there is no model", adjust(vector{1, 11}));
    has_model = true;
    CHECK(adjust(vector{1, 11, 12}).to_vector() == vector{1, 21, 13});
    CHECK(ufunc::last_run().finished_on_cpu == 0);
    CHECK(initialisations == 1);

    const auto since_first = ufunc::vectorize([] UFUNC(int x) {
      static const int first = x + 0 * decltype(tag)::value;
      return x - first;
    });
    CHECK(since_first(vector{5, 7, 9}).to_vector() == vector{0, 2, 4});
    CHECK(ufunc::last_run().finished_on_cpu == (here.where.is_gpu() ? 1 : 0));
  });
}

TEST_EVERYWHERE("a loop may be the first to reach a static table") {
  with_fresh_statics(here, [&](auto fresh) {
    const vector inputs(100, 4.0);
    const auto weigh = ufunc::vectorize([&] UFUNC(size_t count) {
      double sum = 0;
      for (size_t k = 0; k < count; ++k) {
        const double input = inputs[k] > 1 ? std::log2(inputs[k]) : inputs[k];
        static const vector weights(100, 2.0 + 0 * decltype(fresh)::value);
        sum += input * weights[k];
      }
      return sum;
    });
    CHECK(weigh(vector<size_t>{10, 20}).to_vector() == vector{40.0, 80.0});
  });
}

TEST_EVERYWHERE("a fold's function never gets a value that was made up for an element that stopped") {
  scattered_list list(8);
  const auto multiple = ufunc::vectorize(
      [first = &list[0]] UFUNC(int i) { return 12 * scattered_list::value_at(first, i % 8); });
  const auto divisor = ufunc::vectorize([] UFUNC(int a, int b) {
    // It would not end on a zero, or on a negative number.
    while (a != b) (a > b ? a -= b : b -= a);
    return a;
  });
  CHECK(divisor.reduce(multiple.lazy(ufunc::iota(200))) == 12);
}

TEST_EVERYWHERE("data that the GPU has no room for is left to the CPU") {
  scattered_list list(12);
  const auto add_value =
      ufunc::vectorize([first = &list[0]] UFUNC(int& x) { x += scattered_list::value_at(first, x); });
  vector values{0, 11, 0};
  emulator = {.largest_allocation = 200'000};
  add_value(values);
  emulator = {};
  CHECK(values == vector{1, 133, 1});
  CHECK(ufunc::last_run().finished_on_cpu == (here.is_emulated ? 1 : 0));
}

TEST_EVERYWHERE("a call on resident data does not wait for its references and tables") {
  const std::array<vector<int>, 20> many{vector{1}, vector{2}};
  const std::array<int, 5> fixed{10, 20, 30, 40, 50};
  const vector<int> even{100};
  const vector<int> odd{200};
  const auto resident = here.put({1000, 2000});
  const auto sum = ufunc::vectorize([&] UFUNC(size_t i) {
    static constexpr const char* words[] = {"a", "b"};
    return many[i][0] + fixed[i] + (i % 2 == 0 ? even : odd)[0] + resident[i] + words[i][0];
  });
  const auto indices = here.put(vector<size_t>{0, 1});
  emulator = {};
  const auto sums = sum(indices);
  if (here.is_emulated) CHECK(emulator.waits == 0);
  CHECK(sums.to_vector() == vector{1111 + 'a', 2222 + 'b'});
}

TEST_EVERYWHERE("the host's memory is read even where a sandbox forbids process_vm_readv") {
  scattered_list list(3);
  const auto walk = ufunc::vectorize([first = &list[0]]
                                     UFUNC(int steps) { return scattered_list::value_at(first, steps); });
  // A filter binds only the thread that sets it.
  std::thread([&] {
    std::array<sock_filter, 4> rules{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
                                      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
    const sock_fprog filter{rules.size(), rules.data()};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0);
    // qemu-user has no filters, but it has no process_vm_readv either.
    const bool is_filtered = prctl(PR_SET_SECCOMP, long{SECCOMP_MODE_FILTER}, &filter) == 0;
    CHECK((is_filtered || syscall(SYS_process_vm_readv, getpid(), 0L, 0L, 0L, 0L, 0L) < 0));
    CHECK(walk(vector{2, 1}).to_vector() == vector{5, 2});
    CHECK(ufunc::last_run().place == here.where);
    CHECK(ufunc::last_run().finished_on_cpu == 0);
  }).join();
}
