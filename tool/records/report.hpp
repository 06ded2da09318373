// What ufuncc tells the user about call sites.
#pragma once

#include "../cpu/build_blocks.hpp"
#include "../facts/lowered_site.hpp"
#include "../facts/unit_facts.hpp"

#include <set>
#include <span>

namespace ufunc::tool {

// Its errors, warnings and notes, in Clang's style.
std::vector<message> messages_of(const lowered_site& lowered);

// For --report, which gives each site one line.
message remark_on(const site_facts& site, std::string_view text);
message report_of(const site_facts& site, const lowered_site& lowered, const built_blocks& blocks,
                  const std::string& targets);

// Several sites may call one function, whose problems are printed only once.
class message_printer {
 public:
  void print(std::span<const message> messages);
  bool has_errors() const { return has_errors_; }

 private:
  std::set<std::string> first_lines_;
  bool has_errors_ = false;
};

// "file:line: message"
std::string in_one_line(const problem& refusal);

}  // namespace ufunc::tool
