// See fetcher.hpp.
#include "fetcher.hpp"

#include <algorithm>
#include <list>
#include <optional>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

// Each round fetches twice as far around a miss as the one before, so that a long list or a large table takes
// few rounds, and a small one little memory.
constexpr std::size_t first_radius_bytes = std::size_t{16} << 10;
constexpr int most_doublings = 15;

// What calls have needed, by a hash of the site and of the pointers that it started from.
class needs_memory {
 public:
  std::optional<wanted_memory> recall(std::size_t key) {
    const std::scoped_lock held(lock_);
    const auto found = std::ranges::find(entries_, key, &entry::key);
    if (found == entries_.end()) return std::nullopt;
    entries_.splice(entries_.begin(), entries_, found);
    return found->wanted;
  }

  // Data that keeps moving would leave ever more memory to be copied for nothing. So an entry that later
  // calls have made far larger is dropped, and the next call finds out afresh.
  void note(std::size_t key, const wanted_memory& wanted, bool is_first_call) {
    constexpr std::size_t most_entries = 256;
    constexpr std::size_t small_bytes = std::size_t{4} << 20;
    const std::scoped_lock held(lock_);
    const auto found = std::ranges::find(entries_, key, &entry::key);
    const std::size_t bytes = wanted.host.bytes();
    std::size_t first_bytes = bytes;
    if (found != entries_.end()) {
      if (!is_first_call) first_bytes = found->first_bytes;
      entries_.erase(found);
    }
    if (bytes <= 4 * first_bytes + small_bytes) entries_.push_front({key, wanted, first_bytes});
    if (entries_.size() > most_entries) entries_.pop_back();
  }

 private:
  struct entry {
    std::size_t key;
    wanted_memory wanted;
    std::size_t first_bytes;
  };

  std::mutex lock_;
  std::list<entry> entries_;  // the last used first
};

needs_memory& known_needs() {
  static auto* const memory = new needs_memory;
  return *memory;
}

std::size_t key_of(const gpu_code& code, const capture_list& captures) {
  std::size_t key = address_of(&code);
  for (const found_capture& next : captures) {
    if (next.form->is_looked_up)
      key = (key ^ key >> 29) * 0x9e3779b97f4a7c15 + address_of(next.address) + next.bytes;
  }
  return key;
}

}  // namespace

std::size_t remembered_bytes(const gpu_code& code, const capture_list& captures) {
  const std::optional<wanted_memory> known = known_needs().recall(key_of(code, captures));
  return known ? known->host.bytes() : 0;
}

void fetcher::start(const capture_list& captures, const address_ranges& written) {
  frozen_ = frozen_copies::of(captures, code_.snapshot_promise);
  key_ = key_of(code_, captures);
  current_ = nullptr;
  bool is_seeded = !code_.traits.can_miss;
  if (frozen_ != nullptr) {
    const std::scoped_lock held(frozen_->lock);
    frozen_copies::on_device& kept = frozen_->devices[port_.identity()];
    current_ = kept.looked_up;
    is_seeded |= !kept.seeded.insert(&code_).second;
    if (current_ != nullptr) wanted_ = current_->contents();
    wanted_.needs_search = kept.searching.contains(&code_);
  } else if (const auto known = code_.traits.can_miss ? known_needs().recall(key_) : std::nullopt) {
    is_seeded = true;
    wanted_ = {.host = known->host, .resident = {}, .needs_search = known->needs_search};
    // Allocations come and go, so the driver is asked about each again.
    for (const address_range range : known->resident) {
      for (std::uintptr_t at = range.begin; at < range.end && add_if_resident(at);)
        at = wanted_.resident.around(at).end;
    }
  }
  is_first_call_ |= !is_seeded;

  bool has_grown = add_known_ranges(captures);
  for (const address_range range : written) {
    has_grown |= wanted_.host.add(pages_around(range));
    essential_.add(pages_around(range));
  }
  std::vector<std::uintptr_t> seeds;
  for (const found_capture& next : captures) {
    if (!is_seeded && next.form->is_looked_up && next.address != nullptr)
      seeds.push_back(address_of(next.address));
  }
  has_grown |= add_around(seeds, first_radius_bytes);
  if (has_grown || current_ == nullptr) return take();
  port_.will_read(current_->owner(), nullptr);
  if (!wanted_.resident.empty() && code_.traits.can_miss) port_.will_read_any_array();
}

fetcher::growth fetcher::fetch(std::span<const std::uintptr_t> misses) {
  std::vector<std::uintptr_t> absent;
  for (const std::uintptr_t address : misses) {
    if (current_->mapping_at(address).bytes == 0) absent.push_back(address);
  }
  if (!add_around(absent, first_radius_bytes << std::min(++round_, most_doublings)))
    return start_searching() ? growth::grew : growth::nothing_to_add;
  if (static_cast<double>(wanted_.host.bytes()) > job_.most_fetched_bytes && frozen_ == nullptr) {
    known_needs().note(key_, wanted_, is_first_call_);
    return growth::too_slow;
  }
  take();
  return growth::grew;
}

