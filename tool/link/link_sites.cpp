// See link_sites.hpp.
#include "link_sites.hpp"

#include "../ir/passes.hpp"
#include "../records/report.hpp"
#include "../sites/site_module.hpp"
#include "emit_linked_sites.hpp"
#include "link_cache.hpp"

#include <fmt/format.h>
#include <llvm/Support/Signals.h>

namespace ufunc::tool {
namespace {

bool has_sites(const stored_unit& unit) {
  return llvm::any_of(unit.index, [](const auto& entry) { return entry.first == sites_key; });
}

linked_object without_exports(const unit_facts& facts) {
  linked_object object;
  for (const waiting_site& site : facts.sites) llvm::append_range(object.messages, site.messages);
  return object;
}

class unit_linker {
 public:
  unit_linker(const program_unit& home, const program_units& program, options chosen, step_runner& steps)
      : home_(home), program_(program), chosen_(std::move(chosen)), steps_(steps) {}

  linked_object link(link_cache& cache) {
    if (!program_.has_exports()) return without_exports(open_unit(*home_.stored, context_).facts);
    steps_.run(step::merge, program_.binary_of(home_).path(), [&] {
      merged_ = merge_units(home_, program_, context_);
      return merged_.module.get();
    });
    if (merged_.imports.empty()) return without_exports(merged_.home);
    chosen_.architectures = merged_.home.architectures;
    chosen_.require_gpu |= merged_.home.require_gpu;
    chosen_.report |= merged_.home.report;
    const kernel_compiler compiler(chosen_);
    if (chosen_.watch.printed.any()) return build(compiler);
    return cache.find_or_build(all_inputs(compiler), [&] { return build(compiler); });
  }

 private:
  // The units' ids cover their code. What is left is how their names were resolved, and the options.
  std::string all_inputs(const kernel_compiler& compiler) const {
    std::string inputs = fmt::format("{} {}\n", chosen_.report, compiler.identity());
    for (const program_unit* unit : merged_.units) {
      inputs += fmt::format("{} {} {}\n", fmt::join(unit->stored->id, " "), unit->is_users_own,
                            unit->binary_index == 0 ? "" : program_.binary_of(*unit).library_name());
    }
    for (const llvm::GlobalValue& symbol : merged_.module->global_values())
      inputs += fmt::format("{} {}\n", symbol.getName().str(), symbol.isDeclaration());
    return inputs;
  }

  // Those that have gained nothing keep their earlier records, and what was to be said of them.
  void take_sites(linked_object& object) {
    call_target_finder finder(*merged_.module);
    for (const auto [index, found, waiting] : llvm::enumerate(merged_.sites, merged_.home.sites)) {
      built_site site = take_site(found, merged_, finder, steps_);
      if (llvm::none_of(site.symbols,
                        [&](const std::string& name) { return merged_.imports.contains(name); })) {
        llvm::append_range(object.messages, waiting.messages);
        continue;
      }
      site.earlier_record = fmt::format("ufunc.earlier{}", index);
      sites_.push_back(std::move(site));
      symbols_.push_back(linked_site_symbol(home_.stored->id, index));
      are_reported_.push_back(waiting.is_reported);
    }
  }

  linked_object build(const kernel_compiler& compiler) {
    linked_object object;
    take_sites(object);
    lower_sites(sites_, compiler, false, steps_);
    for (std::size_t index = 0; index < sites_.size(); ++index) {
      for (const message& next : messages_of(sites_[index].lowered)) {
        if (next.is_error || !are_reported_[index]) object.messages.push_back(next);
      }
    }
    if (sites_.empty() || llvm::any_of(object.messages, [](const message& next) { return next.is_error; }))
      return object;
    const std::string name = merged_.module->getSourceFileName();
    const std::vector<kernel_module> kernels = compile_sites(sites_, compiler, name, steps_);
    for (const built_site& site : sites_) {
      if (chosen_.report)
        object.messages.push_back(
            report_of(site.found.facts, site.lowered, site.blocks, compiler.targets_in_words()));
    }
    std::unique_ptr<Module> code;
    steps_.run(step::emit, name, [&] {
      return (code = emit_linked_sites(merged_, program_, sites_, symbols_, kernels)).get();
    });
    steps_.write(step::cpu_assemble, name, [&] {
      object.code = object_code_of(*code);
      return std::string();
    });
    return object;
  }

  const program_unit& home_;
  const program_units& program_;
  options chosen_;
  step_runner& steps_;
  llvm::LLVMContext context_;
  merged_code merged_;
  // These three are parallel.
  std::vector<built_site> sites_;
  std::vector<std::string> symbols_;
  std::vector<bool> are_reported_;
};

}  // namespace

std::optional<std::vector<std::string>> link_sites(const std::string& output, const link_inputs& inputs,
                                                   const options& chosen) {
  std::vector<std::string> objects;
  std::optional<binary> linked = binary::open(output);
  if (!linked || !linked->is_linked() || llvm::none_of(linked->units(), has_sites)) return objects;
  // Until the second link, the output is not the finished one that a build system would take it for.
  llvm::sys::RemoveFileOnSignal(output);
  std::vector<binary> binaries;
  binaries.push_back(std::move(*linked));
  add_needed_libraries(binaries, inputs);
  const program_units program(binaries, inputs);

  initialise_target();
  step_runner steps(chosen.watch);
  link_cache cache(output);
  message_printer printer;
  for (const program_unit& unit : program.all()) {
    if (unit.binary_index != 0 || !has_sites(*unit.stored)) continue;
    linked_object object = unit_linker(unit, program, chosen, steps).link(cache);
    printer.print(object.messages);
    if (!object.code.empty()) objects.push_back(std::move(object.code));
  }
  if (program.has_exports()) steps.report_times();
  if (printer.has_errors()) return std::nullopt;
  cache.prune();
  return objects;
}

}  // namespace ufunc::tool
