// What the IR does not say about a file.
#pragma once

#include "site_facts.hpp"

#include <map>

namespace llvm {
class Function;
class GlobalVariable;
}  // namespace llvm

namespace ufunc::tool {

class file_facts {
 public:
  // The file's layouts have numbers of their own, and may form cycles.
  virtual const object_layout& layout(int index) const = 0;
  // Of a global or function-local static of the file's module, or no_layout if its type is incomplete.
  virtual int layout_of(const llvm::GlobalVariable& variable) = 0;
  // Whether its result is a pointer or holds one.
  virtual bool returns_pointer(const llvm::Function& function) = 0;
  // Whether a file, named as the line tables name it, is a system header or one of ufunc's.
  virtual bool is_library(std::string_view file) = 0;
  // Whether it is a source of an exported library, as opposed to one of the program's own.
  virtual bool is_imported(std::string_view /*file*/) { return false; }
  // Whether only exported code names it, and not the file that has the sites.
  virtual bool is_others(const llvm::GlobalVariable& /*variable*/) { return false; }

 protected:
  ~file_facts() = default;
};

// The front end can answer these too, which the link never asks.
class source_facts : public file_facts {
 public:
  // Of the first template argument of an instance of record_of.
  virtual int state_of(const llvm::Function& record_of) = 0;
  // Whether the function holds a lambda expression, or returns a type that is made from one.
  virtual bool makes_closure(const llvm::Function& function) = 0;
  virtual bool has_openmp() = 0;
  // Empty if the file, named as the line tables name it, is not one that was read.
  virtual std::string_view text_of(std::string_view file) = 0;

 protected:
  ~source_facts() = default;
};

// Copies some of a file's layouts, with those that they lead to, into a list that numbers them afresh.
class layout_copier {
 public:
  layout_copier(const file_facts& file, std::vector<object_layout>& copies) : file_(file), copies_(copies) {}

  int add(int in_file) {
    if (in_file == no_layout) return no_layout;
    const auto [entry, is_new] = numbers_.try_emplace(in_file, static_cast<int>(copies_.size()));
    if (!is_new) return entry->second;
    copies_.emplace_back();
    object_layout layout = file_.layout(in_file);
    for (pointer_field& field : layout.pointers) field.target = add(field.target);
    copies_[static_cast<std::size_t>(entry->second)] = std::move(layout);
    return entry->second;
  }

 private:
  const file_facts& file_;
  std::vector<object_layout>& copies_;
  std::map<int, int> numbers_;
};

}  // namespace ufunc::tool
