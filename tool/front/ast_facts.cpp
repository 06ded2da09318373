// See ast_facts.hpp.
#include "ast_facts.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/GlobalDecl.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Basic/SourceManager.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/HeaderSearch.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/Module.h>

namespace ufunc::tool {
namespace {

using detail::capture_kind;

// Pointers in an array's later elements are not listed, so kernels look up what they lead to.
constexpr std::uint64_t most_array_pointers = 256;

bool holds_lambda(const clang::Stmt* statement) {
  return statement != nullptr &&
         (llvm::isa<clang::LambdaExpr>(statement) || llvm::any_of(statement->children(), holds_lambda));
}

bool is_made_from_closure(clang::QualType type);

bool is_closure_argument(const clang::TemplateArgument& argument) {
  if (argument.getKind() == clang::TemplateArgument::Pack)
    return llvm::any_of(argument.pack_elements(), is_closure_argument);
  return argument.getKind() == clang::TemplateArgument::Type && is_made_from_closure(argument.getAsType());
}

bool is_made_from_closure(clang::QualType type) {
  const clang::CXXRecordDecl* record =
      type.getNonReferenceType()->getPointeeOrArrayElementType()->getAsCXXRecordDecl();
  if (record == nullptr) return false;
  const auto* instance = llvm::dyn_cast<clang::ClassTemplateSpecializationDecl>(record);
  return record->isLambda() ||
         (instance != nullptr && llvm::any_of(instance->getTemplateArgs().asArray(), is_closure_argument));
}

bool is_named(const clang::CXXRecordDecl* record, llvm::StringRef name) {
  return record != nullptr && record->getIdentifier() != nullptr && name.ends_with(record->getName()) &&
         record->getQualifiedNameAsString() == name;
}

// The library's own members mean nothing to the user.
std::string member_name(const std::string& outer, const clang::FieldDecl& field) {
  const clang::RecordDecl& owner = *field.getParent();
  if (owner.getQualifiedNameAsString().starts_with("ufunc::") || field.getName().empty() ||
      field.getName().starts_with("_")) {
    return outer;
  }
  return outer.empty() ? field.getName().str() : outer + "." + field.getName().str();
}

}  // namespace

int ast_facts::layout_of(clang::QualType type) {
  clang::ASTContext& context = compiler_.getASTContext();
  type = type.getCanonicalType().getUnqualifiedType();
  if (type->isIncompleteType() || type->isFunctionType() || type->isVariablyModifiedType()) return no_layout;
  const auto [entry, is_new] =
      layout_of_type_.try_emplace(type.getAsOpaquePtr(), static_cast<int>(layouts_.size()));
  if (!is_new) return entry->second;
  object_layout& layout = layouts_.emplace_back();
  layout.is_promised = is_named(type->getAsCXXRecordDecl(), "ufunc::detail::promised");
  const bool is_reference = type->isReferenceType();
  layout.bytes = is_reference ? sizeof(void*)
                              : static_cast<std::uint64_t>(context.getTypeSizeInChars(type).getQuantity());
  layout.alignment = is_reference
                         ? alignof(void*)
                         : static_cast<std::uint64_t>(context.getTypeAlignInChars(type).getQuantity());
  add_pointers(layout, type, 0, "");
  return entry->second;
}

void ast_facts::add_pointers(object_layout& layout, clang::QualType type, std::uint64_t offset,
                             const std::string& name) {
  clang::ASTContext& context = compiler_.getASTContext();
  if (type->isReferenceType() || type->isPointerType()) {
    const int target = type->isReferenceType() ? layout_of(type->getPointeeType()) : no_layout;
    layout.pointers.push_back({.kind = target != no_layout ? capture_kind::object : capture_kind::pointee,
                               .offset = offset,
                               .name = name,
                               .target = target});
  } else if (const clang::ConstantArrayType* array = context.getAsConstantArrayType(type)) {
    const object_layout& item = this->layout(layout_of(array->getElementType()));
    const bool is_outermost =
        layout.arrays.empty() || !layout.arrays.back().holds(static_cast<std::int64_t>(offset));
    if (is_outermost) layout.arrays.push_back({offset, array->getZExtSize() * item.bytes});
    // The item's own layout is not yet complete if the item refers to this array.
    const std::size_t before = layout.pointers.size();
    for (std::uint64_t i = 0; i < array->getZExtSize(); ++i) {
      add_pointers(layout, array->getElementType(), offset + i * item.bytes,
                   name + "[" + std::to_string(i) + "]");
      const std::size_t added = layout.pointers.size() - before;
      if (added == 0 || added >= most_array_pointers) break;
    }
  } else if (const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl()) {
    if (record->isUnion()) {
      // It is not known which member is there, so nothing can be said of what a pointer leads to.
      object_layout members;
      add_members(members, *record, offset, name);
      for (const pointer_field& field : members.pointers) {
        layout.pointers.push_back({.offset = field.offset, .name = name, .is_in_union = true});
        if (field.kind == capture_kind::vector)
          layout.pointers.push_back({.offset = field.extent_offset, .name = name, .is_in_union = true});
      }
    } else if (!add_table(layout, *record, offset, name)) {
      add_members(layout, *record, offset, name);
    }
  }
}

void ast_facts::add_members(object_layout& layout, const clang::CXXRecordDecl& record, std::uint64_t offset,
                            const std::string& name) {
  const clang::ASTRecordLayout& places = compiler_.getASTContext().getASTRecordLayout(&record);
  if (places.hasOwnVFPtr()) layout.pointers.push_back({.offset = offset, .name = name});
  for (const clang::CXXBaseSpecifier& base : record.bases()) {
    if (base.isVirtual()) continue;
    const auto base_offset = places.getBaseClassOffset(base.getType()->getAsCXXRecordDecl()).getQuantity();
    add_pointers(layout, base.getType(), offset + static_cast<std::uint64_t>(base_offset), name);
  }
  const clang::LambdaCapture* capture = record.isLambda() ? record.captures_begin() : nullptr;
  for (const clang::FieldDecl* field : record.fields()) {
    clang::QualType type = field->getType();
    std::string own = member_name(name, *field);
    if (type->isPointerType() && is_named(&record, "ufunc::detail::frozen_function"))
      type = compiler_.getASTContext().getLValueReferenceType(type->getPointeeType());
    if (capture != nullptr) {
      if (capture->capturesVariable()) own = capture->getCapturedVar()->getNameAsString();
      if (capture->getCaptureKind() == clang::LCK_This) {
        type = compiler_.getASTContext().getLValueReferenceType(type->getPointeeType());
        own = "this";
      }
      ++capture;
    }
    add_pointers(layout, type, offset + places.getFieldOffset(field->getFieldIndex()) / 8, own);
  }
}

// In libstdc++ and in libc++, each of these starts with its pointer, and has its end or its count next.
bool ast_facts::add_table(object_layout& layout, const clang::CXXRecordDecl& record, std::uint64_t offset,
                          const std::string& name) {
  const auto* instance = llvm::dyn_cast<clang::ClassTemplateSpecializationDecl>(&record);
  if (instance == nullptr) return false;
  const bool is_vector = record.isInStdNamespace() && record.getName() == "vector";
  const bool is_span = record.isInStdNamespace() && record.getName() == "span";
  const bool is_device_span = is_named(&record, "ufunc::device_span");
  if (!is_vector && !is_span && !is_device_span) return false;
  const clang::QualType item = instance->getTemplateArgs()[0].getAsType();
  object_layout members;
  add_members(members, record, offset, name);
  if ((is_vector && item->isBooleanType()) || members.pointers.empty() || layout_of(item) == no_layout)
    return false;

  pointer_field table{.kind = capture_kind::span,
                      .offset = members.pointers[0].offset,
                      .extent_offset = members.pointers[0].offset + sizeof(void*),
                      .name = name,
                      .target = layout_of(item)};
  if (is_vector) {
    if (members.pointers.size() != 3) return false;  // the allocator has pointers of its own
    table.kind = capture_kind::vector;
  } else if (is_span && !instance->getTemplateArgs()[1].getAsIntegral().isAllOnes()) {
    table.kind = capture_kind::fixed_table;
    table.table_bytes =
        instance->getTemplateArgs()[1].getAsIntegral().getZExtValue() * this->layout(table.target).bytes;
  } else if (table.offset != offset) {
    table.extent_offset = offset;  // older libstdc++ puts the count first
  }
  layout.pointers.push_back(table);
  return true;
}

int ast_facts::state_of(const llvm::Function& record_of) {
  const auto* declaration =
      llvm::cast<clang::FunctionDecl>(generator_.GetDeclForMangledName(record_of.getName()));
  return layout_of(declaration->getTemplateSpecializationArgs()->get(0).getAsType());
}

// Clang does not remember the names of function-local statics, but their IR types give their sizes.
int ast_facts::layout_of(const llvm::GlobalVariable& variable) {
  if (const auto* declared =
          llvm::dyn_cast_or_null<clang::VarDecl>(generator_.GetDeclForMangledName(variable.getName()))) {
    // An array's first declaration may lack its size.
    if (const int known = layout_of(declared->getType()); known != no_layout) return known;
  }
  for (const llvm::User* user : variable.users()) {
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(user);
    const auto* function = llvm::dyn_cast_or_null<clang::FunctionDecl>(
        instruction != nullptr ? generator_.GetDeclForMangledName(instruction->getFunction()->getName())
                               : nullptr);
    if (function == nullptr || !function->hasBody(function)) continue;
    for (const clang::Decl* inner : function->decls()) {
      const auto* local = llvm::dyn_cast<clang::VarDecl>(inner);
      if (local != nullptr && local->isStaticLocal() &&
          generator_.GetMangledName(local) == variable.getName()) {
        return layout_of(local->getType());
      }
    }
  }
  if (variable.isDeclaration()) return no_layout;
  object_layout& bytes_only = layouts_.emplace_back();
  bytes_only.bytes = variable.getParent()->getDataLayout().getTypeAllocSize(variable.getValueType());
  bytes_only.alignment = variable.getAlign().valueOrOne().value();
  return static_cast<int>(layouts_.size()) - 1;
}

bool ast_facts::returns_pointer(const llvm::Function& function) {
  const auto* declared =
      llvm::cast<clang::FunctionDecl>(generator_.GetDeclForMangledName(function.getName()));
  const int result = layout_of(declared->getReturnType().getNonReferenceType());
  return result != no_layout && !layout(result).pointers.empty();
}

bool ast_facts::makes_closure(const llvm::Function& function) {
  const auto* declared =
      llvm::dyn_cast_or_null<clang::FunctionDecl>(generator_.GetDeclForMangledName(function.getName()));
  return declared != nullptr &&
         (is_made_from_closure(declared->getReturnType()) || holds_lambda(declared->getBody()));
}

bool ast_facts::has_openmp() {
  return compiler_.getLangOpts().OpenMP != 0 && !compiler_.getLangOpts().OpenMPSimd;
}

std::string_view ast_facts::text_of(std::string_view file) {
  const clang::OptionalFileEntryRef entry = compiler_.getFileManager().getOptionalFileRef(file);
  const clang::SourceManager& sources = compiler_.getSourceManager();
  return entry ? sources.getBufferDataOrNone(sources.translateFile(*entry)).value_or("") : "";
}

bool ast_facts::is_library(std::string_view file) {
  if (const auto known = libraries_.find(file); known != libraries_.end()) return known->second;
  const clang::OptionalFileEntryRef entry = compiler_.getFileManager().getOptionalFileRef(file);
  const bool is_system =
      entry &&
      clang::SrcMgr::isSystem(compiler_.getPreprocessor().getHeaderSearchInfo().getFileDirFlavor(*entry));
  return libraries_[std::string(file)] = is_system || llvm::StringRef(file).contains("include/ufunc/");
}

}  // namespace ufunc::tool
