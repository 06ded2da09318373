// Chooses between a site's two records. A shared library may have been replaced since the link, and the
// linked record would then compute what the old one did. So it serves only if all of its units are in the
// process.
#include <ufunc/detail/seams/linked_site.hpp>

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {
namespace {

using table_index = std::map<unit_id, const address_table*>;

struct loaded_binary {
  std::string_view file_name;
  bool is_own = false;
  table_index tables;
};

struct binary_search {
  const void* own_address;
  std::vector<loaded_binary> found;
};

const std::uintptr_t* entries_of(const address_table* table) {
  return reinterpret_cast<const std::uintptr_t*>(table + 1);
}

const address_table* table_at(const std::int32_t& distance) {
  return reinterpret_cast<const address_table*>(reinterpret_cast<const char*>(&distance) + distance);
}

void add_tables(std::span<const char> notes, std::size_t alignment, table_index& tables) {
  const auto aligned = [&](std::size_t bytes) { return (bytes + alignment - 1) / alignment * alignment; };
  for (std::size_t at = 0; at + sizeof(tables_note) <= notes.size();) {
    const auto& note = *reinterpret_cast<const tables_note*>(&notes[at]);
    at = aligned(aligned(at + offsetof(tables_note, name) + note.name_bytes) + note.content_bytes);
    if (note.type != tables_note::own_type || note.name != tables_note::own_name) continue;
    for (const address_table* table = table_at(note.to_begin); table < table_at(note.to_end);
         table = reinterpret_cast<const address_table*>(entries_of(table) + table->count))
      tables.emplace(table->id, table);
  }
}

int add_binary(dl_phdr_info* binary, std::size_t /*size*/, void* data) {
  auto& search = *static_cast<binary_search*>(data);
  const std::string_view path = binary->dlpi_name;
  loaded_binary& added = search.found.emplace_back();
  added.file_name = path.substr(path.rfind('/') + 1);
  for (const auto& segment : std::span(binary->dlpi_phdr, binary->dlpi_phnum)) {
    const std::uintptr_t start = binary->dlpi_addr + segment.p_vaddr;
    added.is_own |= segment.p_type == PT_LOAD &&
                    reinterpret_cast<std::uintptr_t>(search.own_address) - start < segment.p_memsz;
    if (segment.p_type != PT_NOTE) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
    add_tables({reinterpret_cast<const char*>(start), segment.p_memsz}, segment.p_align == 8 ? 8 : 4,
               added.tables);
  }
  return 0;
}

// Several binaries may hold copies of one file, each with its own variables. A library that was first loaded
// by its full path has another name than it was linked by, and serves if no other has the file.
const address_table* table_of(const needed_unit& unit, std::span<const loaded_binary> binaries) {
  const std::string_view library = unit.library;
  std::vector<const address_table*> others;
  for (const loaded_binary& binary : binaries) {
    const auto found = binary.tables.find(unit.id);
    const address_table* table = found != binary.tables.end() ? found->second : nullptr;
    if (library.empty() ? binary.is_own : binary.file_name == library) return table;
    if (table != nullptr && !binary.is_own) others.push_back(table);
  }
  return others.size() == 1 ? others.front() : nullptr;
}

// The program, or LD_PRELOAD, may define a function again. A program that is not position-independent also
// has a stand-in for each function whose address it takes, which is no definition.
bool is_overridden(const char* name, const address_table* table) {
  Dl_info expected{};
  Dl_info found{};
  void* symbol = nullptr;
  const void* address = dlsym(RTLD_DEFAULT, name);
  return address != nullptr && dladdr(table, &expected) != 0 &&
         dladdr1(address, &found, &symbol, RTLD_DL_SYMENT) != 0 && found.dli_fbase != expected.dli_fbase &&
         (symbol == nullptr || static_cast<const ElfW(Sym)*>(symbol)->st_shndx != SHN_UNDEF);
}

// Returns null, or why the plan cannot serve.
const char* find_tables(const address_plan& plan, std::vector<const address_table*>& tables) {
  binary_search search{&plan, {}};
  dl_iterate_phdr(add_binary, &search);
  for (const needed_unit& unit : std::span(plan.units, plan.unit_count)) {
    if (tables.emplace_back(table_of(unit, search.found)) == nullptr) return unit.complaint;
  }
  for (const shared_function& function : std::span(plan.functions, plan.function_count)) {
    if (is_overridden(function.name, tables[function.unit]))
      return "a library's function that it calls has been overridden, by the program or by LD_PRELOAD";
  }
  return nullptr;
}

void add_addresses(address_plan& plan, std::span<const address_table* const> tables) {
  if (std::exchange(plan.is_applied, true)) return;
  for (const address_patch& patch : std::span(plan.patches, plan.patch_count)) {
    std::uintptr_t word = 0;
    std::memcpy(&word, patch.place, sizeof word);
    word += entries_of(tables[patch.unit])[patch.entry];
    std::memcpy(patch.place, &word, sizeof word);
  }
}

const record* choose(linked_site& site, const record& earlier) {
  // The loader has locks of its own, which a library's initialiser holds when it makes a call.
  std::vector<const address_table*> tables;
  const char* const complaint = find_tables(*site.plan, tables);
  static std::mutex choosing;
  const std::scoped_lock lock(choosing);
  if (site.chosen != nullptr) return site.chosen;
  *site.earlier = earlier;
  site.own->description = earlier.description;
  if (complaint == nullptr) add_addresses(*site.plan, tables);
  if (complaint != nullptr) site.earlier->no_gpu_reason = complaint;
  std::atomic_ref(site.chosen)
      .store(complaint != nullptr ? site.earlier : site.own, std::memory_order_release);
  return site.chosen;
}

}  // namespace
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail

// `site` is null if the link has added nothing.
extern "C" const ufunc::detail::record* ufunc_choose_record(ufunc::detail::linked_site* site,
                                                            const ufunc::detail::record* earlier) noexcept {
  if (site == nullptr) return earlier;
  const auto* chosen = std::atomic_ref(site->chosen).load(std::memory_order_acquire);
  return chosen != nullptr ? chosen : ufunc::detail::choose(*site, *earlier);
}
