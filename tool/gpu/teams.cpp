// See teams.hpp.
#include "teams.hpp"

#include "../ir/estimate_work.hpp"
#include "../ir/math_functions.hpp"
#include "../ir/passes.hpp"
#include "../kernels/kernel_source.hpp"
#include "../rows/dependence.hpp"
#include "../rows/prepare_loops.hpp"
#include "../rows/split_loops.hpp"
#include "../sites/site_module.hpp"
#include "../stops/output.hpp"
#include "../stops/stops.hpp"
#include "shortcuts.hpp"

#include <runtime/kernels/kernel_shape.hpp>

#include <fmt/format.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace ufunc::tool {
namespace {

constexpr unsigned most_team_instructions = 2000;
constexpr std::size_t most_team_loops = 12;
constexpr float wait_operations = 20;

// Every thread of a team runs the scalar code, so that must have no effect of its own, and no memory either.
bool can_be_repeated(llvm::ArrayRef<Function*> functions) {
  return llvm::all_of(functions, [](Function* function) {
    return llvm::none_of(llvm::instructions(*function), [](const Instruction& next) {
      const auto is_own = [](const Value* operand) {
        return is_element_variable(*llvm::getUnderlyingObject(operand));
      };
      return (isa<CallBase>(next) && is_output(cast<CallBase>(next))) ||
             llvm::any_of(next.operands(), is_own);
    });
  });
}

Function* copy_with_parameter(Function& entry, Type* added, StringRef name) {
  std::vector<Type*> parameters = entry.getFunctionType()->params();
  parameters.push_back(added);
  Function* copy = Function::Create(llvm::FunctionType::get(entry.getReturnType(), parameters, false),
                                    Function::InternalLinkage, name, entry.getParent());
  llvm::ValueToValueMapTy copies;
  for (llvm::Argument& parameter : entry.args()) copies[&parameter] = copy->getArg(parameter.getArgNo());
  llvm::SmallVector<llvm::ReturnInst*> returns;
  llvm::CloneFunctionInto(copy, &entry, copies, llvm::CloneFunctionChangeType::LocalChangesOnly, returns);
  copy->setDSOLocal(true);
  return copy;
}

// Whether it may be run on any values at all. `first_free` is the first parameter that it may write.
bool is_harmless(Function* function, std::size_t first_free) {
  if (function == nullptr || !function_analyses(*function).loops.empty()) return false;
  return llvm::all_of(llvm::instructions(*function), [&](Instruction& next) {
    const auto is_local = [&](const rows::memory_use& use) {
      const auto* local = dyn_cast<llvm::Argument>(use.address()->stripInBoundsConstantOffsets());
      if (const auto* field = dyn_cast<llvm::GEPOperator>(use.address());
          field != nullptr && field->hasAllConstantIndices())
        local = dyn_cast<llvm::Argument>(field->getPointerOperand());
      return local != nullptr && (!use.writes || local->getArgNo() >= first_free);
    };
    if (const auto uses = rows::memory_uses_of(next); !uses.empty()) return llvm::all_of(uses, is_local);
    return isa<llvm::PHINode>(next) || next.isTerminator() || llvm::isSafeToSpeculativelyExecute(&next) ||
           (isa<CallBase>(next) && math_function_of(cast<CallBase>(next)) != nullptr);
  });
}

// A copy of the trip that has quick quotients, and their flag as its last parameter. Null if there is nothing
// to gain, or if the trip could not go on with a wrong quotient and then be made again.
Function* make_quick_trip(const rows::split_loop& loop) {
  const auto divisions_of = [](Function& trip) { return divisions_by_given(trip, *trip.getArg(1)); };
  if (loop.order != rows::loop_order::any || loop.can_leave || divisions_of(*loop.carry).empty() ||
      !is_harmless(loop.carry, 0))
    return nullptr;
  Function* quick = copy_with_parameter(*loop.carry, loop.carry->getArg(0)->getType(), "quick_trip");
  use_quick_quotients(divisions_of(*quick), quick->getArg(static_cast<unsigned>(loop.carry->arg_size())));
  return quick;
}

class team_target final : public rows::loop_target {
 public:
  team_target(Function& body, const site_facts& facts, const call_facts& calls)
      : body_(body), layout_(body.getParent()->getDataLayout()), facts_(facts), calls_(calls) {}

