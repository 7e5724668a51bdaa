// Maps written in OpenCL C.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clfold/inputs/opencl/draw_source.hpp"
#include "clfold/inputs/opencl/reading.hpp"
#include "clfold/inputs/sources.hpp"
#include "clfold/kernel/reserved_names.hpp"

namespace clfold {
namespace detail {

struct OpenclAccess {
  template <class T, class M, class... X>
  static auto trace(const M& map, const Position& position, X&... arguments) {
    return map.template trace<T>(position, arguments...);
  }
};

}  // namespace detail

/// A map in OpenCL C. Make one with `opencl`.
class OpenclMap {
 public:
  static constexpr std::size_t size_limit = 1U << 20U;

  explicit OpenclMap(std::string_view text) : text_(text) {
    if (text.size() > size_limit) {
      detail::fail<InvalidArgument>(
          {"the OpenCL text has ", text.size(), " bytes; the limit is ", size_limit});
    }
    if (detail::tokenize(text).empty()) detail::fail<InvalidArgument>({"the OpenCL text is empty"});
  }

  /// This map with a parameter that the text knows as `name`. A new value builds no new program.
  template <Scalar T>
  [[nodiscard]] OpenclMap with(std::string_view name, T value) const {
    if (!detail::is_identifier(name) ||
        detail::contains(" x N TYPE1 ", detail::cat({" ", name, " "}))) {
      detail::fail<InvalidArgument>({"\"", name, "\" cannot be the name of a parameter"});
    }
    if (detail::is_c_keyword(name) || detail::mentions_double(detail::tokenize(name))) {
      detail::fail<InvalidArgument>(
          {"\"", name, "\" is a word of the language, so a parameter needs another name"});
    }
    OpenclMap map = *this;
    Named* slot = nullptr;
    for (Named& known : map.parameters_) slot = known.name == name ? &known : slot;
    *(slot != nullptr ? slot : &map.parameters_.emplace_back()) = {
        std::string(name), detail::type_of<T>, detail::to_bits(value), static_cast<double>(value)};
    return map;
  }

  /// This map with every portable function on offer, as `clfold_tan` and so on. In a header-only
  /// build that adds some seconds of compilation.
  template <class Lazy = void>
  [[nodiscard]] OpenclMap with_math() const {
    OpenclMap map = *this;
    map.math_ = &detail::any_portable_function<Lazy>;
    return map;
  }

 private:
  friend struct detail::OpenclAccess;

  /// Records the map on a source's arguments.
  template <class T, class... X>
  Value<T> trace(const detail::Position& position, X&... arguments) const {
    using namespace detail;
    static_assert(sizeof...(X) <= 4, "clfold: opencl(...) takes up to four inputs: x, y, z and w");
    using Inputs = decltype((+typename X::value_type{} + ...));
    if (text_.empty()) fail<InvalidArgument>({"this OpenclMap was moved from"});
    Call call{tokenize(text_)};
    (add_input(call, arguments), ...);
    if (mentions(call.tokens, "i") && is_expression(call.tokens) && !has_parameter("i")) {
      call.add("i", node_of(as_index(position.index())));
    }
    std::string names = call.signature;
    for (const Named& parameter : parameters_) append(names, {parameter.name, " "});
    if (call.draws.rng != nullptr) names += "clfold_uniform clfold_normal clfold_exponential ";
    // Such a text has the inputs' type, and can stay on vectors of it.
    if (std::is_floating_point_v<Inputs> && is_arithmetic(call.tokens, names, type_of<Inputs>)) {
      return cast<T>(value_at<Inputs>(record(call, type_of<Inputs>, type_of<Inputs>)));
    }
    return value_at<T>(record(call, type_of<T>, type_of<Inputs>));
  }

  struct Named {
    std::string name;
    detail::Type type{};
    std::uint64_t bits = 0;
    double real = 0;
  };

  struct Call {
    std::vector<detail::Token> tokens;
    std::vector<detail::NodeId> arguments{};
    std::string signature{};
    detail::DrawSource draws{};

    void add(std::string_view name, detail::NodeId id) {
      detail::append(signature, {name, " "});
      arguments.push_back(id);
    }
  };

  static std::string_view input_name(std::size_t i) {
    return std::string_view("xyzw").substr(i, 1);
  }

  [[nodiscard]] bool has_parameter(std::string_view name) const {
    for (const Named& parameter : parameters_) {
      if (parameter.name == name) return true;
    }
    return false;
  }

  /// A generator supplies uniform variates for the inputs that an expression mentions, unless the
  /// text draws for itself.
  template <class X>
  void add_input(Call& call, X& argument) const {
    if constexpr (detail::IsValue<std::remove_const_t<X>>) {
      const std::string_view name = input_name(call.arguments.size());
      if (has_parameter(name)) {
        detail::fail<InvalidArgument>({"\"", name, "\" names both an input and a parameter"});
      }
      call.add(name, detail::node_of(argument));
    } else if (detail::has_draw(call.tokens)) {
      if (call.draws.rng != nullptr) {
        detail::fail<InvalidArgument>({"OpenCL text that draws takes one source of samples"});
      }
      call.draws = detail::draw_source(argument);
    } else {
      std::size_t count = call.arguments.size() + 1;
      for (std::size_t i = count; i < 4 && detail::is_expression(call.tokens); ++i) {
        if (detail::mentions(call.tokens, input_name(i)) && !has_parameter(input_name(i)))
          count = i + 1;
      }
      while (call.arguments.size() < count) {
        const auto variate = argument.uniform();
        add_input(call, variate);
      }
    }
  }

  CLFOLD_FUNCTION detail::NodeId record(Call& call, detail::Type result, detail::Type inputs) const;

  std::string text_;
  std::vector<Named> parameters_;
  detail::MathCatalogue math_ = nullptr;
};

/// A map in OpenCL C, on the inputs `x`, `y`, `z` and `w`: an expression, the body of a scalar
/// function, or whole scalar functions of which the last is applied.
inline OpenclMap opencl(std::string_view text) { return OpenclMap(text); }

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/inputs/opencl/record.hpp"
#endif
