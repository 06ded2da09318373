// Reads the constants of site.hpp back from IR.
#include "find_sites.hpp"

#include "place_site.hpp"
#include "site_module.hpp"

#include <fmt/format.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Path.h>

namespace ufunc::tool {
namespace {

class constant_reader {
 public:
  constant_reader(Constant* address, const llvm::DataLayout& layout) : address_(address), layout_(layout) {}

  template <class T>
  T integer(std::size_t offset) const {
    auto* value =
        dyn_cast<llvm::ConstantInt>(load(Type::getIntNTy(address_->getContext(), 8 * sizeof(T)), offset));
    return static_cast<T>(value != nullptr ? value->getZExtValue() : 0);
  }
  Constant* pointer(std::size_t offset) const { return load(address_->getType(), offset); }

 private:
  Constant* load(Type* type, std::size_t offset) const {
    Constant* value = llvm::ConstantFoldLoadFromConstPtr(address_, type, llvm::APInt(64, offset), layout_);
    if (value == nullptr)
      throw std::runtime_error("a call site cannot be read; are ufunc's headers from another version?");
    return value;
  }

  Constant* address_;
  const llvm::DataLayout& layout_;
};

detail::slot read_slot(const constant_reader& slots, std::size_t at) {
  using detail::slot;
  slot form{.kind = slots.integer<detail::slot_kind>(at + offsetof(slot, kind)),
            .use = slots.integer<detail::slot_use>(at + offsetof(slot, use)),
            .core_rank = slots.integer<std::uint8_t>(at + offsetof(slot, core_rank)),
            .item_bytes = slots.integer<std::uint32_t>(at + offsetof(slot, item_bytes)),
            .alignment = slots.integer<std::uint32_t>(at + offsetof(slot, alignment))};
  for (const auto [axis, extent] : llvm::enumerate(form.core_shape)) {
    extent = slots.integer<std::uint32_t>(at + offsetof(slot, core_shape) + axis * sizeof extent);
  }
  return form;
}

site_body read_body(const constant_reader& description, std::size_t at, const llvm::DataLayout& layout) {
  using detail::body;
  site_body result{.slots = {},
                   .masked = description.integer<bool>(at + offsetof(body, masked)),
                   .serial = description.integer<bool>(at + offsetof(body, serial))};
  const constant_reader slots(description.pointer(at + offsetof(body, slots)), layout);
  for (std::size_t k = 0; k < description.integer<std::uint32_t>(at + offsetof(body, slot_count)); ++k) {
    result.slots.push_back(read_slot(slots, k * sizeof(detail::slot)));
  }
  return result;
}

void take_annotations(Module& file) {
  GlobalVariable* annotations = file.getNamedGlobal("llvm.global.annotations");
  if (annotations == nullptr) return;
  bool all_are_ours = true;
  for (Value* entry : annotations->getInitializer()->operands()) {
    auto* function = dyn_cast<Function>(cast<Constant>(entry)->getOperand(0));
    StringRef text;
    llvm::getConstantStringInfo(cast<Constant>(entry)->getOperand(1), text);
    const char* attribute = llvm::StringSwitch<const char*>(text)
                                .Case("ufunc", marked_attribute)
                                .Case("ufunc.fast_math", fast_math_attribute)
                                .Case("ufunc.no_simd", no_simd_attribute)
                                .Case("ufunc.reproducible", reproducible_attribute)
                                .Case("ufunc.frozen", frozen_attribute)
                                .Case("ufunc.cpu_only", cpu_only_attribute)
                                .Default(nullptr);
    const bool is_ours = function != nullptr && attribute != nullptr;
    if (is_ours) function->addFnAttr(attribute);
    all_are_ours &= is_ours;
  }
  if (all_are_ours) annotations->eraseFromParent();
}

// "add" for ufunc::detail::add_function::operator(); empty for the library's other functions.
std::string ready_made_name(const Function& function) {
  const std::string name = readable_name(function.getName());
  const std::size_t call = name.find("::operator()");
  if (call == std::string::npos) return {};
  const StringRef owner = StringRef(name).take_front(call);
  if (owner.ends_with("extreme_function<true>"))
    return owner.contains("located_extreme") ? "argmax" : "maximum";
  if (owner.ends_with("extreme_function<false>"))
    return owner.contains("located_extreme") ? "argmin" : "minimum";
  if (owner.contains("detail::take_function")) return "take";
  for (const char* known : {"add", "multiply", "copy", "cast"}) {
    if (owner.contains(fmt::format("ufunc::detail::{}_function", known)) && !owner.contains("children<"))
      return known;
  }
  return {};
}

// The site's own function is the nearest to the body that is not one of the library's layers.
void name_site(found_site& found, file_facts& facts) {
  site_facts& call_site = found.facts;
  llvm::SetVector<Function*> reached;
  reached.insert(found.runs[is_fold(call_site.kind) ? 1 : 0]);
  call_site.name = call_site.known == detail::algebra::compress ? "compress" : "ufunc";
  if (sorts(call_site.known)) call_site.name = call_site.known == detail::algebra::sort ? "sort" : "argsort";
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const llvm::DISubprogram* source = reached[next]->getSubprogram();
    if (source == nullptr) continue;
    const bool is_ours = reached[next]->getName().starts_with("_ZNK5ufunc") ||
                         reached[next]->getName().starts_with("_ZN5ufunc");
    const bool is_users = !facts.is_library(source->getFilename());
    std::string name = is_ours ? ready_made_name(*reached[next]) : "";
    if (is_users || (!is_ours && source->getName().starts_with("operator()")))
      name = name_in_messages(*source);
    if (!name.empty()) {
      call_site.location = {source->getFilename().str(), source->getLine(), 0};
      const bool is_nameless = StringRef(name).starts_with("the ");
      call_site.name = !is_nameless ? name
                                    : fmt::format("{} at {}:{}", name.substr(4),
                                                  llvm::sys::path::filename(source->getFilename()).str(),
                                                  source->getLine());
      return;
    }
    for (auto* call : all_of_kind<CallBase>(*reached[next])) {
      if (is_ours && call->getCalledFunction() != nullptr) reached.insert(call->getCalledFunction());
    }
  }
}

}  // namespace

