// Runs other programs.
#pragma once

#include <string>
#include <vector>

namespace ufunc::tool {

// Returns the exit status. Throws if there is no such program.
int run_program(const std::vector<std::string>& command);

struct program_result {
  int status = 0;
  std::string output;
  std::string errors;
};

// Keeps what it prints, which is in English whatever the user's locale.
program_result run_quietly(const std::vector<std::string>& command);

// What it prints; empty if it fails.
std::string output_of(const std::vector<std::string>& command);

bool is_program(const std::string& name);

// Lets standard input be read again, by this process or one that it starts. Each call goes back to its start.
void rewind_standard_input();

// A file that is removed with this object.
class temporary_file {
 public:
  explicit temporary_file(const char* extension);
  temporary_file(const temporary_file&) = delete;
  temporary_file& operator=(const temporary_file&) = delete;
  ~temporary_file();

  const std::string& path() const { return path_; }
  void write(const std::string& bytes) const;

 private:
  std::string path_;
};

}  // namespace ufunc::tool
