// See report.hpp.
#include "report.hpp"

#include <fmt/format.h>

#include <fstream>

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

std::vector<message> messages_of(const lowered_site& lowered) {
  constexpr std::array words{"note", "warning", "error"};
  std::vector<message> all;
  for (const problem& found : lowered.messages)
    all.push_back({in_clangs_style(found, words[static_cast<std::size_t>(found.level)]),
                   found.level == severity::error});
  return all;
}

void message_printer::print(std::span<const message> messages) {
  for (const message& next : messages) {
    const std::string first_line = next.text.substr(0, next.text.find('\n'));
    if (first_line.find(": remark: ") != std::string::npos || first_lines_.insert(first_line).second)
      fmt::print(stderr, "{}", next.text);
    has_errors_ |= next.is_error;
  }
}

std::string in_one_line(const problem& refusal) {
  if (refusal.location.file.empty()) return refusal.message;
  return fmt::format("{}:{}: {}", refusal.location.file, refusal.location.line, refusal.message);
}

message remark_on(const site_facts& site, std::string_view text) {
  return {fmt::format("{}: remark: {}{}: {}\n", position_of(site.location), site.name,
                      detail::method_of(site.kind, site.known), text)};
}

message report_of(const site_facts& site, const lowered_site& lowered, const built_blocks& blocks,
                  const std::string& targets) {
  return remark_on(site, fmt::format("GPU: {}; CPU: {}",
                                     lowered.refusal ? "no kernel: " + in_one_line(*lowered.refusal)
                                                     : "kernels for " + targets,
                                     blocks.report));
}

}  // namespace ufunc::tool
