// Facts as YAML. Users keep libraries that hold a unit's, so a key or an enumerator's number never changes
// its meaning.
#pragma once

#include "unit_facts.hpp"

namespace ufunc::tool {

std::string to_text(const site_facts& facts);
std::string to_text(const unit_facts& facts);
site_facts site_facts_from(std::string_view text);
unit_facts unit_facts_from(std::string_view text);

}  // namespace ufunc::tool
