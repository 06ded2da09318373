// A cold path is one that a GPU cannot take, though an element can do without it. An element that comes to
// one stops, and the CPU runs it again from its start. It has had no effect yet, so each effect happens once.
#pragma once

#include "obstacles.hpp"

#include <list>

namespace ufunc::tool {

class cold_paths {
 public:
  cold_paths(const source_map& sources, llvm::ArrayRef<Function*> entries)
      : sources_(sources), entries_(entries) {}

  // Until the module is optimised. A call whose exceptions may be caught.
  void note_catch(const CallBase& call);

  // Each makes stops of the obstacles, which outdates the flow. The first is for the code that is sure to be
  // called, and the second for the functions that calls through pointers are only guessed to reach. The first
  // returns whether there were any.
  bool cut(pointer_flow& flow) { return cut(flow, false); }
  void cut_guesses(pointer_flow& flow) { cut(flow, true); }

  bool is_empty() const { return paths_.empty(); }

  // After the cuts. Gives the site its messages, and its refusal if it cannot do without the CPU.
  void conclude(lowered_site& lowered);

 private:
  struct path {
    problem words;
    bool is_unavoidable = false;
    bool is_users_own = false;
    bool is_guess = false;
    bool is_forbidden = false;  // it writes a capture
  };

  bool cut(pointer_flow& flow, bool are_guesses);
  void note(const found_obstacle& found, bool is_guess);
  const CallBase* stop_that_no_element_avoids() const;
  void refuse(lowered_site& lowered);
  void warn(lowered_site& lowered);

  const source_map& sources_;
  llvm::ArrayRef<Function*> entries_;
  std::list<path> paths_;
  std::optional<path> catch_;
};

}  // namespace ufunc::tool
