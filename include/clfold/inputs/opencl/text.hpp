// Turns the text of an `opencl(...)` map into a function of the generated program.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clfold/inputs/opencl/draw_calls.hpp"
#include "clfold/inputs/opencl/lanes.hpp"
#include "clfold/inputs/opencl/reading.hpp"
#include "clfold/inputs/opencl/stream_text.hpp"
#include "clfold/ir/digest.hpp"
#include "clfold/kernel/catalogue.hpp"
#include "clfold/kernel/headers.hpp"
#include "clfold/kernel/math_names.hpp"
#include "clfold/kernel/own_n.hpp"
#include "clfold/kernel/rounded_text.hpp"
#include "clfold/kernel/vector_helpers.hpp"

CLFOLD_BEGIN_COLD

/// A `Foreign` whose text goes on with the files that it includes, and with the generator that it
/// runs. So whatever is keyed on the text, programs and checkpoints alike, notices a change in
/// them.
struct ForeignText : Foreign {
  ForeignText(const std::string& own, const std::string& names, const Catalogue& catalogue,
              std::shared_ptr<const TextStream> drawn_from)
      : Foreign(own, names),
        own_size(own.size()),
        headers(own),
        math(catalogue),
        stream(std::move(drawn_from)) {
    text += headers.listing();
    if (!stream) return;
    append(text, {"\n// ", name_of(stream->variate), " variates, drawn in ", name_of(stream->drawn),
                  " from generator ", GraphDigest(stream->step.graph, {}).value()});
  }

  [[nodiscard]] std::string_view written() const {
    return std::string_view(text).substr(0, own_size);
  }

  inline std::string define(Emitter& emitter, const Graph& graph, NodeId id) const override;

  std::size_t own_size;
  Headers headers;
  Catalogue math;
  std::shared_ptr<const TextStream> stream;  // Null unless the text runs one itself.
};

/// Defines `clfold_result`, which converts any scalar to the integer `type` as `cast` does. C's own
/// conversion of a floating value out of range differs between widths.
inline std::string result_conversions(Type type) {
  const unsigned digits = 8 * size_of(type) - (is_signed_integer(type) ? 1 : 0);
  const std::uint64_t most = ~std::uint64_t{0} >> (64 - digits);
  const auto from = [&](const char* given, std::string_view value) {
    return cat({"CLFOLD_INLINE __attribute__((overloadable)) ", name_of(type), " clfold_result(",
                given, " x) { return ", value, "; }\n"});
  };
  const std::string saturated = fill(
      is_signed_integer(type) ? "x >= $limit ? $most : x > -$limit ? ($type)x : x < 0 ? ~$most : 0"
                              : "x >= $limit ? $most : x > 0 ? ($type)x : 0",
      {{"limit", cat({"0x1p", digits, "f"})},
       {"most", cat({most, is_signed_integer(type) ? "l" : "ul"})},
       {"type", name_of(type)}});
  std::string text;
  for (const char* given : {"int", "uint", "long", "ulong"}) text += from(given, "x");
  return cat({text, from("float", saturated), "#ifdef cl_khr_fp64\n", from("double", saturated),
              "#endif\n\n"});
}

/// Writes one `opencl(...)` node. Arithmetic on floating values stays on vectors. Everything else
/// means something different on vectors than on scalars (a true comparison is -1, narrow integers
/// are not promoted), so it is applied lane by lane, and the width cannot change the answer.
class ForeignWriter {
 public:
  ForeignWriter(Emitter& emitter, const Graph& graph, NodeId id, const ForeignText& foreign)
      : emitter_(emitter), graph_(graph), id_(id), foreign_(foreign) {
    // Each name is judged once, since that takes a pass over the whole text.
    std::vector<Token> judged;
    const std::vector<Token> with_headers = tokenize(foreign.text);
    for (const Token& token : tokens_) {
      const bool may_be = is_basic_math_name(token.text) || !prefixed_math_name(token.text).empty();
      if (!may_be || mentions(judged, token.text)) continue;
      judged.push_back(token);
      if (!is_argument(token.text) && !mentions(functions_, token.text) &&
          !math_name_of(token.text, with_headers).empty()) {
        portable_names_.push_back(token);
      }
    }
  }

