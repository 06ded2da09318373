// See report.hpp.
#include "report.hpp"

#include <fmt/format.h>

#include <fstream>
#include <set>

namespace ufunc::tool {
namespace {

std::string position_of(const source_location& where) {
  if (where.file.empty()) return "ufuncc";
  return where.column == 0 ? fmt::format("{}:{}", where.file, where.line)
                           : fmt::format("{}:{}:{}", where.file, where.line, where.column);
}

std::string quoted_line(const source_location& where) {
  std::ifstream file(where.file);
  std::string line;
  for (unsigned number = 0; number < where.line; ++number) std::getline(file, line);
  if (!file || where.column == 0 || where.column > line.size()) return {};
  std::string margin = line.substr(0, where.column - 1);
  for (char& next : margin) next = next == '\t' ? next : ' ';
  return fmt::format("{:5} | {}\n      | {}^\n", where.line, line, margin);
}

std::string in_clangs_style(const problem& found, const char* severity) {
  std::string text = fmt::format("{}: {}: {}\n{}", position_of(found.location), severity, found.message,
                                 quoted_line(found.location));
  for (std::size_t at = 1; at < found.chain.size(); ++at) {
    text += fmt::format("{}: note: in {}, called from {}\n", position_of(found.chain[at].location),
                        found.chain[at - 1].function, found.chain[at].function);
  }
  if (!found.fix.empty()) text += fmt::format("{}: note: {}\n", position_of(found.location), found.fix);
  return text;
}

}  // namespace

bool report_problems(std::span<const lowered_site> lowered) {
  std::set<std::string> printed;
  const auto print_once = [&](const problem& found, const char* severity) {
    if (printed.insert(position_of(found.location) + found.message).second)
      fmt::print(stderr, "{}", in_clangs_style(found, severity));
  };
  bool is_clean = true;
  for (const lowered_site& next : lowered) {
    for (const problem& warning : next.warnings) print_once(warning, "warning");
    if (!next.refusal || !next.refusal->is_error) continue;
    print_once(*next.refusal, "error");
    is_clean = false;
  }
  return is_clean;
}

std::string in_one_line(const problem& refusal) {
  if (refusal.location.file.empty()) return refusal.message;
  return fmt::format("{}:{}: {}", refusal.location.file, refusal.location.line, refusal.message);
}

void report_sites(std::span<const found_site> sites, std::span<const lowered_site> lowered,
                  std::span<const built_blocks> blocks, const std::string& targets) {
  constexpr std::array<const char*, 5> methods{"", ".reduce", ".accumulate", ".reduce_segments", ".at"};
  for (std::size_t index = 0; index < sites.size(); ++index) {
    const std::optional<problem>& refusal = lowered[index].refusal;
    fmt::print(stderr, "{}: remark: {}{}: GPU: {}; CPU: {}\n", position_of(sites[index].facts.location),
               sites[index].facts.name, methods[static_cast<std::size_t>(sites[index].facts.kind)],
               refusal ? "no kernel: " + in_one_line(*refusal) : "kernels for " + targets,
               blocks[index].report);
  }
}

}  // namespace ufunc::tool
