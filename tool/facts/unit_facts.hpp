// A unit is the code that a file embeds for the link: what it exports, and its sites that may call exported
// code. These are the facts that travel with its IR.
#pragma once

#include "site_facts.hpp"

namespace ufunc::tool {

struct message {
  std::string text;  // whole lines
  bool is_error = false;
};

struct waiting_site {
  site_facts facts;  // as far as find_sites fills them in
  std::vector<std::string> runs;
  int state_layout = no_layout;
  bool is_reported = false;       // its warnings were printed when its file was compiled
  std::vector<message> messages;  // to print if the link finds no code for it
};

struct unit_facts {
  std::vector<object_layout> layouts;
  std::vector<global_facts> globals;
  std::vector<std::string> addresses;  // the symbols in its table, in order
  std::vector<std::string> library_files;
  std::vector<std::string> pointer_returners;  // among its frozen functions
  std::vector<waiting_site> sites;
  // The options that the sites were compiled with.
  std::string architectures;
  bool require_gpu = false;
  bool report = false;
};

}  // namespace ufunc::tool