  std::string define() {
    const int width = graph_[id_].varying ? emitter_.width() : 1;
    std::string name = cat({"user_map_", vector_name(graph_[id_].type, width)});
    if (!emitter_.is_new(name)) return name;
    const int lanes = stays_on_vectors() ? std::min(width, 16) : 1;
    define_core(lanes);
    LaneCalls calls{.name = name, .result = graph_[id_].type, .width = width};
    for (std::size_t i = 0; i < names_.size(); ++i) calls.arguments.push_back(type_at(i));
    // Only the library's functions are long enough to stall a compiler; other text runs quicker in
    // full.
    const bool is_long = !portable_names_.empty() || foreign_.stream;
    const bool has_many_lanes = width > (emitter_.dialect() == Dialect::cpu ? 1 : 4);
    emitter_.define(lanes == 1 && is_long && has_many_lanes ? calls.as_loop(emitter_)
                                                            : calls.written_out(emitter_, lanes));
    return name;
  }

 private:
  [[nodiscard]] Type type_at(std::size_t i) const {
    return graph_[graph_.arguments[graph_[id_].first + i]].type;
  }

  [[nodiscard]] bool is_portable_function(std::string_view name) const {
    return mentions(portable_names_, name);
  }

  [[nodiscard]] bool is_argument(std::string_view name) const {
    return is_one_of(name, foreign_.signature);
  }

