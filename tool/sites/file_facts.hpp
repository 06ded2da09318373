// What only the front end knows about a file.
#pragma once

#include "site_facts.hpp"

namespace llvm {
class Function;
class GlobalVariable;
}  // namespace llvm

namespace ufunc::tool {

class file_facts {
 public:
  // The file's layouts have numbers of their own, and may form cycles.
  virtual const object_layout& layout(int index) const = 0;
  // Of the first template argument of an instance of record_of.
  virtual int state_of(const llvm::Function& record_of) = 0;
  // Of a global or function-local static of the file's module, or no_layout if its type is incomplete.
  virtual int layout_of(const llvm::GlobalVariable& variable) = 0;
  // Whether its result is a pointer or holds one.
  virtual bool returns_pointer(const llvm::Function& function) = 0;
  // Whether the function holds a lambda expression, or returns a type that is made from one.
  virtual bool makes_closure(const llvm::Function& function) = 0;
  // Whether a file, named as the line tables name it, is a system header or one of ufunc's.
  virtual bool is_library(std::string_view file) = 0;

 protected:
  ~file_facts() = default;
};

}  // namespace ufunc::tool
