// Records an `opencl(...)` map as one node of a graph.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clfold/inputs/opencl/draw_calls.hpp"
#include "clfold/inputs/opencl/map.hpp"
#include "clfold/inputs/opencl/numbers.hpp"
#include "clfold/inputs/opencl/text.hpp"

namespace clfold {
namespace detail {

/// Gives the draws in `text` their arguments, through `add(name, node)`. Where each runs at most
/// once it becomes a traced draw, and an argument in its place. Otherwise the text gets the stream.
template <class Add>
std::shared_ptr<const TextStream> supply_draws(std::string& text, const DrawSource& source,
                                               const Add& add) {
  const std::string included = Headers(text).listing();
  if (has_draw(tokenize(included))) {
    fail<InvalidArgument>({"a file that OpenCL text includes cannot draw; pass it the variates"});
  }
  if (source.rng == nullptr) {
    if (!has_draw(tokenize(text))) return nullptr;
    fail<InvalidArgument>({"the OpenCL text draws, so its source must be samples(...)"});
  }
  const std::string whole = text + included;
  const std::vector<Token> all = tokenize(whole);
  const DrawCalls calls(text);
  calls.require_plain_calls(all);
  std::size_t count = 0;
  if (calls.is_straight(all)) {
    text = calls.with_draws_replaced([&](std::string_view draw) {
      std::string name = cat({draw, "_", count++});
      add(name, source.draw(source.rng, draw));
      return name;
    });
    return nullptr;
  }
  std::shared_ptr<const TextStream> stream = source.open(source.rng);
  if (!stream) {
    fail<InvalidArgument>(
        {"a Sobol point gives each draw a coordinate of its own, so OpenCL text "
         "with loops or functions cannot draw from it; use a lambda"});
  }
  calls.require_order();
  for (const NodeId id : stream->start) add(cat({"clfold_start_", count++}), id);
  Graph& graph = Recorder::current().graph();
  const Graph& step = stream->step.graph;
  const auto uses = [&](Type type) { return stream->drawn == type || stream->variate == type; };
  graph.uses_float = graph.uses_float || step.uses_float || uses(Type::f32);
  graph.uses_double = graph.uses_double || step.uses_double || uses(Type::f64);
  return stream;
}

}  // namespace detail

CLFOLD_FUNCTION detail::NodeId OpenclMap::record(Call& call, detail::Type result,
                                                 detail::Type inputs) const {
  using namespace detail;
  Recorder& recorder = Recorder::current();
  Graph& graph = recorder.graph();
  // As in a lambda, a number takes the floating type of the values that it meets.
  const Type real = is_real(inputs) ? inputs : result;
  const bool in_double = mentions_double(call.tokens);
  for (const Named& parameter : parameters_) {
    Parameter passed{parameter.type, parameter.bits};
    if (is_real(real) && is_real(parameter.type) && !in_double) {
      if (real == Type::f32) refuse_lost_factor(call.tokens, parameter.name, parameter.real);
      passed = {real, real == Type::f32 ? to_bits(static_cast<float>(parameter.real))
                                        : to_bits(parameter.real)};
    }
    call.add(parameter.name, recorder.node_of({.bits = passed.bits}, passed.type));
  }
  const bool rounds_literals = real == Type::f32 && !in_double && is_expression(call.tokens);
  for (const Token& token : call.tokens) {
    if (rounds_literals && is_double_literal(token)) {
      refuse_lost_factor(call.tokens, token.text, value_of_literal(token.text));
    }
  }
  std::string text = text_;
  auto stream =
      supply_draws(text, call.draws, [&](std::string_view name, NodeId id) { call.add(name, id); });
  const MathCatalogue math = math_ != nullptr ? math_ : &portable_function<void>;
  graph.foreign = std::make_shared<ForeignText>(text, call.signature, math, std::move(stream));
  const std::vector<Token> with_headers = tokenize(graph.foreign->text);
  graph.uses_double = graph.uses_double || in_double;
  const bool loops = has_loop(with_headers);
  graph.has_loop = graph.has_loop || loops;
  graph.cost += loops ? 1e5 : 0;  // Unknown, so the first launch is a short one.
  double size = 0;
  for (const Token& token : call.tokens) {
    size += token.text == "(" ? 10 : 0.5;
    const std::string_view name = math_name_of(token.text, with_headers);
    if (name.empty()) continue;
    if (math_ == nullptr && !is_portable_name(name)) {
      fail<InvalidArgument>({"the text uses ", token.text, "; call with_math() on its OpenclMap"});
    }
    // Each call is written out in full, so it counts as in a lambda.
    size += math(name, real).graph.size;
  }
  return recorder.add_call({.code = Code::foreign, .type = result}, call.arguments.data(),
                           call.arguments.size(), is_expression(call.tokens) ? size : 1000);
}

}  // namespace clfold
