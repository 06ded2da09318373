// See call_packet.hpp.
#include "call_packet.hpp"

#include "host_memory.hpp"

#include <ufunc/detail/engine/cost_model.hpp>

#include <algorithm>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

// The allocator keeps smaller allocations when they are freed.
constexpr std::size_t least_unmapped_bytes = std::size_t{64} << 10;

// A copy starts this far into its buffer, so that the table's first item is aligned, whether or not it is on
// the host.
std::size_t lead_of(const found_capture& table, address_range range) {
  return (range.begin - address_of(table.address)) % 256;
}

address_range range_to_map(const found_capture& table) {
  const std::uintptr_t start = address_of(table.address);
  if (is_table(table.form->kind)) return {start, start + table.bytes};
  return {start + table.form->read_begin, start + table.form->read_end};
}

bool is_mapped(const found_capture& which) {
  return which.address != nullptr && which.form->mapping_at != not_in_packet &&
         which.form->kind != capture_kind::pointee;
}

// A span that no element reads may have outlived its memory.
bool is_dangling(const found_capture& table) {
  const bool is_borrowed =
      table.form->kind == capture_kind::span || table.form->kind == capture_kind::fixed_table;
  return is_borrowed && table.bytes >= least_unmapped_bytes && !is_readable(range_to_map(table).end - 1);
}

}  // namespace

call_packet::call_packet(device_port& port, const job& job)
    : port_(port),
      job_(job),
      code_(*job.code->gpu),
      fetcher_(port, job),
      large_packet_(code_.packet_bytes > max_packet_parameter_bytes || code_.traits.lacks_room_for_packet
                        ? code_.packet_bytes
                        : 0),
      bytes_(large_packet_.empty() ? parameter_.data() : large_packet_.data()) {}

// The guards come first: if one is set, all that its initialiser wrote is there to be read.
void call_packet::read_guards() {
  initialised_statics_.clear();
  for (const capture& form : std::span(code_.captures, static_cast<std::size_t>(code_.capture_count))) {
    if (form.kind != capture_kind::guard) continue;
    const char is_set = __atomic_load_n(static_cast<const char*>(form.address), __ATOMIC_ACQUIRE);
    put(form.copy_at, is_set);
    if (is_set != 0) initialised_statics_.push_back(&form);
  }
}

void call_packet::read_host() {
  std::memset(bytes_, 0, code_.packet_bytes);
  read_guards();
  tables_.clear();
  captures_ = capture_list(*job_.code, job_.state, job_.stream);
  for (const capture* guard : initialised_statics_) {
    frozen_copies* const frozen = frozen_copies::of(captures_, guard->promise);
    if (frozen == nullptr) continue;
    const std::scoped_lock held(frozen->lock);
    if (frozen->initialised_statics.insert(guard->address).second) frozen->devices.clear();
  }
  if (job_.code->description->is_loop()) read_written_tables();
  for (const found_capture& next : captures_) {
    const capture& form = *next.form;
    put(form.address_at, next.address);
    if (next.address == nullptr || form.kind == capture_kind::guard) continue;
    if (form.copy_at != not_in_packet)
      std::memcpy(bytes_ + form.copy_at, next.contents + form.read_begin, form.read_end - form.read_begin);
    if (is_mapped(next) && !is_in_written_copy(next)) map_table(next);
  }
  if (code_.traits.looks_up) fetcher_.start(captures_, written_.ranges());
}

void call_packet::read_written_tables() {
  std::vector<written_copies::host_range> captured;
  for (const found_capture& next : captures_) {
    if (is_mapped(next) && next.device == on_host && !is_dangling(next))
      captured.push_back({range_to_map(next), next.form->write_granule});
  }
  written_.start(captured);
}

bool call_packet::is_in_written_copy(const found_capture& table) const {
  return is_mapped(table) &&
         written_.ranges().around(range_to_map(table).begin).end >= range_to_map(table).end;
}