std::string name_in_messages(const llvm::DISubprogram& function) {
  return function.getName().starts_with("operator()") ? "the function" : function.getName().str();
}

std::vector<found_site> find_sites(Module& file, source_facts& facts) {
  take_annotations(file);
  std::vector<found_site> sites;
  for (auto* call : all_of_kind<CallBase>(file)) {
    if (callee_name(call) != "ufunc_record_for_site") continue;
    found_site& found = sites.emplace_back();
    found.marker = call;
    found.description = cast<Constant>(call->getArgOperand(0));
    const constant_reader description(found.description, file.getDataLayout());
    found.facts.kind = description.integer<detail::family>(offsetof(detail::site, kind));
    found.facts.known = description.integer<detail::algebra>(offsetof(detail::site, known));
    for (std::size_t k = 0; k < description.integer<std::uint32_t>(offsetof(detail::site, body_count)); ++k) {
      const std::size_t at = offsetof(detail::site, bodies) + k * sizeof(detail::body);
      found.runs.push_back(cast<Function>(description.pointer(at + offsetof(detail::body, run))));
      found.facts.bodies.push_back(read_body(description, at, file.getDataLayout()));
    }
    found.facts.bodies.front().is_loop = found.facts.is_loop();
    found.state_layout = facts.state_of(*call->getFunction());
    name_site(found, facts);
    if (source_location& where = found.facts.location; where.file.empty() || facts.is_library(where.file)) {
      if (source_location users = first_users_call(*call->getFunction(), facts); !users.file.empty())
        where = std::move(users);
    }
  }
  return sites;
}

}  // namespace ufunc::tool
