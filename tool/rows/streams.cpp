// See streams.hpp.
#include "streams.hpp"

#include <llvm/ADT/BitVector.h>

#include <map>

namespace ufunc::tool::rows {
namespace {

// Beyond these a thread's items do not fit in its registers.
constexpr std::int64_t largest_item = 64;
constexpr std::size_t most_streams = 12;
constexpr std::uint64_t most_stream_bytes = 160;

// Or 0, if the value does not change by a small constant.
std::int64_t step_of(const llvm::SCEVAddRecExpr* steps) {
  const auto* step = steps != nullptr ? dyn_cast<llvm::SCEVConstant>(steps->getOperand(1)) : nullptr;
  return step != nullptr && step->getAPInt().abs().ule(largest_item) ? step->getAPInt().getSExtValue() : 0;
}

// Uses that take the same steps, and stay at fixed distances from one another.
struct walk {
  const llvm::SCEV* start;
  std::int64_t step;
  int span;
  std::multimap<std::int64_t, memory_use> uses;
};

class memory_study {
 public:
  memory_study(const llvm::Loop& loop, function_analyses& known, const span_uses& spans, other_exits exits)
      : loop_(loop), known_(known), evolution_(known.evolution), spans_(spans), exits_(exits) {}

  loop_memory run(llvm::function_ref<bool(const Value*)> is_table) {
    std::vector<memory_use> all;
    for (BasicBlock* block : loop_.blocks()) {
      for (Instruction& instruction : *block) llvm::append_range(all, memory_uses_of(instruction));
    }
    std::uint32_t written = 0;
    for (const memory_use& use : all) {
      if (use.writes) written |= spans_.may_be_in(use.address());
      const int span = spans_.is_in(use.address());
      if (span != no_span || (!use.writes && exits_ == other_exits::none &&
                              spans_.may_be_in(use.address()) == 0 && is_table(use.address())))
        add_to_walks(use, span);
    }
    for (walk& next : walks_) cut_into_streams(next);
    // A span that the loop writes is one stream or none, since a trip might otherwise see another's item.
    std::erase_if(found_.streams, [&](const stream& next) {
      if (next.span == no_span) return !next.is_inside;
      const auto is_in_span = [&](const memory_use& use) {
        return (spans_.may_be_in(use.address()) >> next.span & 1) != 0;
      };
      return (written >> next.span & 1) != 0 &&
             static_cast<std::size_t>(llvm::count_if(all, is_in_span)) != next.uses.size();
    });
    keep_those_that_fit();
    found_.writes_spans = written != 0;
    found_.has_other_writes = llvm::any_of(all, [&](const memory_use& use) {
      return use.writes && found_.stream_of(*use.at, use.operand) == nullptr;
    });
    return std::move(found_);
  }

 private:
  void add_to_walks(const memory_use& use, int span) {
    const llvm::SCEVAddRecExpr* steps = known_.steps_of(use.address(), loop_);
    const std::int64_t step = step_of(steps);
    if (use.bytes == 0 || use.bytes > static_cast<std::uint64_t>(std::abs(step)) ||
        known_.loops.getLoopFor(use.at->getParent()) != &loop_)
      return;
    for (walk& next : walks_) {
      const auto* distance =
          dyn_cast<llvm::SCEVConstant>(evolution_.getMinusSCEV(steps->getStart(), next.start));
      if (next.step == step && next.span == span && distance != nullptr &&
          distance->getAPInt().isSignedIntN(32))
        return void(next.uses.emplace(distance->getAPInt().getSExtValue(), use));
    }
    walks_.push_back({steps->getStart(), step, span, {{0, use}}});
  }

  // How far an address is into its item of the span, if that is known.
  std::optional<std::int64_t> place_in_item(const llvm::SCEV* address, int span) const {
    if (span == no_span) return std::nullopt;
    const llvm::SCEV* offset = evolution_.getMinusSCEV(address, evolution_.getSCEV(spans_.start(span)));
    if (isa<llvm::SCEVCouldNotCompute>(offset)) return std::nullopt;
    const std::int64_t item_bytes = spans_.form(span).item_bytes;
    const auto* sum = dyn_cast<llvm::SCEVAddExpr>(offset);
    const auto* fixed = dyn_cast<llvm::SCEVConstant>(sum != nullptr ? sum->getOperand(0) : offset);
    const llvm::SCEV* rest = fixed != nullptr ? evolution_.getMinusSCEV(offset, fixed) : offset;
    if (evolution_.getConstantMultiple(rest).urem(static_cast<std::uint64_t>(item_bytes)) != 0)
      return std::nullopt;
    return fixed != nullptr ? (fixed->getAPInt().getSExtValue() % item_bytes + item_bytes) % item_bytes : 0;
  }