void call_packet::map_table(const found_capture& table) {
  address_range range = range_to_map(table);
  if (table.device != on_host && table.form->write_granule != 0) {
    port_.will_write(table.owner, table.address);
    return put_mapping(table, range, 0);
  }
  if (table.device != on_host) {
    // The rest of the allocation costs nothing, and a span's user may read its neighbours.
    const pointer_facts memory = table.owner != nullptr && table.owner->bytes != 0
                                     ? pointer_facts{.allocation = address_of(table.owner->data),
                                                     .allocation_bytes = table.owner->bytes}
                                     : port_.classify(table.address);
    if (memory.allocation_bytes != 0)
      range = {std::min(range.begin, memory.allocation),
               std::max(range.end, memory.allocation + memory.allocation_bytes)};
    port_.will_read(table.owner, table.address);
    return put_mapping(table, range, 0);
  }
  if (is_dangling(table)) return;
  table_copy& copy = tables_.emplace_back(table_copy{&table, range, nullptr});
  frozen_copies* const frozen = frozen_copies::of(captures_, table.form->promise);
  std::unique_lock<std::mutex> held;
  std::shared_ptr<storage>* kept = &copy.buffer;
  if (frozen != nullptr) {
    held = std::unique_lock(frozen->lock);
    kept = &frozen->devices[port_.identity()].tables[{range.begin, range.end, lead_of(table, range)}];
  }
  if (*kept == nullptr) {
    port_.require_no_capture("it reads a table from the host");
    const std::shared_ptr<storage> buffer =
        port_.allocate(lead_of(table, range) + range.bytes(),
                       frozen != nullptr ? device_port::lifetime::any : device_port::lifetime::this_call);
    port_.upload(reinterpret_cast<const void*>(range.begin), buffer->data + lead_of(table, range),
                 range.bytes());
    if (frozen != nullptr) port_.wait();
    *kept = buffer;
  }
  copy.buffer = *kept;
  port_.will_read(copy.buffer.get(), nullptr);
  put_mapping(copy);
}

void call_packet::put_mapping(const table_copy& copy) {
  const std::uintptr_t on_gpu = address_of(copy.buffer->data) + lead_of(*copy.table, copy.range);
  put_mapping(*copy.table, copy.range, on_gpu - copy.range.begin);
}

void call_packet::put_mapping(const found_capture& table, address_range range, std::uintptr_t shift) {
  const capture& form = *table.form;
  put(form.mapping_at, kernels::mapping{range.begin, range.bytes(), shift});
  if (form.start_at == not_in_packet) return;
  std::uintptr_t start = 0;
  std::memcpy(&start, captures_[form.parent].contents + form.pointer_offset, sizeof start);
  if ((start + shift) % form.alignment == 0)
    put(form.start_at, kernels::mapping{start - range.begin, range.bytes(), range.begin + shift});
}

// A span may be a window on something larger, which the function is entitled to read. It is not known which
// span an address strayed from, so every one in the same area grows.
bool call_packet::widen_tables(std::span<const std::uintptr_t> strays) {
  // A wider copy might hold what a loop writes, and would not show it.
  if (!written_.empty()) return false;
  const memory_areas areas;
  const std::size_t radius = page_bytes << 2 * std::min(widenings_++, 8);
  bool has_grown = false;
  for (table_copy& copy : tables_) {
    if (copy.table->form->kind == capture_kind::vector || !is_table(copy.table->form->kind)) continue;
    const address_range reach =
        areas.near(copy.range.begin, std::max(std::size_t{1} << 30, copy.range.bytes()));
    address_range wider = copy.range;
    for (const std::uintptr_t address : strays) {
      if (!reach.holds(address)) continue;
      const address_range around = areas.near(address, radius);
      wider = {std::min(wider.begin, around.begin), std::max(wider.end, around.end)};
    }
    if (wider.bytes() == copy.range.bytes()) continue;
    const std::shared_ptr<storage> buffer =
        port_.allocate(lead_of(*copy.table, wider) + wider.bytes(), device_port::lifetime::this_call);
    std::atomic<bool> is_whole{true};
    port_.upload(
        [&](std::size_t offset, std::byte* to, std::size_t bytes) {
          if (!read_host_memory(wider.begin + offset, to, bytes)) is_whole = false;
        },
        buffer->data + lead_of(*copy.table, wider), wider.bytes());
    if (!is_whole) continue;
    put_mapping(copy = {copy.table, wider, buffer});
    has_grown = true;
  }
  return has_grown;
}

