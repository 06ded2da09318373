// Makes a file's unit from its IR, before any pass has run.
#pragma once

#include "../records/build_sites.hpp"
#include "unit_format.hpp"

namespace ufunc::tool {

struct site_to_link {
  const built_site* site;
  bool is_reported;  // this and the next are as in waiting_site
  std::vector<message> messages;
};

struct made_unit {
  std::string bytes;
  detail::unit_id id{};
  std::vector<Constant*> addresses;  // the file's symbols, for its table
};

// The unit holds the sites, and with --export all that the file defines.
made_unit make_unit(Module& file, file_facts& facts, std::span<const site_to_link> sites,
                    const options& chosen);

}  // namespace ufunc::tool
