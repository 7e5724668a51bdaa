// Defines what `derivative` does with a function that it has traced.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "clfold/derive/derivative.hpp"
#include "clfold/ir/fault_pass.hpp"
#include "clfold/ir/interpreter.hpp"

CLFOLD_BEGIN_WARM

CLFOLD_FUNCTION void check_jumps(const Differentiation& differentiation) {
  const DerivativeAnalysis& analysis = differentiation.analysis;
  if (const char* draw = analysis.jumps.draw)
    fail<InvalidArgument>({"a ", draw, " variate moves in steps, so it has no derivative"});
  const NodeId opening = differentiation.opening();
  const Recorder& recorder = Recorder::current();
  Graph& graph = recorder.graph();
  if (recorder.derivative_depth != 1 || graph[graph[opening].a].varying) return;
  for (const Jump& jump : analysis.jumps.all) {
    if (jump.differs && (jump.is_kink || analysis.is_flat)) graph.lost_jump = jump.name;
  }
}

/// In `replay`, a generator is on the host, and cannot follow a function that is traced. Its later
/// draws depend on how many outermost regions and `over`s that function meets, so the trace counts
/// them.
class RegionCounter final : public LoopObserver {  // NOLINT(*-virtual-class-destructor)
 public:
  void before_loop() override { has_region_ = true; }
  void around(const Callback& region, bool /*repeats*/) override {
    regions_.enter(region, has_region_);
  }
  void around_terms(const Callback& terms) override {
    around([&] { overs_.enter(terms, has_region_); }, false);
  }

  /// Makes the two counts outputs.
  void finish() const {
    if (Recorder::current().has_drawn && has_region_) {
      fail<InvalidArgument>(
          {"replay cannot follow a sample through a derivative whose function both draws and loops "
           "or branches; Transform can, on samples(i, i + 1, generator)"});
    }
    output(std::array{regions_.count.get(), overs_.count.get()});
  }

  /// Takes a stream through as many.
  static void catch_up(LoopObserver& stream, std::uint64_t regions, std::uint64_t overs) {
    const auto inside = [&] {
      for (; overs != 0; --overs) stream.around_terms([] {});
    };
    for (; regions != 0; --regions) stream.around(inside, false);
  }

 private:
  struct Outermost {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
    void enter(const Callback& region, bool& is_met) {
      is_met = true;
      const bool was_inside = std::exchange(is_inside, true);
      if (!was_inside) count.set(count.get() + constant(1));
      region();
      is_inside = was_inside;
    }

    Variable<std::uint64_t> count{constant(0)};
    bool is_inside = false;
  };

  Outermost regions_;
  Outermost overs_;
  bool has_region_ = false;
};

inline std::vector<Operand> interpret_outputs(const Recorder& recorder) {
  Graph& graph = recorder.graph();
  graph.require_ascending();
  if (graph.has_checks) FaultPass::apply(graph, true);
  Graph made;
  const Graph& written = graph.written_out(made);
  Interpreter interpreter(written, graph);
  std::vector<std::string> copies(graph.arrays.size());
  for (std::size_t i = 0; i < copies.size(); ++i) {
    const Array& array = graph.arrays[i];
    if (array.bring_to_host != nullptr)
      interpreter.locate(i, array.bring_to_host(array, copies[i]), 0);
  }
  interpreter.run({0, 1});
  std::vector<Operand> numbers;
  numbers.reserve(written.outputs.size());
  for (std::size_t i = 0; i < written.outputs.size(); ++i) {
    numbers.push_back({interpreter.first_of(i, written[written.outputs[i]].type),
                       graph[graph.outputs[i]].varying ? Operand::own : Operand::number,
                       recorder.captured_fault});
  }
  if (graph.has_checks && numbers.end()[-2].bits != 0) {
    const std::uint32_t fault =
        note_fault(graph.faults[numbers.end()[-2].bits - 1], numbers.back().bits);
    for (Operand& number : numbers) number.trace = fault;
  }
  return numbers;
}

CLFOLD_FUNCTION std::vector<Operand> interpret_derivatives(const Callback& trace) {
  const Recorder* outer = Recorder::innermost();
  LoopObserver* stream = outer != nullptr ? outer->observer : nullptr;
  std::vector<Operand> numbers;
  std::size_t counts = 0;  // Their place.
  {
    Graph graph;
    Recorder recorder(&graph);
    RegionCounter counter;
    if (stream != nullptr) recorder.observer = &counter;
    trace();
    counts = graph.outputs.size();
    counter.finish();
    numbers = interpret_outputs(recorder);
  }
  if (stream != nullptr)
    RegionCounter::catch_up(*stream, numbers[counts].bits, numbers[counts + 1].bits);
  return numbers;
}

CLFOLD_END
