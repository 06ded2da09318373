// Answers the questions about a file that only Clang's syntax tree can.
#pragma once

#include "../facts/file_facts.hpp"

#include <deque>
#include <map>

namespace clang {
class CodeGenerator;
class CompilerInstance;
class CXXRecordDecl;
class QualType;
}  // namespace clang

namespace ufunc::tool {

// The tree must outlive it.
class ast_facts final : public source_facts {
 public:
  ast_facts(clang::CompilerInstance& compiler, clang::CodeGenerator& generator)
      : compiler_(compiler), generator_(generator) {}

  const object_layout& layout(int index) const override { return layouts_[static_cast<std::size_t>(index)]; }
  int state_of(const llvm::Function& record_of) override;
  int layout_of(const llvm::GlobalVariable& variable) override;
  bool returns_pointer(const llvm::Function& function) override;
  bool makes_closure(const llvm::Function& function) override;
  bool has_openmp() override;
  std::string_view text_of(std::string_view file) override;
  bool is_library(std::string_view file) override;

 private:
  int layout_of(clang::QualType type);
  void add_pointers(object_layout& layout, clang::QualType type, std::uint64_t offset,
                    const std::string& name);
  void add_members(object_layout& layout, const clang::CXXRecordDecl& record, std::uint64_t offset,
                   const std::string& name);
  bool add_table(object_layout& layout, const clang::CXXRecordDecl& record, std::uint64_t offset,
                 const std::string& name);

  clang::CompilerInstance& compiler_;
  clang::CodeGenerator& generator_;
  std::deque<object_layout> layouts_;
  std::map<const void*, int> layout_of_type_;  // by canonical type
  std::map<std::string, bool, std::less<>> libraries_;
};

}  // namespace ufunc::tool
