// Records an `opencl(...)` map as one node of a graph.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "clfold/inputs/opencl/map.hpp"
#include "clfold/inputs/opencl/numbers.hpp"
#include "clfold/inputs/opencl/text.hpp"

namespace clfold {

template <class Lazy>
CLFOLD_COLD detail::NodeId OpenclMap::record(Call& call, detail::Type result,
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
  auto foreign = std::make_shared<ForeignText<Lazy>>(text_, call.signature);
  const std::vector<Token> with_headers = tokenize(foreign->text);
  graph.foreign = std::move(foreign);
  graph.uses_double = graph.uses_double || in_double;
  const bool loops = mentions(with_headers, "for") || mentions(with_headers, "while") ||
                     mentions(with_headers, "goto");
  graph.has_loop = graph.has_loop || loops;
  graph.cost += loops ? 1e5 : 0;  // Unknown, so the first launch is a short one.
  double size = 0;
  for (const Token& token : call.tokens) {
    size += token.text == "(" ? 10 : 0.5;
    // Each call is written out in full, so it counts as in a lambda.
    if (is_portable_name(token.text)) size += portable_function<Lazy>(token.text, real).graph.size;
  }
  return recorder.add_call({.code = Code::foreign, .type = result}, call.arguments.data(),
                           call.arguments.size(), is_expression(call.tokens) ? size : 1000);
}

}  // namespace clfold