  team_code build() {
    rows::spell_out_copies(body_, facts_.bodies.front());
    uncover_tables();
    rows::prepare_loops(body_, facts_.bodies.front());
    const block_set staying = rows::split_loops(body_, facts_, *this);
    if (loops_.empty()) return {};
    made_.traits.loops = static_cast<std::uint8_t>(loops_.size());
    made_.traits.has_teams =
        llvm::any_of(loops_, [](const emitted& next) { return next.loop.order != rows::loop_order::alone; });
    const rows::span_uses spans(body_, facts_.bodies.front());
    const rows::dependence varying = what_varies(spans);
    for (const auto [number, next] : llvm::enumerate(loops_)) {
      const bool is_alone = next.loop.order == rows::loop_order::alone;
      const bool is_in_step = !is_alone && !next.loop.can_leave && calls_.can_stop.empty() &&
                              !varying.is_conditional(next.call->getParent());
      const auto follows = [&, call = next.call](const emitted& other) {
        return other.call != call && llvm::isPotentiallyReachable(call, other.call);
      };
      const bool is_last_pass = loops_.size() > 1 && !next.loop.is_nested && llvm::none_of(loops_, follows);
      made_.loop_source += source_of(next.loop, number, is_in_step, is_last_pass);
      made_.traits.carried_bytes = std::max(
          made_.traits.carried_bytes, static_cast<std::uint16_t>(4 * words_for(next.loop.carried_types)));
      made_.traits.keeps_order |= next.loop.order == rows::loop_order::in_order;
      made_.traits.has_teams &= !is_alone || !next.loop.writes_spans;
      (is_alone ? made_.traits.repeated_item_operations : made_.traits.shared_item_operations) +=
          operations_of(next.loop);
    }
    wait_around_writes(spans);
    weigh_repeated_work(spans, staying);
    run_passes(body_, "instsimplify,adce,simplifycfg");
    made_.entries.push_back(&body_);
    return made_;
  }

 private:
  struct emitted {
    rows::split_loop loop;
    Instruction* call;
  };

  // The marker hides how an address moves through a loop.
  void uncover_tables() {
    function_analyses known(body_);
    for (auto* call : all_of_kind<CallBase>(body_)) {
      const llvm::Loop* loop = known.loops.getLoopFor(call->getParent());
      if (loop == nullptr || callee_name(call) != (prelude_prefix + "as_global").str() ||
          known.steps_of(call->getArgOperand(0), *loop) == nullptr)
        continue;
      tables_.emplace_back(llvm::getUnderlyingObject(call->getArgOperand(0), 0));
      if (auto* walk = dyn_cast<llvm::PHINode>(tables_.back());
          walk != nullptr && walk->getParent() == loop->getHeader())
        tables_.back() =
            llvm::getUnderlyingObject(walk->getIncomingValueForBlock(loop->getLoopPredecessor()), 0);
      replace_and_erase(call, call->getArgOperand(0));
    }
  }

  bool has_state() const override { return true; }
  bool can_call(const Function& callee) const override { return !calls_.can_stop.contains(&callee); }

  bool is_table(const Value* address) const override {
    llvm::SmallVector<const Value*> objects;
    llvm::getUnderlyingObjects(address, objects, nullptr, 0);
    return objects.size() == 1 && llvm::is_contained(tables_, objects[0]) &&
           !isa<llvm::GlobalValue>(objects[0]);
  }

  bool is_detour(const BasicBlock& exit) const override {
    const Instruction* last = exit.getTerminator()->getPrevNode();
    if (last == nullptr || callee_name(last) != stop_marker) return false;
    const detail::stop_kind kind = kind_of_stop(*cast<CallBase>(last));
    return kind == detail::stop_kind::missed || kind == detail::stop_kind::strayed;
  }

  bool accepts(const rows::split_loop& /*loop*/) override { return loops_.size() < most_team_loops; }
  // An inner loop is often over a few dimensions, and then setting out would take longer than the trips.
  std::uint64_t least_count(const rows::split_loop& loop) const override { return loop.is_nested ? 12 : 0; }

  llvm::StructType* record_of(llvm::ArrayRef<Type*> types) const {
    return llvm::StructType::get(body_.getContext(), types);
  }
  std::uint64_t words_for(llvm::ArrayRef<Type*> types) const {
    return std::max<std::uint64_t>(1, llvm::divideCeil(layout_.getTypeAllocSize(record_of(types)), 4));
  }

