// Builds a source that is exported and does not include ufunc. The user's compiler judges it, so that a build
// system's checks, warnings and lists of dependencies stay as they were. Clang then makes the object, since
// only it can give the addresses of the static variables that the exported code means.
#pragma once

#include "../settings/options.hpp"
#include "compiler_command.hpp"

namespace ufunc::tool {

// Whether it is one of the programs by which a build system finds out what compiler it has.
bool is_compiler_probe(const std::string& source);

// Returns false if the source has errors. One that Clang cannot take is built as it would be without ufuncc,
// with a note.
bool export_source(const compiler_command& command, const command_word& source, const std::string& output,
                   const options& chosen);

}  // namespace ufunc::tool