  void cut_into_streams(walk& whole) {
    const std::vector<std::pair<std::int64_t, memory_use>> in_order(whole.uses.begin(), whole.uses.end());
    const std::int64_t bytes = std::abs(whole.step);
    const auto address_at = [&](std::int64_t offset) {
      return evolution_.getAddExpr(
          whole.start, evolution_.getConstant(llvm::APInt(64, static_cast<std::uint64_t>(offset), true)));
    };
    for (llvm::ArrayRef rest = in_order; !rest.empty();) {
      const auto end_of = [](const auto& use) {
        return use.first + static_cast<std::int64_t>(use.second.bytes);
      };
      std::optional<std::int64_t> within = place_in_item(address_at(rest[0].first), whole.span);
      if (within && (bytes % spans_.form(whole.span).item_bytes != 0 ||
                     end_of(rest[0]) > rest[0].first - *within + bytes))
        within.reset();
      const std::int64_t begin = rest[0].first - within.value_or(0);
      stream& made = found_.streams.emplace_back();
      made.start = address_at(begin);
      made.form.item_bytes = static_cast<std::uint32_t>(bytes);
      made.is_backward = whole.step < 0;
      made.span = whole.span;
      for (; !rest.empty() && end_of(rest[0]) <= begin + bytes; rest = rest.drop_front())
        made.uses.emplace_back(rest[0].second, rest[0].first - begin);
      describe(made, within.has_value());
    }
  }

  void describe(stream& made, bool has_whole_items) const {
    const std::uint32_t bytes = made.form.item_bytes;
    const std::uint32_t granule = has_whole_items ? spans_.form(made.span).item_bytes : 1;
    llvm::Align alignment(has_whole_items ? spans_.form(made.span).alignment : 1);
    llvm::BitVector touched(bytes);
    llvm::BitVector stored(bytes);
    bool is_read = false;
    bool is_written = false;
    for (const auto& [use, offset] : made.uses) {
      (use.writes ? is_written : is_read) = true;
      if (!known_.dominators.dominates(use.at->getParent(), loop_.getLoopLatch())) continue;
      const auto first = static_cast<unsigned>(offset);
      touched.set(first, first + static_cast<unsigned>(use.bytes));
      if (use.writes) stored.set(first, first + static_cast<unsigned>(use.bytes));
      alignment = std::max(alignment, llvm::commonAlignment(use.alignment, offset));
    }
    made.form.alignment = static_cast<std::uint32_t>(
        llvm::commonAlignment(std::min(alignment, llvm::Align(16)), bytes).value());
    if (is_written)
      made.form.use = is_read || !stored.all() ? detail::slot_use::update : detail::slot_use::write;
    made.is_inside = exits_ != other_exits::real && touched.find_first_in(0, granule) >= 0 &&
                     touched.find_first_in(bytes - granule, bytes) >= 0;
  }

  void keep_those_that_fit() {
    std::vector<stream>& streams = found_.streams;
    std::partition(streams.begin(), streams.end(), [](const stream& next) { return next.form.is_written(); });
    std::uint64_t bytes = 0;
    std::size_t count = 0;
    while (count < std::min(streams.size(), most_streams) &&
           (bytes += streams[count].form.item_bytes) <= most_stream_bytes)
      ++count;
    streams.resize(count);
  }

  const llvm::Loop& loop_;
  function_analyses& known_;
  llvm::ScalarEvolution& evolution_;
  const span_uses& spans_;
  other_exits exits_;
  std::vector<walk> walks_;
  loop_memory found_;
};

}  // namespace

const stream* loop_memory::stream_of(const Instruction& instruction, unsigned operand) const {
  for (const stream& next : streams) {
    for (const auto& [use, offset] : next.uses) {
      if (use.at == &instruction && use.operand == operand) return &next;
    }
  }
  return nullptr;
}

loop_memory study_memory(const llvm::Loop& loop, function_analyses& known, const span_uses& spans,
                         other_exits exits, llvm::function_ref<bool(const Value*)> is_table) {
  return memory_study(loop, known, spans, exits).run(is_table);
}

bool is_denser_inside(const llvm::Loop& loop, function_analyses& known, const span_uses& spans) {
  for (BasicBlock* block : loop.blocks()) {
    const llvm::Loop& inner = *known.loops.getLoopFor(block);
    for (Instruction& instruction : *block) {
      Value* address = llvm::getLoadStorePointerOperand(&instruction);
      if (&inner == &loop || address == nullptr || spans.is_in(address) == no_span) continue;
      const llvm::SCEVAddRecExpr* steps = known.steps_of(address, inner);
      const auto jumps = [&](const llvm::SCEV* part) {
        const auto* outer = dyn_cast<llvm::SCEVAddRecExpr>(part);
        return outer != nullptr && outer->getLoop() == &loop && step_of(outer) == 0;
      };
      if (step_of(steps) != 0 && llvm::SCEVExprContains(steps->getStart(), jumps)) return true;
    }
  }
  return false;
}

}  // namespace ufunc::tool::rows