  Value* emit(ir_builder& b, const rows::split_loop& loop, rows::loop_values& values) override {
    llvm::StructType* record = record_of(loop.carried_types);
    const auto put = [&](llvm::ArrayRef<Value*> parts) {
      Value* local =
          make_local(body_, llvm::ArrayType::get(b.getInt32Ty(), words_for(loop.carried_types)), 16);
      for (const auto [k, part] : llvm::enumerate(parts))
        b.CreateStore(part, b.CreateStructGEP(record, local, static_cast<unsigned>(k)));
      return local;
    };
    Value* carried = put(values.carried);
    std::vector<Value*> arguments{body_.getArg(0), team_size(), b.CreateTrunc(values.count, b.getInt32Ty()),
                                  values.given,    carried,     put(values.neutral)};
    llvm::append_range(arguments, values.starts);
    Value* done = call_prelude(b, fmt::format("ufunc_kernels::run_loop<loop{}>", loops_.size()),
                               b.getInt32Ty(), arguments);
    loops_.push_back({loop, cast<Instruction>(done)});
    for (const auto [k, value] : llvm::enumerate(values.carried))
      value = b.CreateLoad(value->getType(), b.CreateStructGEP(record, carried, static_cast<unsigned>(k)));
    return loop.can_leave ? b.CreateZExt(done, b.getInt64Ty()) : values.count;
  }

  Value* team_size() const { return body_.getArg(static_cast<unsigned>(body_.arg_size()) - 1); }

  // From one element to another. The spans' sizes do not.
  rows::dependence what_varies(const rows::span_uses& spans) const {
    rows::dependence varying(body_);
    for (const auto [k, form] : llvm::enumerate(facts_.bodies.front().slots)) {
      const bool is_span = form.kind == detail::slot_kind::span;
      for (const llvm::User* user : body_.getArg(static_cast<unsigned>(k) + 1)->users()) {
        if (!is_span || user != spans.size(static_cast<int>(k))->getPointerOperand()) varying.add(user);
      }
    }
    for (const auto* local : all_of_kind<llvm::AllocaInst>(body_)) varying.add(local);
    return varying;
  }

  // All the threads write the same bytes, so they only have to do it between the same reads.
  void wait_around_writes(const rows::span_uses& spans) {
    for (Instruction* instruction : all_of_kind<Instruction>(body_)) {
      const auto uses = rows::memory_uses_of(*instruction);
      if (uses.empty() || !uses[0].writes || spans.may_be_in(uses[0].address()) == 0) continue;
      made_.traits.has_teams &= !isa<llvm::MemMoveInst>(instruction);
      for (Instruction* before : {instruction, instruction->getNextNode()}) {
        ir_builder b(before);
        call_prelude(b, "ufunc_kernels::wait_for_team", b.getVoidTy(), {team_size()});
      }
    }
  }

  // A loop over a span that has not been split takes every thread through every item.
  void weigh_repeated_work(const rows::span_uses& spans, const block_set& staying) {
    const function_analyses known(body_);
    const auto cost_of = [](const Instruction& next) {
      return callee_name(&next).ends_with("wait_for_team") ? wait_operations : plain_cost(next);
    };
    block_set counted;
    for (const llvm::Loop* loop : known.loops.getLoopsInPreorder()) {
      bool walks_a_span = false;
      float operations = 0;
      for (const BasicBlock* block : loop->blocks()) {
        for (const Instruction& next : *block) {
          const Value* address = llvm::getLoadStorePointerOperand(&next);
          walks_a_span |= address != nullptr && spans.may_be_in(address) != 0;
          operations += cost_of(next);
        }
      }
      const bool is_staying = staying.contains(loop->getHeader());
      const bool has_split_loop =
          llvm::any_of(loops_, [&](const emitted& next) { return loop->contains(next.call); });
      if (counted.contains(loop->getHeader()) || (!is_staying && (!walks_a_span || has_split_loop))) continue;
      counted.insert(loop->block_begin(), loop->block_end());
      if (!is_staying) made_.traits.repeated_item_operations += operations;
    }
    made_.traits.repeated_operations = estimate_work(body_, [&](const Instruction& next) {
                                         return counted.contains(next.getParent()) ? 0 : cost_of(next);
                                       }).cost;
  }

  static float operations_of(const rows::split_loop& loop) {
    const auto cost_of = [](const Instruction& next) {
      const Value* address = llvm::getLoadStorePointerOperand(&next);
      return address != nullptr && isa<llvm::Argument>(llvm::getUnderlyingObject(address)) ? 0
                                                                                           : plain_cost(next);
    };
    return estimate_work(*loop.carry, cost_of).cost +
           (loop.terms != nullptr ? estimate_work(*loop.terms, cost_of).cost : 0);
  }

  std::string places_in(StringRef record, llvm::ArrayRef<Type*> types) const {
    std::string text;
    for (const std::uint64_t offset : layout_.getStructLayout(record_of(types))->getMemberOffsets())
      text += fmt::format(", {} + {}", record.str(), offset);
    return text;
  }

  // Adds the function to the entries, after the site's own one.
  std::string call_of(Function* function, const std::string& arguments) {
    if (function == nullptr) return "0";
    made_.entries.push_back(function);
    return fmt::format("body{}(state{})", made_.entries.size(), arguments);
  }

