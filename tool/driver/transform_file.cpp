// Runs the steps that concern a whole source file: it finds the call sites, builds their code, and emits
// their records.
#include "transform_file.hpp"

#include "../cpu/debug_blocks.hpp"
#include "../ir/host_target.hpp"
#include "../ir/join_code.hpp"
#include "../ir/passes.hpp"
#include "../records/emit_records.hpp"
#include "../records/report.hpp"
#include "../sites/ignored_atomics.hpp"
#include "../sites/isolate_closures.hpp"
#include "../sites/site_module.hpp"
#include "../units/embed_unit.hpp"
#include "../units/make_unit.hpp"

#include <fmt/format.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace ufunc::tool {
namespace {

// Whether only the link can tell what is to be said of the site.
bool waits_with_messages(const built_site& site) {
  const std::vector<problem>& found = site.lowered.messages;
  const auto is_final = [](const problem& next) {
    return next.level == severity::error && !next.may_be_linked;
  };
  return llvm::none_of(found, is_final) &&
         (site.calls_other_files ||
          llvm::any_of(found, [](const problem& next) { return next.may_be_linked; }));
}

// The file's passes cannot see which symbols the blocks use.
void keep_used_symbols(Module& file, const built_blocks& blocks) {
  std::vector<llvm::GlobalValue*> used;
  for (const std::string& name : blocks.used_symbols) {
    llvm::GlobalValue* original = file.getNamedValue(name);
    if (original != nullptr && !original->isDeclarationForLinker()) used.push_back(original);
  }
  if (!used.empty()) llvm::appendToCompilerUsed(file, used);
}

// Only the blocks run the bodies, so the file need not compile them again.
void drop_body(Function& run) {
  run.deleteBody();
  run.setVisibility(Function::DefaultVisibility);
  run.setLinkage(Function::InternalLinkage);
  run.setComdat(nullptr);
  ir_builder(BasicBlock::Create(run.getContext(), "", &run)).CreateUnreachable();
}

class file_transformer {
 public:
  file_transformer(Module& file, source_facts& facts, back_end& rest, const options& chosen,
                   step_runner& steps)
      : file_(file), facts_(facts), rest_(rest), chosen_(chosen), steps_(steps) {}

  verdict run() {
    std::vector<found_site> found;
    steps_.run(step::find_sites, name_, file_, [&] { found = find_sites(file_, facts_); });
    call_target_finder finder(file_);
    for (const found_site& next : found) {
      // As marks on the code, these choices also reach a link that builds the site again.
      if (rest_.is_debug_build) next.runs.front()->addFnAttr(debug_attribute);
      if (chosen_.reproducible) next.runs.front()->addFnAttr(reproducible_attribute);
      printer_.print(find_ignored_atomics(next, facts_));
      sites_.push_back(take_site(next, facts_, finder, steps_));
      sites_.back().needs_debug_blocks = rest_.is_debug_build;
    }

    const kernel_compiler compiler(chosen_);
    lower_sites(sites_, compiler, chosen_.emit_cuda, steps_);
    if (!report_problems()) return verdict::fail;
    if (chosen_.emit_cuda) {
      fmt::print("{}", cuda_program(lowered_of(sites_)));
      return verdict::stop;
    }
    const std::vector<kernel_module> kernels = compile_sites(sites_, compiler, name_, steps_);
    if (rest_.is_debug_build && !sites_.empty()) build_debug_blocks(finder);
    sort_sites(compiler);
    steps_.run(step::emit, name_, file_, [&] { emit(kernels); });
    return verdict::emit;
  }

 private:
  // A build that fails anyway never comes to the link, so it says all that it knows.
  bool report_problems() {
    const auto print_sites = [&](bool waiting) {
      for (const built_site& site : sites_) {
        if (waits_with_messages(site) == waiting) printer_.print(messages_of(site.lowered));
      }
    };
    print_sites(/*waiting=*/false);
    if (printer_.has_errors() || chosen_.emit_cuda) print_sites(/*waiting=*/true);
    return !printer_.has_errors();
  }

