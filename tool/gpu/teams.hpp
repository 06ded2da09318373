// A second form of a map's body, for a team of threads that share its loops. See rows.cuh.
#pragma once

#include "../facts/site_facts.hpp"
#include "../stops/calls.hpp"

namespace ufunc::tool {

struct team_code {
  // The loops' functions, and last the body, whose last parameter is the size of the team. They are printed
  // as entries after the site's own.
  std::vector<Function*> entries;
  std::string loop_source;  // which goes before that body
  detail::row_traits traits;
};

// The entry's accesses must have been translated. The result is empty if no loop can be shared.
team_code make_team_code(Function& entry, const site_facts& facts);

}  // namespace ufunc::tool
