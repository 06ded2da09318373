// See advice.hpp.
#include "advice.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/CharInfo.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Basic/SourceManager.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/Support/Path.h>

namespace ufunc::tool {
namespace {

struct how_to_call {
  std::string_view header;
  std::string_view names;  // between blanks
  const char* advice;
};

constexpr const char* on_braces =
    "a list in braces is not an operand, and none may be missing; write std::array{1, 2, 3} for a list";
constexpr const char* on_indices = "indices are integers, one for each axis";

// These mistakes fail in overload resolution, where `requires` may be looking, so the headers cannot say
// more.
constexpr how_to_call usages[] = {
    {"vectorize.hpp", " vectorize ",
     "write ufunc::vectorize<name>() for one plain function, or ufunc::vectorize(lambda); call an overloaded "
     "function or a template from a lambda, as in [](double x) { return std::sin(x); }"},
    {"vectorize.hpp", " operator lazy outer reduce accumulate argmin argmax ", on_braces},
    {"function.hpp", " operator lazy outer reduce accumulate ", on_braces},
    {"vectorize.hpp", " reduce_segments reduceat ",
     "give an operand, and then an array of integers or a list such as {0, 2, 5}"},
    {"vectorize.hpp", " at ", "write f.at(target, indices, values), with integers for the indices"},
    {"function.hpp", " function ", "a ufunc::function holds a ufunc; write ufunc::vectorize(callable)"},
    {"makers.hpp", " empty zeros ",
     "give the elements' type, a shape of integers, and then any place, as in ufunc::zeros<float>({2, 3}, "
     "ufunc::gpu)"},
    {"makers.hpp", " full ",
     "give a shape of integers, the value, and then any place, as in ufunc::full({2, 3}, 1.0F, ufunc::gpu)"},
    {"makers.hpp", " arange ",
     "give one integer, the count; for another start or step, slice ufunc::iota(n) or apply a function to "
     "it"},
    {"makers.hpp", " empty_like zeros_like ",
     "give an array, a view, a contiguous container or a lazy operand, and then any place"},
    {"makers.hpp", " to ", "the place comes first, as in ufunc::to(ufunc::gpu, operand)"},
    {"for_each.hpp", " for_each ",
     "give a count or a shape, and then the body, as in ufunc::for_each(v.size(), [&](std::size_t i) { ... "
     "})"},
    {"place.hpp", " place ", "a place is ufunc::cpu, ufunc::gpu, ufunc::gpu(n) or ufunc::automatic"},
    {"options.hpp", " axis ", "axes are integers, as in ufunc::axis(0, 2)"},
    {"options.hpp", " stream handle ", "give a cudaStream_t, or nullptr for the legacy default stream"},
    {"options.hpp", " where ",
     "give one mask; to choose between two values, vectorize a function that does so"},
    {"coordinates.hpp", " iota ", "give one integer, the count; slice the result for another start or step"},
    {"view.hpp", " view ",
     "write ufunc::view(container) for a contiguous one, or ufunc::view(pointer, {extents}); a view<T> needs "
     "elements that are exactly T, and a view<const T> if they are constant; to fill a view, write "
     "ufunc::copy(values, ufunc::out(view))"},
    {"array.hpp", " array ",
     "make an array with ufunc::zeros<T>(shape) or ufunc::to(place, operand), and change its type with "
     "ufunc::cast<T>"},
    {"device_span.hpp", " device_span ", "write ufunc::device_span<T>(pointer, n)"},
    {"viewable.hpp", " item operator ", on_indices},
    {"viewable.hpp", " reshape transpose broadcast_to ",
     "give the integers as one list in braces, as in a.reshape({2, 3})"},
    {"viewable.hpp", " slice ", "write a.slice(axis, start, stop, step); the last two may be left out"},
    {"viewable.hpp", " select ", "write a.select(axis, index)"},
    {"viewable.hpp", " field ", "write a.field(&T::member)"},
};

// "operand 1" for mistake::operand<1>.
std::string part_of_call(clang::QualType type) {
  const clang::CXXRecordDecl* part = type->getAsCXXRecordDecl();
  std::string words = part->getNameAsString();
  std::ranges::replace(words, '_', ' ');
  if (const auto* numbered = llvm::dyn_cast<clang::ClassTemplateSpecializationDecl>(part))
    words += fmt::format(" {}", numbered->getTemplateArgs()[0].getAsIntegral().getZExtValue());
  return words;
}

std::string in_words(const clang::TemplateArgument& argument, const clang::PrintingPolicy& policy) {
  if (argument.getKind() == clang::TemplateArgument::Integral)
    return std::to_string(argument.getAsIntegral().getZExtValue());
  if (argument.getKind() == clang::TemplateArgument::Type)
    return "'" + argument.getAsType().getAsString(policy) + "'";
  std::vector<std::string> each;
  for (const clang::TemplateArgument& next : argument.pack_elements()) each.push_back(in_words(next, policy));
  return each.empty() ? "nothing" : fmt::to_string(fmt::join(each, " and "));
}

// The qualified name of the class that an argument of the diagnostic is.
std::string class_named_by(const clang::Diagnostic& found, unsigned argument) {
  if (argument >= found.getNumArgs()) return {};
  const auto kind = found.getArgKind(argument);
  const bool is_type = kind == clang::DiagnosticsEngine::ak_qualtype;
  if (!is_type && kind != clang::DiagnosticsEngine::ak_declcontext) return {};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  auto* const raw = reinterpret_cast<void*>(found.getRawArg(argument));
  const clang::CXXRecordDecl* record =
      is_type ? clang::QualType::getFromOpaquePtr(raw).getNonReferenceType()->getAsCXXRecordDecl()
              : llvm::dyn_cast<clang::CXXRecordDecl>(static_cast<clang::DeclContext*>(raw));
  return record != nullptr ? record->getQualifiedNameAsString() : "";
}

bool is_array(std::string_view name) { return name == "ufunc::array" || name == "ufunc::view"; }
bool is_lazy(std::string_view name) { return name == "ufunc::detail::lazy_call"; }

constexpr const char* on_lazy_operands =
    "an expression or a lazy call has no elements or members; compute it into an array with "
    "ufunc::copy(expression), or into one value with ufunc::add.reduce, ufunc::any or ufunc::all";

// `text` starts at the operator.
const char* advice_on_operands(const clang::Diagnostic& found, llvm::StringRef text) {
  const std::string left = class_named_by(found, 0);
  const std::string right = class_named_by(found, 1);
  if (text.starts_with("<<") && left.ends_with("stream")) {
    if (is_lazy(right)) return on_lazy_operands;
    if (is_array(right)) return "include <ufunc/format.hpp> to print arrays";
  }
  if (!is_array(left) && !is_array(right)) return "";
  return "operators need <ufunc/math.hpp> and arrays of numbers; otherwise write ufunc::add(a, b), or "
         "vectorize a lambda that does the arithmetic";
}

const char* advice_on_conversion(const clang::Diagnostic& found) {
  const std::string from = class_named_by(found, 1);
  if (is_lazy(from)) return on_lazy_operands;
  if (!is_array(from) || class_named_by(found, 2) != "std::vector") return "";
  return "a.to_vector() gives a copy with the same element type, and f(x, ufunc::out(vector)) fills your "
         "vector";
}

}  // namespace

std::string facts_of_mistake(const clang::Decl* instance) {
  const auto* mistake = llvm::dyn_cast_or_null<clang::ClassTemplateSpecializationDecl>(instance);
  const auto* space =
      mistake != nullptr ? llvm::dyn_cast<clang::NamespaceDecl>(mistake->getDeclContext()) : nullptr;
  if (space == nullptr || space->getName() != "mistake") return {};
  std::vector<std::string> facts;
  for (const auto [parameter, argument] :
       llvm::zip(*mistake->getSpecializedTemplate()->getTemplateParameters(),
                 mistake->getTemplateArgs().asArray())) {
    const llvm::StringRef name = parameter->getName();
    if (name == "Where") facts.push_back(part_of_call(argument.getAsType()));
    if (name == "Given" || name == "Wanted")
      facts.push_back(name.lower() + " " + in_words(argument, mistake->getASTContext().getPrintingPolicy()));
  }
  return facts.empty() ? "" : fmt::format(" ({})", fmt::join(facts, ", "));
}

std::string advice_on_error(const clang::Diagnostic& found) {
  const clang::SourceManager& sources = found.getSourceManager();
  const clang::SourceLocation where = sources.getExpansionLoc(found.getLocation());
  const llvm::StringRef text =
      sources.getBufferData(sources.getFileID(where)).substr(sources.getFileOffset(where));
  if (found.getLocation().isMacroID() &&
      text.take_while([](char next) { return clang::isAsciiIdentifierContinue(next); }) == "UFUNC")
    return "UFUNC goes before a function's declaration, after any `template <...>`, or right after a "
           "lambda's captures";
  switch (found.getID()) {
    case clang::diag::err_typecheck_invalid_operands: return advice_on_operands(found, text);
    case clang::diag::err_typecheck_nonviable_condition: return advice_on_conversion(found);
    case clang::diag::err_ovl_no_viable_subscript:
      if (!is_array(class_named_by(found, 0))) return {};
      return "brackets take one position; write a(i, j) for several axes, ufunc::compress(mask, a) or "
             "ufunc::take(a, indices) to read many elements, and a call with where and out, or "
             "ufunc::add.at, to write them";
    case clang::diag::err_for_range_invalid:
      if (class_named_by(found, 0) == "ufunc::view")
        return "a view may have strides, so it has no begin and end; index it, or read the copy that "
               "to_vector() gives";
      [[fallthrough]];
    case clang::diag::err_ovl_no_oper: return is_lazy(class_named_by(found, 0)) ? on_lazy_operands : "";
    case clang::diag::err_no_member: return is_lazy(class_named_by(found, 1)) ? on_lazy_operands : "";
    default: return {};
  }
}

std::string advice_on_candidate(const clang::FullSourceLoc& name) {
  const llvm::StringRef header = llvm::sys::path::filename(name.getManager().getFilename(name));
  const llvm::StringRef text = name.getCharacterData();
  const std::string word = fmt::format(
      " {} ", text.take_while([](char next) { return clang::isAsciiIdentifierContinue(next); }).str());
  for (const how_to_call& next : usages) {
    if (next.header == std::string_view(header) && next.names.find(word) != std::string_view::npos)
      return next.advice;
  }
  return {};
}

}  // namespace ufunc::tool