bool fetcher::searches() const {
  const bool may_try_without = job_.code->description->kind == family::map && job_.resumes_elements();
  return code_.traits.can_miss && (wanted_.needs_search || !may_try_without);
}

bool fetcher::start_searching() {
  if (searches()) return false;
  wanted_.needs_search = true;
  if (frozen_ == nullptr) {
    known_needs().note(key_, wanted_, is_first_call_);
  } else {
    const std::scoped_lock held(frozen_->lock);
    frozen_->devices[port_.identity()].searching.insert(&code_);
  }
  return true;
}

bool fetcher::add_known_ranges(const capture_list& captures) {
  bool has_grown = false;
  for (const found_capture& next : captures) {
    if (!next.form->is_looked_up || next.address == nullptr || next.bytes == 0) continue;
    const address_range range{address_of(next.address), address_of(next.address) + next.bytes};
    if (next.device == on_host) {
      has_grown |= wanted_.host.add(pages_around(range));
      essential_.add(pages_around(range));
    } else {
      has_grown |= !wanted_.resident.holds(range.begin) && add_if_resident(range.begin);
      has_grown |= wanted_.resident.add(range);
      port_.will_read(next.owner, next.address);
    }
  }
  return has_grown;
}

bool fetcher::add_if_resident(std::uintptr_t address) {
  const pointer_facts memory = port_.classify(reinterpret_cast<const void*>(address));
  if (memory.ordinal != port_.ordinal()) return false;
  wanted_.has_unmanaged |= !memory.is_managed;
  wanted_.resident.add({memory.allocation, memory.allocation + memory.allocation_bytes});
  return wanted_.resident.holds(address);
}

bool fetcher::add_around(std::span<const std::uintptr_t> addresses, std::size_t radius) {
  std::optional<memory_areas> areas;
  address_ranges added;
  bool has_grown = false;
  for (const std::uintptr_t address : addresses) {
    if (wanted_.resident.holds(address)) continue;
    // Most misses lie near an earlier one, and need not be asked about.
    if (!added.holds(address) && add_if_resident(address)) {
      has_grown = true;
    } else if (added.holds(address) || is_readable(address)) {
      if (!areas) areas.emplace();
      added.add(areas->near(address, radius));
      essential_.add(pages_around({address, address + 1}));
    }
  }
  for (const address_range range : added) has_grown |= wanted_.host.add(range);
  if (has_grown && areas) close_gaps(*areas);
  return has_grown;
}

// Small objects lie all over a heap that has been in use. With what is between them they are one mapping,
// which needs no search. That is worth more bytes the more elements there are, and if they are copied once.
void fetcher::close_gaps(const memory_areas& areas) {
  const auto elements = static_cast<std::size_t>(job_.loops->size());
  const std::size_t allowed_bytes =
      std::clamp(frozen_ != nullptr ? elements * 4 : elements / 4, first_radius_bytes, std::size_t{64} << 20);
  std::vector<address_range> gaps;
  std::uintptr_t last_end = 0;
  for (const address_range range : wanted_.host) {
    if (last_end != 0 && areas.near(range.begin, allowed_bytes + 1).holds(last_end - 1))
      gaps.push_back({last_end, range.begin});
    last_end = range.end;
  }
  std::ranges::sort(gaps, {}, &address_range::bytes);
  for (const address_range gap : gaps) {
    if (closed_bytes_ + gap.bytes() > allowed_bytes) break;
    closed_bytes_ += gap.bytes();
    wanted_.host.add(gap);
  }
}

void fetcher::take() {
  port_.require_no_capture("the function follows pointers that have to be looked up");
  // Earlier work in the stream may still be writing pinned memory.
  if (!wanted_.host.empty() && code_.traits.can_miss) port_.wait();
  if (!wanted_.resident.empty() && code_.traits.can_miss) port_.will_read_any_array();
  const auto how_long = frozen_ != nullptr ? device_port::lifetime::any : device_port::lifetime::this_call;
  current_ = nullptr;
  if (frozen_ != nullptr) {
    const std::scoped_lock held(frozen_->lock);
    frozen_->devices[port_.identity()].looked_up = nullptr;
  }
  current_ = snapshot::take(port_, wanted_, how_long);
  // Memory that was remembered or fetched ahead may have been unmapped since.
  for (const address_ranges& fewer : {essential_, address_ranges{}}) {
    if (current_ != nullptr) break;
    wanted_.host = fewer;
    is_first_call_ = true;
    current_ = snapshot::take(port_, wanted_, how_long);
  }
  if (frozen_ == nullptr) {
    if (code_.traits.can_miss) known_needs().note(key_, wanted_, is_first_call_);
    return;
  }
  port_.wait();
  const std::scoped_lock held(frozen_->lock);
  frozen_->devices[port_.identity()].looked_up = current_;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