  void build_debug_blocks(call_target_finder& finder) {
    debug_block_builder builder(file_, facts_, finder, rest_.is_optimising);
    for (std::size_t index = 0; index < sites_.size(); ++index) {
      built_site& site = sites_[index];
      steps_.run(step::cpu_assemble, site.found.facts.name, [&] {
        return debug_code_.emplace_back(builder.build(site.found, suffix_for_site(index), site.blocks)).get();
      });
    }
  }

  // Finds the sites that the link must look at again, and reports on the others.
  void sort_sites(const kernel_compiler& compiler) {
    for (const built_site& site : sites_) {
      const bool is_reported = !waits_with_messages(site);
      std::vector<message> messages = is_reported ? std::vector<message>{} : messages_of(site.lowered);
      if (chosen_.report) {
        message report = report_of(site.found.facts, site.lowered, site.blocks, compiler.targets_in_words());
        if (!is_reported) {
          messages.push_back(std::exchange(
              report,
              remark_on(site.found.facts, "it may call exported code, so the link will report on it")));
        }
        if (is_reported || !chosen_.links_at_once) printer_.print({&report, 1});
      }
      if (site.calls_other_files || site.calls_through_pointers)
        waiting_.push_back({&site, is_reported, std::move(messages)});
    }
  }

  void emit(std::span<const kernel_module> kernels) {
    isolate_closures(file_, facts_);
    detail::unit_id id{};
    if (chosen_.exports || !waiting_.empty())
      id = embed_unit(file_, make_unit(file_, facts_, waiting_, chosen_));
    const std::vector<Constant*> records = emit_records(file_, sites_, kernels);
    std::size_t waited = 0;
    for (const auto [site, record] : llvm::zip(sites_, records)) {
      if (!site.needs_debug_blocks) {
        keep_used_symbols(file_, site.blocks);
        rest_.finished_code.push_back(std::move(site.blocks.bitcode));
      }
      ir_builder b(site.found.marker);
      const bool waits = waited < waiting_.size() && waiting_[waited].site == &site;
      replace_and_erase(site.found.marker, waits ? choose_record(b, id, waited++, record) : record);
    }
    for (const built_site& site : sites_) {
      for (Function* run : site.found.runs) drop_body(*run);
    }
    for (const std::unique_ptr<Module>& code : debug_code_) join_code(file_, *code);
  }

  Module& file_;
  source_facts& facts_;
  back_end& rest_;
  const options& chosen_;
  step_runner& steps_;
  std::string name_ = file_.getSourceFileName();
  std::vector<built_site> sites_;
  std::vector<site_to_link> waiting_;
  std::vector<std::unique_ptr<Module>> debug_code_;
  message_printer printer_;
};

// A flag such as --config can give Clang another target than the one that the driver found.
void check_target(const Module& file) {
  if (host_for(llvm::Triple(file.getTargetTriple())) == &host()) return;
  throw std::runtime_error(fmt::format(
      "the flags make Clang build for {0}, but the compiler says that it builds for {1}; add --target={0}",
      llvm::Triple(file.getTargetTriple()).str(), host_triple().str()));
}

// No exception may pass through Clang, which is built without them.
verdict catching_errors(llvm::function_ref<verdict()> action) {
  try {
    return action();
  } catch (const std::exception& failure) {
    fmt::print(stderr, "ufuncc: error: {}\n", failure.what());
    return verdict::fail;
  }
}

}  // namespace

verdict transform_file(Module& file, source_facts& facts, back_end& rest, const options& chosen) {
  return catching_errors([&] {
    check_target(file);
    step_runner steps(chosen.watch);
    const verdict next = file_transformer(file, facts, rest, chosen, steps).run();
    steps.report_times();
    return next;
  });
}

verdict export_file(Module& file, source_facts& facts, const options& chosen, std::string& obstacle) {
  if (llvm::any_of(file,
                   [](const Function& function) { return function.getName().starts_with("__kmpc_"); })) {
    obstacle = "it has OpenMP pragmas; move those to a file of their own";
    return verdict::stop;
  }
  return catching_errors([&] {
    check_target(file);
    step_runner(chosen.watch).run(step::emit, file.getSourceFileName(), file, [&] {
      const call_target_finder labeller(file);
      isolate_closures(file, facts);
      embed_unit(file, make_unit(file, facts, {}, chosen));
    });
    return verdict::emit;
  });
}

}  // namespace ufunc::tool
