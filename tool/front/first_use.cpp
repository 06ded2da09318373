// See first_use.hpp.
#include "first_use.hpp"

#include "code_owner.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <llvm/ADT/SetVector.h>

namespace ufunc::tool {
namespace {

class use_index {
 public:
  struct use {
    const clang::Decl* user;
    clang::SourceLocation where;
  };

  explicit use_index(const clang::TranslationUnitDecl& file) { add_declaration(file); }

  llvm::SmallVector<use, 1> uses_of(const clang::Decl* used) const {
    return uses_.lookup(used->getCanonicalDecl());
  }

 private:
  template <class Template>
  void add_instances(const clang::Decl& declaration) {
    const auto* pattern = llvm::dyn_cast<Template>(&declaration);
    if (pattern == nullptr || !pattern->isCanonicalDecl()) return;
    for (const clang::Decl* instance : pattern->specializations()) add_declaration(*instance);
  }

  void add_declaration(const clang::Decl& declaration) {
    add_instances<clang::FunctionTemplateDecl>(declaration);
    add_instances<clang::ClassTemplateDecl>(declaration);
    add_instances<clang::VarTemplateDecl>(declaration);
    if (declaration.isTemplated()) return;
    if (const auto* variable = llvm::dyn_cast<clang::VarDecl>(&declaration);
        variable && !variable->isLocalVarDeclOrParm())
      add_uses(variable->getInit(), declaration);
    if (const auto* constructor = llvm::dyn_cast<clang::CXXConstructorDecl>(&declaration)) {
      for (const clang::CXXCtorInitializer* member : constructor->inits())
        add_uses(member->getInit(), declaration);
      // A virtual function is needed as soon as an object is made.
      for (const clang::CXXMethodDecl* method : constructor->getParent()->methods()) {
        if (method->isVirtual()) add_use(method, declaration, constructor->getLocation());
      }
    }
    if (llvm::isa<clang::FunctionDecl>(declaration)) add_uses(declaration.getBody(), declaration);
    if (const auto* context = llvm::dyn_cast<clang::DeclContext>(&declaration)) {
      for (const clang::Decl* inner : context->decls()) add_declaration(*inner);
    }
  }

  void add_uses(const clang::Stmt* statement, const clang::Decl& user) {
    if (statement == nullptr) return;
    if (const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(statement))
      add_use(name->getDecl(), user, name->getExprLoc());
    if (const auto* member = llvm::dyn_cast<clang::MemberExpr>(statement))
      add_use(member->getMemberDecl(), user, member->getExprLoc());
    if (const auto* made = llvm::dyn_cast<clang::CXXConstructExpr>(statement))
      add_use(made->getConstructor(), user, made->getExprLoc());
    for (const clang::Stmt* child : statement->children()) add_uses(child, user);
  }

  void add_use(const clang::Decl* used, const clang::Decl& user, clang::SourceLocation where) {
    uses_[used->getCanonicalDecl()].push_back({&user, where});
  }

  llvm::DenseMap<const clang::Decl*, llvm::SmallVector<use, 1>> uses_;
};

}  // namespace

clang::SourceLocation first_use_by_user(const clang::Decl* instance) {
  if (instance == nullptr) return {};
  const clang::ASTContext& context = instance->getASTContext();
  const use_index index(*context.getTranslationUnitDecl());
  llvm::SetVector<const clang::Decl*> reached;
  reached.insert(instance);
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const auto& [user, where] : index.uses_of(reached[next])) {
      if (owner_of(where, context.getSourceManager()) == code_owner::user) return where;
      reached.insert(user);
    }
  }
  return {};
}

}  // namespace ufunc::tool
