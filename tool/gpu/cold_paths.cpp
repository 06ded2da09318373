// See cold_paths.hpp.
#include "cold_paths.hpp"

#include "../ir/passes.hpp"
#include "../stops/calls.hpp"
#include "cut_failures.hpp"

#include <llvm/ADT/MapVector.h>

namespace ufunc::tool {
namespace {

// Each takes a walk of its function to explain, and nobody reads more.
constexpr std::size_t most_listed_paths = 50;

// A masked body may still return for the elements that it leaves out.
bool can_give_result(Function& entry) {
  return llvm::any_of(all_of_kind<llvm::ReturnInst>(entry), [](const llvm::ReturnInst* exit) {
    const auto* stored = dyn_cast<llvm::ConstantInt>(exit->getReturnValue());
    return stored == nullptr || stored->isOne();
  });
}

}  // namespace

void cold_paths::note_catch(const CallBase& call) {
  if (catch_) return;
  catch_ = path{.words = sources_.explain({&call, "try and catch cannot run on the GPU",
                                           "test for the condition instead, or let the exception reach the "
                                           "caller"}),
                .is_users_own = sources_.is_in_users_code(call) && sources_.is_users_own(call)};
}

// A library's write to a capture may be on a path that this use of it never takes, and the user cannot remove
// it.
void cold_paths::note(const found_obstacle& found, bool is_guess) {
  const bool is_forbidden = found.writes_capture && !is_guess && !sources_.is_imported(*found.at);
  if (paths_.size() >= most_listed_paths && !is_forbidden) return;
  const problem words = sources_.explain(found.words);
  // One line of a stream's output has several calls, which need the same fix.
  const auto known = llvm::find_if(paths_, [&](const path& other) {
    const source_location& where = other.words.location;
    return where.file == words.location.file && where.line == words.location.line &&
           (other.words.message == words.message ||
            (other.words.message.starts_with("input or output") && other.words.fix == words.fix));
  });
  path& entry = known != paths_.end()
                    ? *known
                    : paths_.emplace_back(path{words, false, sources_.is_users_own(*found.at), is_guess});
  entry.is_unavoidable = entry.is_unavoidable || is_unavoidable(*found.at, entries_);
  entry.is_forbidden |= is_forbidden;
}

bool cold_paths::cut(pointer_flow& flow, bool are_guesses) {
  llvm::MapVector<BasicBlock*, const found_obstacle*> first_in_block;
  const std::vector<found_obstacle> obstacles = find_obstacles(flow, entries_);
  for (const found_obstacle& found : obstacles) {
    note(found, are_guesses);
    first_in_block.insert({found.at->getParent(), &found});
  }
  if (obstacles.empty() && !are_guesses) return false;
  // A cut takes with it the phis of later blocks, which may be obstacles themselves.
  std::vector<std::pair<Instruction*, std::string>> cuts;
  for (const auto& [block, found] : first_in_block)
    cuts.emplace_back(isa<llvm::PHINode>(found->at) ? first_after_phis(*block) : found->at,
                      found->words.message);
  for (const auto& [place, message] : cuts) {
    ir_builder b(place);
    stop_here(b, detail::stop_kind::needs_cpu, message);
  }
  Module& module = *entries_.front()->getParent();
  stop_early(module);
  run_passes(module, "function(adce,sroa,instsimplify,simplifycfg,adce),globaldce");
  return true;
}

const CallBase* cold_paths::stop_that_no_element_avoids() const {
  for (Function* entry : entries_) {
    if (can_give_result(*entry)) continue;
    for (Function* function : functions_called(entry)) {
      for (auto* call : all_of_kind<CallBase>(*function)) {
        if (callee_name(call) == stop_marker && kind_of_stop(*call) == detail::stop_kind::needs_cpu)
          return call;
      }
    }
  }
  return nullptr;
}

// The paths that are enough by themselves come first, and are the errors.
void cold_paths::refuse(lowered_site& lowered) {
  const auto is_cause = [](const path& next) { return next.is_forbidden || next.is_unavoidable; };
  paths_.sort([&](const path& a, const path& b) { return is_cause(a) && !is_cause(b); });
  paths_.front().is_unavoidable = true;
  lowered.refusal = paths_.front().words;
  if (llvm::none_of(paths_, [&](const path& next) { return is_cause(next) && next.words.is_marked; })) return;
  for (const path& next : paths_) {
    lowered.messages.push_back(next.words);
    lowered.messages.back().level = is_cause(next) ? severity::error : severity::note;
  }
}

void cold_paths::warn(lowered_site& lowered) {
  paths_.sort([](const path& a, const path& b) {
    return std::tie(a.words.location.file, a.words.location.line) <
           std::tie(b.words.location.file, b.words.location.line);
  });
  severity level = severity::warning;
  for (const path& next : paths_) {
    if (!next.is_users_own || next.is_guess || !next.words.is_marked) continue;
    problem& added = lowered.messages.emplace_back(next.words);
    added.message += ", so the CPU finishes the elements that come here";
    added.level = std::exchange(level, severity::note);
  }
}

void cold_paths::conclude(lowered_site& lowered) {
  if (catch_ && leave_throws_to_cpu(*entries_.front()->getParent())) paths_.push_back(*catch_);
  const bool is_forbidden = llvm::any_of(paths_, [](const path& next) { return next.is_forbidden; });
  const CallBase* const stop = stop_that_no_element_avoids();
  if (stop == nullptr && !is_forbidden) return warn(lowered);
  if (llvm::all_of(paths_, [](const path& next) { return next.is_guess; })) {
    const refusal unreachable{stop,
                              "no function that this call through a pointer may reach can run on the GPU",
                              "take the callee's address, or make an object of its class, in this file; and "
                              "define it in a header, or build its file with 'ufuncc --export'",
                              true};
    paths_.insert(paths_.begin(), path{.words = sources_.explain(unreachable), .is_unavoidable = true});
  }
  refuse(lowered);
}

}  // namespace ufunc::tool