  [[nodiscard]] bool has_argument_of(Type type) const {
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (type_at(i) == type) return true;
    }
    return false;
  }

  [[nodiscard]] bool stays_on_vectors() const {
    bool plain = is_real(graph_[id_].type);
    for (std::size_t i = 0; i < names_.size(); ++i) plain = plain && type_at(i) == graph_[id_].type;
    return plain && is_arithmetic(tokens_, graph_.foreign->signature, graph_[id_].type);
  }

  /// Whether the name, as the text uses it, would clash with OpenCL's or the library's. The
  /// library's own functions have plain names too, such as `element` and `transform`.
  [[nodiscard]] bool is_renamed(std::string_view name) const {
    return mentions(functions_, name) || (name == "N" && has_own_n_) ||
           (functions_.empty() && is_argument(name) && is_reserved_by_opencl(name));
  }

  /// The arguments from `first` up to `end` as `user_text` names them, with types if given lanes.
  /// Whole functions do not see their names.
  std::string listed(std::size_t first, std::size_t end, int typed_lanes = 0) {
    std::string text;
    for (std::size_t i = first; i < end; ++i) {
      append(text, {i == first ? "" : ", ",
                    typed_lanes != 0 ? cat({vector_name(type_at(i), typed_lanes), " "}) : "",
                    !functions_.empty()          ? "given_"
                    : is_renamed(names_[i].text) ? "own_"
                                                 : "",
                    names_[i].text});
    }
    return text;
  }

  void define_overloads(std::string_view name, int lanes) {
    for (const Type type : {Type::f32, Type::f64}) {
      const bool wanted = type == Type::f32
                              ? graph_.uses_float || !graph_.uses_double || !expression_
                              : graph_.uses_double;
      if (lanes > 1 ? type == graph_[id_].type : wanted)
        define_overload(emitter_, foreign_.math.find(name, type), name, lanes);
    }
  }

  /// The user's text with the library's own math functions in place of the driver's. In a float
  /// expression, fractions are float, as they are in a lambda.
  std::string rewritten(int lanes) {
    const bool in_float = expression_ && !has_argument_of(Type::f64) && !mentions_double(tokens_) &&
                          (has_argument_of(Type::f32) || graph_[id_].type == Type::f32);
    // A macro may hold half of a return statement.
    const bool converts =
        !is_real(graph_[id_].type) && functions_.empty() && !mentions(tokens_, "#");
    bool returning = false;
    std::string out;
    std::size_t copied = 0;
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      const std::string_view token = tokens_[i].text;
      const auto at = static_cast<std::size_t>(token.data() - text_.data());
      out.append(text_, copied, at - copied);
      copied = at + token.size();
      if (i + 1 < tokens_.size() && tokens_[i + 1].text == "(" && is_portable_function(token)) {
        const std::string_view name = is_basic_math_name(token) ? token : prefixed_math_name(token);
        define_overloads(name, lanes);
        append(out, {"clfold_", name});
      } else if (converts && token == (returning ? ";" : "return")) {
        out += returning ? "));" : "return clfold_result((";
        returning = !returning;
      } else {
        append(out, {is_renamed(token) ? "own_" : "", token});
      }
      if (in_float && is_double_literal(tokens_[i])) out += "f";
    }
    return out.append(text_, copied);
  }

  void define_core(int lanes) {
    VectorHelpers helpers(emitter_.accumulator());
    helpers.add_mentioned(tokens_);
    std::string own = with_rounded_division(emitter_, rewritten(lanes), graph_[id_].type, lanes);
    const std::string function = functions_.empty() ? "" : cat({"own_", functions_.back().text});
    const std::size_t given = names_.size() - (foreign_.stream ? foreign_.stream->start.size() : 0);
    std::string arguments = listed(0, given);
    std::string opening;
    if (foreign_.stream) {
      define_stream(emitter_, *foreign_.stream);
      opening =
          cat({"  clfold_Stream clfold_stream[1] = {{", listed(given, names_.size()), "}};\n"});
      const DrawCalls calls(own);
      if (calls.is_drawing_function(function)) {
        arguments = cat({"clfold_stream", given == 0 ? "" : ", ", arguments});
      }
      own = calls.with_stream_passed();
    }
    const std::string text =
        cat({"#line 1 \"opencl\"\n", foreign_.headers.put_into(own), "\n#line 1 \"clfold\"\n"});
    const char* pattern =
        !function.empty() ? "$text\nCLFOLD_INLINE $type user_text($parameters) {\n$opening  return "
                            "$conversion($function($arguments));\n}\n\n"
        : expression_     ? "CLFOLD_INLINE $type user_text($parameters) {\n$opening  return "
                            "$conversion((\n$text  ));\n}\n\n"
                          : "CLFOLD_INLINE $type user_text($parameters) {\n$opening$text}\n\n";
    const bool converts = !is_real(graph_[id_].type);
    emitter_.define(helpers.text());
    if (converts) emitter_.define(result_conversions(graph_[id_].type));
    emitter_.define(fill(pattern, {{"type", vector_name(graph_[id_].type, lanes)},
                                   {"parameters", listed(0, names_.size(), lanes)},
                                   {"opening", opening},
                                   {"text", text},
                                   {"function?", function},
                                   {"arguments?", arguments},
                                   {"conversion?", converts ? "clfold_result" : ""}}));
  }

  Emitter& emitter_;
  const Graph& graph_;
  NodeId id_;
  const ForeignText& foreign_;
  std::string_view text_ = foreign_.written();
  std::vector<Token> tokens_ = tokenize(text_);
  bool has_own_n_ = likely_meaning_of_n(tokens_) != MeaningOfN::macro;
  std::vector<Token> names_ = tokenize(foreign_.signature);
  std::vector<Token> functions_ = defined_functions(tokens_);
  bool expression_ = is_expression(tokens_);
  std::vector<Token> portable_names_;
};

inline std::string ForeignText::define(Emitter& emitter, const Graph& graph, NodeId id) const {
  return ForeignWriter(emitter, graph, id, *this).define();
}

CLFOLD_END
