// The definitions for map.hpp, which record an `opencl(...)` map as one node of a graph.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clfold/core/owned.hpp"
#include "clfold/inputs/opencl/draw_calls.hpp"
#include "clfold/inputs/opencl/map.hpp"
#include "clfold/inputs/opencl/numbers.hpp"
#include "clfold/inputs/opencl/text.hpp"
#include "clfold/kernel/reserved_names.hpp"

namespace clfold {
namespace detail {

// Guesses in operations, since text is not traced. A bracket may be a call of a built-in function,
// and about every other token is an operator. A body counts as too long to unroll. A loop's cost
// is high, so that the first launch is a short one.
inline constexpr double size_of_text_call = 10;
inline constexpr double size_of_text_token = 0.5;
inline constexpr double size_of_text_body = 1000;
inline constexpr double cost_of_text_loop = 1e5;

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
  if (calls.is_straight_line(all)) {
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

inline std::string_view input_name(std::size_t i) { return std::string_view("xyzw").substr(i, 1); }

}  // namespace detail

CLFOLD_FUNCTION OpenclMap::OpenclMap(std::string_view text) : text_(text) {
  if (text.size() > size_limit) {
    detail::fail<InvalidArgument>(
        {"the OpenCL text has ", text.size(), " bytes; the limit is ", size_limit});
  }
  if (detail::tokenize(text).empty()) detail::fail<InvalidArgument>({"the OpenCL text is empty"});
}

CLFOLD_FUNCTION OpenclMap OpenclMap::with_parameter(const NamedValue& parameter) const {
  const std::string& name = parameter.name;
  if (!detail::is_identifier(name) || detail::is_one_of(name, "x N TYPE1")) {
    detail::fail<InvalidArgument>({"\"", name, "\" cannot be the name of a parameter"});
  }
  if (detail::is_c_keyword(name) || detail::mentions_double(detail::tokenize(name))) {
    detail::fail<InvalidArgument>(
        {"\"", name, "\" is a word of the language, so a parameter needs another name"});
  }
  OpenclMap map = *this;
  for (NamedValue& known : map.parameters_) {
    if (known.name == name) known = parameter;
  }
  if (!has_parameter(name)) map.parameters_.push_back(parameter);
  return map;
}

CLFOLD_FUNCTION bool OpenclMap::has_parameter(std::string_view name) const {
  for (const NamedValue& parameter : parameters_) {
    if (parameter.name == name) return true;
  }
  return false;
}

CLFOLD_FUNCTION void OpenclMap::add_value(Arguments& arguments, detail::NodeId value) const {
  const std::string_view name = detail::input_name(arguments.nodes.size());
  if (has_parameter(name)) {
    detail::fail<InvalidArgument>({"\"", name, "\" names both an input and a parameter"});
  }
  arguments.add(name, value);
}

/// A generator supplies uniform variates for the inputs that an expression mentions, unless the
/// text draws for itself.
CLFOLD_FUNCTION void OpenclMap::add_generator(Arguments& arguments,
                                              const detail::DrawSource& source) const {
  using namespace detail;
  const std::vector<Token> tokens = tokenize(text_);
  if (has_draw(tokens)) {
    if (arguments.draws.rng != nullptr) {
      fail<InvalidArgument>({"OpenCL text that draws takes one source of samples"});
    }
    arguments.draws = source;
    return;
  }
  std::size_t count = arguments.nodes.size() + 1;
  for (std::size_t i = count; i < 4 && is_expression(tokens); ++i) {
    if (mentions(tokens, input_name(i)) && !has_parameter(input_name(i))) count = i + 1;
  }
  while (arguments.nodes.size() < count)
    add_value(arguments, source.draw(source.rng, "clfold_uniform"));
}

CLFOLD_FUNCTION OpenclMap::Recorded OpenclMap::record(Arguments& arguments,
                                                      const detail::Position& position,
                                                      detail::Type result, detail::Type inputs,
                                                      const detail::Catalogue& math) const {
  using namespace detail;
  if (text_.empty()) fail<InvalidArgument>({"this OpenclMap was moved from"});
  const std::vector<Token> tokens = tokenize(text_);
  if (mentions(tokens, "i") && is_expression(tokens) && !has_parameter("i")) {
    arguments.add("i", node_of(as_index(position.index())));
  }
  std::string names = arguments.signature;
  for (const NamedValue& parameter : parameters_) append(names, {parameter.name, " "});
  if (arguments.draws.rng != nullptr) names += "clfold_uniform clfold_normal clfold_exponential ";
  // Such a text has the inputs' type, and can stay on vectors of it.
  const bool keeps_type = is_real(inputs) && is_arithmetic(tokens, names, inputs);
  return {add_node(arguments, tokens, keeps_type ? inputs : result, inputs, math), keeps_type};
}

CLFOLD_FUNCTION detail::NodeId OpenclMap::add_node(Arguments& arguments,
                                                   const std::vector<detail::Token>& tokens,
                                                   detail::Type result, detail::Type inputs,
                                                   const detail::Catalogue& math) const {
  using namespace detail;
  Recorder& recorder = Recorder::current();
  Graph& graph = recorder.graph();
  // As in a lambda, a number takes the floating type of the values that it meets.
  const Type real = is_real(inputs) ? inputs : result;
  const bool in_double = mentions_double(tokens);
  for (const NamedValue& parameter : parameters_) {
    Parameter passed{parameter.type, parameter.bits};
    if (is_real(real) && is_real(parameter.type) && !in_double) {
      if (real == Type::f32) refuse_lost_factor(tokens, parameter.name, parameter.real);
      passed = {real, real == Type::f32 ? to_bits(static_cast<float>(parameter.real))
                                        : to_bits(parameter.real)};
    }
    arguments.add(parameter.name, recorder.node_of({.bits = passed.bits}, passed.type));
  }
  const bool rounds_literals = real == Type::f32 && !in_double && is_expression(tokens);
  for (const Token& token : tokens) {
    if (rounds_literals && is_double_literal(token)) {
      refuse_lost_factor(tokens, token.text, value_of_literal(token.text));
    }
  }
  std::string text = text_;
  auto stream = supply_draws(text, arguments.draws,
                             [&](std::string_view name, NodeId id) { arguments.add(name, id); });
  graph.foreign =
      Owned<const Foreign>(new ForeignText(text, arguments.signature, math, std::move(stream)));
  const std::vector<Token> with_headers = tokenize(graph.foreign->text);
  graph.uses_double = graph.uses_double || in_double;
  const bool loops = has_loop(with_headers);
  graph.has_loop = graph.has_loop || loops;
  graph.cost += loops ? cost_of_text_loop : 0;
  double size = 0;
  for (const Token& token : tokens) {
    size += token.text == "(" ? size_of_text_call : size_of_text_token;
    const std::string_view name = math_name_of(token.text, with_headers);
    if (name.empty()) continue;
    if (!math_ && !is_basic_math_name(name)) {
      fail<InvalidArgument>({"the text uses ", token.text, "; call with_math() on its OpenclMap"});
    }
    // Each call is written out in full, so it counts as in a lambda.
    size += math.find(name, real).graph.size;
  }
  return recorder.add_call({.code = Code::foreign, .type = result}, arguments.nodes.data(),
                           arguments.nodes.size(),
                           is_expression(tokens) ? size : size_of_text_body);
}

}  // namespace clfold
