// Finds where `opencl(...)` text draws, and refuses draws whose order or number C leaves open.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/inputs/opencl/reading.hpp"

CLFOLD_BEGIN_WARM

/// Whether token `i` calls for a draw, and not for a function of the text's own.
inline bool is_draw(const std::vector<Token>& tokens, std::size_t i) {
  return is_one_of(tokens[i].text, "clfold_uniform clfold_normal clfold_exponential clfold_bits") &&
         i + 1 < tokens.size() && tokens[i + 1].text == "(" &&
         !defines_function(tokens, tokens[i].text);
}

inline bool has_draw(const std::vector<Token>& tokens) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (is_draw(tokens, i)) return true;
  }
  return false;
}

/// The calls in a text that draw, at first hand or through the text's own functions.
class DrawCalls {
 public:
  explicit DrawCalls(std::string_view text) : text_(text) {
    // A prototype lets a function call one that comes later.
    for (std::size_t known = ~std::size_t{0}; known != functions_.size();) {
      known = functions_.size();
      for (const Token& function : defined_) {
        if (!mentions(functions_, function.text) && body_draws(function)) {
          functions_.push_back(function);
        }
      }
    }
  }

  [[nodiscard]] bool is_drawing_function(std::string_view name) const {
    return mentions(functions_, name);
  }

  /// Whether one pass runs each draw at most once. `all` has the included files' tokens too.
  [[nodiscard]] bool is_straight_line(const std::vector<Token>& all) const {
    return functions_.empty() && !has_loop(all);
  }

  /// Refuses a draw in a macro or among its arguments, where it may be repeated, and a draw with
  /// arguments.
  void require_plain_calls(const std::vector<Token>& all) const {
    std::vector<Token> macros;
    for (std::size_t i = 2; i < all.size(); ++i) {
      if (all[i - 2].text == "#" && all[i - 1].text == "define") macros.push_back(all[i]);
    }
    std::size_t macro_end = 0;
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      if (at(i) == "#") {
        macro_end = std::max(macro_end, directive_end(i));
      } else if (at(i + 1) == "(" && mentions(macros, at(i))) {
        macro_end = std::max(macro_end, closing(i + 1));
      }
      if (i < macro_end && draws(i)) {
        fail<InvalidArgument>({at(i),
                               "() draws, so it cannot stand in a macro or among its "
                               "arguments; keep its result in a variable"});
      }
      if (is_draw(tokens_, i) && at(i + 2) != ")") {
        fail<InvalidArgument>({at(i), "() takes no arguments"});
      }
    }
  }

  /// Compilers evaluate operands, arguments and initialisers in different orders.
  void require_order() const {
    std::string_view earlier;
    std::size_t condition_end = 0;
    int parentheses = 0;
    int braces = 0;
    bool in_list = false;
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      const std::string_view token = at(i);
      if (is_one_of(token, "if while for switch")) condition_end = closing(i + 1);
      const bool outside = !defined_.empty() && braces == 0;
      if (token == "{" && i > 0 && !outside) {
        in_list = in_list || at(i - 1) == "=" || (at(i - 1) == ")" && i - 1 != condition_end);
      }
      parentheses += static_cast<int>(token == "(") - static_cast<int>(token == ")");
      braces += static_cast<int>(token == "{") - static_cast<int>(token == "}");
      in_list = in_list && token != ";";
      if (token == ";" || i == condition_end || (token == "," && parentheses == 0 && !in_list)) {
        earlier = {};
      }
      if (outside || !draws(i)) continue;
      if (!earlier.empty()) {
        fail<InvalidArgument>({"C may not order the draws of ", earlier, "() and ", token,
                               // NOLINTNEXTLINE(bugprone-suspicious-missing-comma)
                               "() in one expression; in text with loops or functions, give each "
                               "a statement of its own"});
      }
      earlier = token;
    }
  }

  /// The text with each draw replaced by `replace(name)`, from first to last.
  template <class Replace>
  std::string with_draws_replaced(const Replace& replace) const {
    std::string out;
    std::size_t copied = 0;
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      if (!is_draw(tokens_, i)) continue;
      append(out, {text_.substr(copied, offset(i) - copied), replace(at(i)), " "});
      copied = offset(i + 2) + 1;
    }
    return cat({out, text_.substr(copied)});
  }

  /// The text with `clfold_stream` as the first argument of all that draws.
  [[nodiscard]] std::string with_stream_passed() const {
    std::string out;
    std::size_t copied = 0;
    int braces = 0;
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      braces += static_cast<int>(at(i) == "{") - static_cast<int>(at(i) == "}");
      if (!draws(i)) continue;
      const bool declares = !defined_.empty() && braces == 0;
      const bool is_void = at(i + 2) == "void" && at(i + 3) == ")";
      append(out, {text_.substr(copied, offset(i + 1) + 1 - copied),
                   declares ? "clfold_Stream* clfold_stream" : "clfold_stream",
                   is_void || at(i + 2) == ")" ? "" : ", "});
      copied = is_void ? offset(i + 3) : offset(i + 1) + 1;
    }
    return cat({out, text_.substr(copied)});
  }

 private:
  [[nodiscard]] std::string_view at(std::size_t i) const {
    return i < tokens_.size() ? tokens_[i].text : "";
  }

  [[nodiscard]] std::size_t offset(std::size_t i) const {
    return static_cast<std::size_t>(tokens_[i].text.data() - text_.data());
  }

  [[nodiscard]] bool draws(std::size_t i) const {
    return is_draw(tokens_, i) || (at(i + 1) == "(" && is_drawing_function(at(i)));
  }

  /// The bracket that closes the one at `i`, or the end.
  [[nodiscard]] std::size_t closing(std::size_t i) const {
    for (int depth = 0; i < tokens_.size(); ++i) {
      depth += static_cast<int>(at(i) == "(" || at(i) == "{");
      depth -= static_cast<int>(at(i) == ")" || at(i) == "}");
      if (depth <= 0) break;
    }
    return i;
  }

  /// The first token after the directive that starts at `i`.
  [[nodiscard]] std::size_t directive_end(std::size_t i) const {
    for (++i; i < tokens_.size(); ++i) {
      const std::string_view between = text_.substr(offset(i - 1), offset(i) - offset(i - 1));
      if (at(i - 1) != "\\" && contains(between, "\n")) break;
    }
    return i;
  }

  [[nodiscard]] bool body_draws(const Token& function) const {
    std::size_t i = 0;
    while (tokens_[i].text.data() != function.text.data()) ++i;
    i = closing(i + 1) + 1;
    for (const std::size_t end = closing(i); i < end; ++i) {
      if (draws(i)) return true;
    }
    return false;
  }

  std::string_view text_;
  std::vector<Token> tokens_ = tokenize(text_);
  std::vector<Token> defined_ = defined_functions(tokens_);
  std::vector<Token> functions_;  // Those that draw.
};

CLFOLD_END