// If the function reads arrays through pointers, the GPU memory that it has met is taken to be theirs.
bool call_packet::reads_gpu_memory() const {
  return code_.traits.looks_up && fetcher_.has_met_gpu_memory() &&
         std::ranges::none_of(captures_, [](const found_capture& next) {
           return next.form->holds_elements && next.form->is_looked_up;
         });
}

launch_inputs call_packet::inputs_for(const kernels::stop_report& stops, bool holds_back_output) {
  launch_inputs inputs{.state = parameter_.data(), .stops = stops, .searches = fetcher_.searches()};
  kernels::links links{};
  links.board = stops.board;
  links.searches = inputs.searches ? 1 : 0;
  links.holds_back_output = holds_back_output ? 1 : 0;
  if (!written_.empty()) {
    written_.upload(port_, code_.traits.looks_up ? &fetcher_.current() : nullptr);
    for (const found_capture& next : captures_) {
      if (!is_in_written_copy(next)) continue;
      const address_range range = range_to_map(next);
      put_mapping(next, range, written_.shift_at(range.begin));
    }
  }
  if (code_.traits.looks_up) {
    fetcher_.current().describe(links);
    for (const found_capture& next : captures_) {
      const std::uintptr_t start = address_of(next.address);
      const kernels::mapping around = fetcher_.current().mapping_at(start);
      put(next.form->hint_at, around);
      if (next.form->kind != capture_kind::pointee) continue;
      const bool is_usable = around.bytes != 0 && start % next.form->alignment == 0;
      put(next.form->mapping_at,
          kernels::mapping{0, is_usable ? around.host + around.bytes - start : 0, start + around.shift});
    }
  }
  put(code_.links_at, links);
  if (large_packet_.empty()) return inputs;
  port_.require_no_capture("its captures are too large for a kernel's parameters");
  large_packet_on_gpu_ = port_.allocate(large_packet_.size(), device_port::lifetime::this_call);
  port_.upload(large_packet_.data(), large_packet_on_gpu_->data, large_packet_.size());
  inputs.state = &large_packet_on_gpu_->data;
  return inputs;
}

double capture_bytes_to_copy(const gpu_code& code, const capture_list& captures, double seconds_saved) {
  std::map<frozen_copies*, double> by_promise;
  double known_looked_up = 0;
  for (const found_capture& next : captures) {
    if (next.address == nullptr || next.device != on_host) continue;
    // What is written is also kept on the host, fetched again and compared.
    const double passes = next.form->write_granule != 0 ? 6 : 1;
    if (is_mapped(next))
      by_promise[frozen_copies::of(captures, next.form->promise)] +=
          passes * static_cast<double>(range_to_map(next).bytes());
    if (next.form->is_looked_up) known_looked_up += static_cast<double>(next.bytes);
  }
  if (code.traits.looks_up) {
    by_promise[frozen_copies::of(captures, code.snapshot_promise)] +=
        std::max(known_looked_up, static_cast<double>(remembered_bytes(code, captures)));
  }
  double total = 0;
  for (const auto& [frozen, bytes] : by_promise) {
    if (frozen != nullptr) {
      const std::scoped_lock held(frozen->lock);
      frozen->seconds_saved += seconds_saved;
      if (!frozen->devices.empty() || frozen->seconds_saved >= bytes / cost_policy{}.bus_bytes_a_second)
        continue;
    }
    total += bytes;
  }
  return total;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
