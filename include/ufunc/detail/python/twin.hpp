// An overload's twin is a real numpy.ufunc around its CPU block. A method that must go from first to last is
// the twin's, so its order, its indexing and its conversions are NumPy's own.
#pragma once

#include <ufunc/detail/process/run_record.hpp>
#include <ufunc/detail/python/overload.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {
namespace UFUNC_DETAIL_PER_MODULE python {
inline namespace UFUNC_DETAIL_MODE {

class twin_call {
 public:
  // Calls `use()`, which may call the overload's twin. Returns the floating-point flags.
  static int around(const overload& chosen, nb::handle use) {
    twin_call own(chosen);
    owned(sleeping_at_exit([&] { return PyObject_CallNoArgs(use.ptr()); }));
    if (own.thrown_) std::rethrow_exception(own.thrown_);
    last_run_record.device = on_host;
    last_run_record.why = cause::no_kernel;
    last_run_record.finished_on_cpu = 0;
    last_run_record.set_detail("this method goes from the first element to the last");
    return own.flags_;
  }

  // The overload has one or two inputs and one output, none with a core.
  static nb::object make_twin(const overload& chosen, const char* name) {
    static constexpr inner_loop loop = [](char** arrays, const std::int64_t* count, const std::int64_t* steps,
                                          void* /*data*/) { current->run(arrays, *count, steps); };
    return numpy.new_ufunc(&loop, chosen.type_numbers.c_str(), static_cast<int>(chosen.inputs), name);
  }

  twin_call(const twin_call&) = delete;
  twin_call& operator=(const twin_call&) = delete;
  ~twin_call() { current = outer_; }

 private:
  explicit twin_call(const overload& chosen)
      : guard_(chosen.site_for(method::call)),
        slots_(chosen.element().slots, chosen.inputs + 1),
        loop_(chosen_cpu_block(guard_.own_code())),
        outer_(std::exchange(current, this)) {}

  // Whether the arrays are dense, and no element reads what an earlier one writes.
  bool suits_vectors(char* const* arrays, std::int64_t count, const std::int64_t* steps) const {
    const std::size_t last = slots_.size() - 1;
    for (std::size_t k = 0; k <= last; ++k) {
      const bool is_apart =
          arrays[k] + count * steps[k] <= arrays[last] || arrays[last] + count * steps[last] <= arrays[k];
      const bool is_same = arrays[k] == arrays[last] && steps[k] == steps[last];
      if (steps[k] != slots_[k].item_bytes || !(is_apart || is_same)) return false;
    }
    return true;
  }

  // NumPy cannot be told to stop, so after an exception the rest is skipped.
  void run(char* const* arrays, std::int64_t count, const std::int64_t* steps) noexcept {
    if (thrown_) return;
    const bool is_dense = count > 1 && suits_vectors(arrays, count, steps);
    try {
      guard_.in_pieces(loop_, count, [&](std::int64_t first, std::int64_t size) {
        const std::int64_t at_once = is_dense ? size : 1;
        for (std::int64_t i = first; i < first + size; i += at_once) {
          std::array<void*, 3> locals{};
          for (std::size_t k = 0; k < slots_.size(); ++k) locals[k] = arrays[k] + i * steps[k];
          loop_.run(guard_.state(), locals.data(), at_once, nullptr);
        }
      });
    } catch (...) {
      thrown_ = std::current_exception();
    }
    flags_ |= guarded_call::raised_flags();
  }

  static inline thread_local constinit twin_call* current = nullptr;

  guarded_call guard_;
  std::span<const slot> slots_;
  const cpu_block& loop_;
  twin_call* outer_;
  std::exception_ptr thrown_;
  int flags_ = 0;
};

}  // namespace UFUNC_DETAIL_MODE
}  // namespace UFUNC_DETAIL_PER_MODULE python
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
