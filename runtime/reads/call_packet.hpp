// A kernel's first parameter, and the GPU memory that it leads to. The packet holds the state and the small
// objects as the host has them, pointers and all. For each table it holds a mapping to a copy in GPU memory.
#pragma once

#include "fetcher.hpp"
#include "written_copies.hpp"

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

class call_packet {
 public:
  call_packet(device_port& port, const job& job);

  // Reads the host's memory; again after a static has been initialised.
  void read_host();
  // Makes the mappings of the host's tables cover these addresses too, if they are near. Returns whether any
  // grew.
  bool widen_tables(std::span<const std::uintptr_t> strays);

  // For a site that looks addresses up.
  fetcher& looked_up() { return fetcher_; }
  bool reads_gpu_memory() const;

  // Completes the packet for a round. The result is valid until the next change.
  launch_inputs inputs_for(const kernels::stop_report& stops, bool holds_back_output);
  // After the last round of a loop.
  void write_back() const { written_.write_back(port_); }

 private:
  // What a table has in GPU memory.
  struct table_copy {
    const found_capture* table;
    address_range range;
    std::shared_ptr<storage> buffer;
  };

  template <class T>
  void put(std::uint32_t offset, const T& value) {
    if (offset != not_in_packet) std::memcpy(bytes_ + offset, static_cast<const void*>(&value), sizeof value);
  }
  void read_guards();
  void read_written_tables();
  bool is_in_written_copy(const found_capture& table) const;
  void map_table(const found_capture& table);
  void put_mapping(const table_copy& copy);
  void put_mapping(const found_capture& table, address_range range, std::uintptr_t shift);

  device_port& port_;
  const job& job_;
  const gpu_code& code_;
  capture_list captures_;
  fetcher fetcher_;
  std::vector<const capture*> initialised_statics_;  // their guards
  std::vector<table_copy> tables_;
  written_copies written_;
  int widenings_ = 0;
  alignas(16) std::array<std::byte, max_packet_parameter_bytes> parameter_;
  std::vector<std::byte> large_packet_;
  std::shared_ptr<storage> large_packet_on_gpu_;
  std::byte* bytes_;  // of the packet, in one of those two
};

// See backend::bytes_to_copy.
double capture_bytes_to_copy(const gpu_code& code, const capture_list& captures, double seconds_saved);

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