  std::string source_of(const rows::split_loop& loop, std::size_t number, bool is_in_step,
                        bool is_last_pass) {
    const auto term_bytes = static_cast<unsigned>(layout_.getTypeAllocSize(record_of(loop.term_types)));
    std::vector<detail::slot> forms;
    unsigned widest = 1;
    unsigned loaded = 0;
    unsigned held = term_bytes;
    unsigned backward = 0;
    for (const auto [k, next] : llvm::enumerate(loop.streams)) {
      forms.push_back(next.form);
      widest = std::max(widest, next.form.item_bytes);
      loaded += next.form.is_read() ? next.form.item_bytes : 0;
      held += next.form.item_bytes;
      backward |= next.is_backward ? 1U << k : 0;
    }
    const bool wants_one_run = loop.order == rows::loop_order::in_order && !loop.writes_spans;
    const detail::cuda::thread_work work =
        detail::cuda::loop_work(widest, loaded, held, operations_of(loop), wants_one_run);
    const std::string locals = ", given, index, items..." + places_in("terms", loop.term_types);
    const std::string terms = call_of(loop.terms, locals + places_in("given", loop.carried_types));
    const std::string carry = call_of(loop.carry, locals + places_in("carried", loop.carried_types));
    Function* quick = make_quick_trip(loop);
    const std::string quick_trip =
        call_of(quick, locals + places_in("carried", loop.carried_types) + ", is_sure");
    const std::string combine =
        call_of(loop.combine, places_in("own", loop.carried_types) + places_in("other", loop.carried_types));
    constexpr std::array orders{"any", "in_order", "alone"};
    return fmt::format(
        R"(struct loop{} {{
  using slot_form = ufunc_kernels::slot_form;
  using slot_kind = ufunc_kernels::slot_kind;
  static constexpr auto order = ufunc_kernels::loop_order::{};
  static constexpr int stream_count = {}, lanes = {}, runs = {}, term_bytes = {}, carried_words = {};
  static constexpr unsigned backward_streams = {};
  static constexpr bool has_terms = {}, has_carried = {}, can_leave = {}, is_in_step = {}, may_shift = {}, writes_spans = {};
  static constexpr bool has_harmless_terms = {}, has_harmless_carry = {}, is_last_pass = {}, has_quick_trip = {};
{}  template <class... Items>
  UFUNC_INLINE int terms(const u8* state, u8* given, u8* index, u8* terms, Items... items) {{ return {}; }}
  template <class... Items>
  UFUNC_INLINE int carry(const u8* state, u8* given, u8* index, u8* terms, u8* carried, Items... items) {{ return {}; }}
  template <class... Items>
  UFUNC_INLINE int quick_trip(const u8* state, u8* given, u8* index, u8* carried, u8* is_sure, Items... items) {{ return {}; }}
  UFUNC_INLINE int combine(const u8* state, u8* own, u8* other) {{ return {}; }}
}};
)",
        number, orders[static_cast<std::size_t>(loop.order)], forms.size(), work.lanes, work.groups,
        term_bytes, words_for(loop.carried_types), backward, loop.terms != nullptr,
        !loop.carried_types.empty(), loop.can_leave, is_in_step, loop.is_exact, loop.writes_spans,
        !loop.can_leave && is_harmless(loop.terms, 0),
        !loop.can_leave && is_harmless(loop.carry, loop.carry->arg_size() - loop.carried_types.size()),
        is_last_pass, quick != nullptr, forms_source(forms), terms, carry, quick_trip, combine);
  }

  Function& body_;
  const llvm::DataLayout& layout_;
  const site_facts& facts_;
  const call_facts& calls_;
  std::vector<llvm::WeakTrackingVH> tables_;
  std::vector<emitted> loops_;
  team_code made_;
};

}  // namespace

team_code make_team_code(Function& entry, const site_facts& facts) {
  if (facts.kind != detail::family::map || entry.getInstructionCount() > most_team_instructions ||
      (function_analyses(entry).loops.empty() && all_of_kind<llvm::MemIntrinsic>(entry).empty()))
    return {};
  const std::vector<Function*> functions = functions_called({&entry});
  call_facts calls = study_calls(functions);
  calls.can_stop.erase(&entry);
  if (!calls.recursive.empty() || !can_be_repeated(functions)) return {};
  Function* body = copy_with_parameter(entry, Type::getInt32Ty(entry.getContext()), "team");
  team_code made;
  if (!rows::span_uses(*body, facts.bodies.front()).written_span_escapes())
    made = team_target(*body, facts, calls).build();
  if (made.entries.empty()) body->eraseFromParent();
  return made;
}

}  // namespace ufunc::tool
