// Finds the divisions and square roots in users' OpenCL C, and turns them into calls.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/kernel/tokens.hpp"

CLFOLD_BEGIN_WARM

/// Turns `a / b` into `clfold_divide(a, b)`, and `sqrt` into `clfold_sqrt`. Overloads then tell the
/// types apart, so all that is needed here is where each operand starts and ends.
class DivisionRewriter {
 public:
  explicit DivisionRewriter(std::string_view text) : text_(text) {
    for (const Token& token : tokenize(text)) {
      const char* start = token.text.data();
      const bool touches = !words_.empty() && words_.back().token.text.size() == 1 &&
                           words_.back().token.text.data() + 1 == start;
      if (touches && token.kind == Token::Kind::symbol &&
          is_one_of({start - 1, 2}, "++ -- -> /= &&")) {
        words_.back().token.text = {start - 1, 2};
      } else {
        words_.push_back({token});
      }
    }
    std::vector<int> open;
    for (int i = 0; i < size(); ++i) {
      if (is(i, ") ] }") && !open.empty()) {
        word(i).partner = open.back();
        word(open.back()).partner = i;
        open.pop_back();
      }
      if (!open.empty()) word(i).enclosing = open.back();
      if (is(i, "( [ {")) open.push_back(i);
      folds_names_ = folds_names_ || (word(i).token.kind == Token::Kind::name && is_folded(i));
    }
  }

  /// Nothing where the text hides its operands or their types. Included files are not read.
  std::optional<std::string> rewritten() {
    bool changed = false;
    bool opaque = false;
    for (int i = 0; i < size(); ++i) {
      opaque = opaque || (is(i, "#") && !is(i + 1, "pragma line")) || is(i, "typedef half \\") ||
               names_vector(at(i));
      if (is(i, "sqrt") && is(i + 1, "(")) word(i).replacement = "clfold_sqrt";
      if (is(i, "/ /=") && !is_integer_division(i) && !rewrite_division(i)) return {};
      changed = changed || !word(i).replacement.empty() || (opaque && is(i, "sqrt"));
    }
    if (changed && opaque) return {};
    std::string out;
    const char* copied = text_.data();
    for (const Word& each : words_) {
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a range of two pointers.
      out.append(copied, each.token.text.data());
      copied = each.token.text.data() + each.token.text.size();
      append(out, {each.before, each.replacement.empty() ? each.token.text : each.replacement,
                   each.after});
    }
    return out.append(copied, text_.data() + text_.size());
  }

 private:
  static constexpr int nowhere = -2;

  struct Word {
    Token token;
    int partner = nowhere;    // Of a bracket.
    int enclosing = nowhere;  // The innermost bracket that is open.
    std::string before{};
    std::string replacement{};
    std::string after{};
  };

  /// Such as `float4`, `convert_float2` or `vload8`.
  static bool names_vector(std::string_view name) {
    for (const std::string_view stem :
         {"float", "double", "int", "long", "short", "char", "vload"}) {
      const std::size_t found = name.find(stem);
      const std::size_t end = found + stem.size();
      if (found != std::string_view::npos && end < name.size() && is_digit(name[end])) return true;
    }
    return false;
  }

  [[nodiscard]] int size() const { return static_cast<int>(words_.size()); }
  Word& word(int i) { return words_[static_cast<std::size_t>(i)]; }
  [[nodiscard]] const Word& word(int i) const { return words_[static_cast<std::size_t>(i)]; }
  [[nodiscard]] bool exists(int i) const { return i >= 0 && i < size(); }
  [[nodiscard]] std::string_view at(int i) const { return exists(i) ? word(i).token.text : ";"; }
  [[nodiscard]] bool is(int i, std::string_view list) const { return is_one_of(at(i), list); }

  [[nodiscard]] bool is_type_word(int i) const {
    return is(i,
              "float double bool char uchar short ushort int uint long ulong signed unsigned const "
              "volatile void size_t ptrdiff_t intptr_t uintptr_t enum TYPE1");
  }

  /// A name or a literal.
  [[nodiscard]] bool is_atom(int i) const {
    return exists(i) && word(i).token.kind != Token::Kind::symbol && !is(i, "return else do case");
  }

  [[nodiscard]] bool is_integer_literal(int i) const {
    return exists(i) && word(i).token.kind == Token::Kind::number &&
           at(i).find_first_of(".eEpP") == std::string_view::npos;
  }

  [[nodiscard]] bool opens_cast(int i) const {
    if (!is(i, "(") || word(i).partner == nowhere || is_atom(i - 1)) return false;
    return is_type_word(i + 1) || is(word(i).partner - 1, "*");
  }

  [[nodiscard]] bool closes_condition(int i) const {
    return is(i, ")") && is(word(i).partner - 1, "if for while switch");
  }

  [[nodiscard]] bool ends_operand(int i) const {
    if (is(i, ")")) return !opens_cast(word(i).partner) && !closes_condition(i);
    return is_atom(i) || is(i, "] ++ --");
  }

  /// The first word of the product or quotient that ends at `last`.
  [[nodiscard]] int left_operand(int last) const {
    int i = last;
    while (!closes_condition(i)) {
      if (is(i, ") ]")) {
        if (word(i).partner == nowhere) return nowhere;
        i = word(i).partner - 1;
      } else if (is_atom(i) || is(i, "* / % . -> ++ -- ! ~") ||
                 (is(i, "+ - &") && !ends_operand(i - 1))) {
        --i;
      } else {
        break;
      }
    }
    return i == last || is(i + 1, ". [ -> / %") || is(i, "#") ? nowhere : i + 1;
  }

  /// The last word of the operand that starts at `i`, with its signs, casts and subscripts.
  [[nodiscard]] int right_operand(int i) const {
    while (is(i, "+ - ! ~ * & ++ --") || opens_cast(i)) i = (is(i, "(") ? word(i).partner : i) + 1;
    if (!is_atom(i) && !is(i, "(")) return nowhere;
    for (i += is_atom(i) ? 1 : 0; is(i, "( [ . -> ++ --"); ++i) {
      if (is(i, "( [") && word(i).partner == nowhere) return nowhere;
      i = is(i, "( [") ? word(i).partner : i + (is(i, ". ->") ? 1 : 0);
    }
    return is_atom(i) || i > size() ? nowhere : i - 1;
  }

  /// The last word of the value of an assignment, which starts at `i`.
  [[nodiscard]] int assigned_value(int i) const {
    for (int choices = 0; !is(i, "; , ) ] }") && !(is(i, ":") && choices == 0); ++i) {
      choices += static_cast<int>(is(i, "?")) - static_cast<int>(is(i, ":"));
      if (!is(i, "( [ {")) continue;
      if (word(i).partner == nowhere) return nowhere;
      i = word(i).partner;
    }
    return i - 1;
  }

  /// Two integer literals, or part of a plain subscript or array size.
  [[nodiscard]] bool is_integer_division(int slash) const {
    if (is_integer_literal(slash + 1) && is_integer_literal(slash - 1) &&
        left_operand(slash - 1) == slash - 1) {
      return true;
    }
    int open = word(slash).enclosing;
    while (is(open, "(")) open = word(open).enclosing;
    if (!is(open, "[")) return false;
    for (int i = open + 1; i < word(open).partner; ++i) {
      const bool calls = is_atom(i) && !is(i, "sizeof") && is(i + 1, "(");
      if (calls || opens_cast(i) || is(i, "< > = ! ? , && | /=")) return false;
    }
    return true;
  }

  /// Whether the word is in a `case` label or in the size of an array.
  [[nodiscard]] bool is_folded(int i) const {
    int open = word(i).enclosing;
    while (is(open, "(")) open = word(open).enclosing;
    if (!is(open, "[")) return is(i - 1, "case");
    while (is(open - 1, "]")) open = word(open - 1).partner;
    if (is(open - 2, ",")) return !is(word(open).enclosing, "( [");
    return is_atom(open - 2) || (is(open - 2, "*") && is_type_word(open - 3));
  }

  /// Whether the compiler must evaluate this place itself, so that no call may stand there.
  [[nodiscard]] bool must_be_constant(int i) const {
    for (bool after_colon = false; !is(i, ";") && !(is(i, "{") && is(i - 1, ")")); --i) {
      if (is(i, "for while")) return false;
      if (is(i, "constant __constant enum __attribute__ pragma")) return true;
      if (is(i, "case") && !after_colon) return true;
      // Clang takes a `const int` for a constant if its value is one.
      if (folds_names_ && is(i, "const") && !is(i - 1, "float double") &&
          !is(i + 1, "float double"))
        return true;
      after_colon = after_colon || is(i, ":");
    }
    return false;
  }

  bool rewrite_division(int slash) {
    const bool assigns = is(slash, "/=");
    const int first = left_operand(slash - 1);
    const int last = assigns ? assigned_value(slash + 1) : right_operand(slash + 1);
    if (first == nowhere || last <= slash || must_be_constant(slash)) return false;
    if (assigns) {
      std::string target;
      for (int i = first; i < slash; ++i) {
        // It is written twice, so it may have no effects.
        if (is(i, "++ -- = / /=") || (is_atom(i) && is(i + 1, "("))) return false;
        target += at(i);
        if (at(i + 1).data() != at(i).data() + at(i).size()) target += ' ';
      }
      word(slash).replacement = cat({"= clfold_divide(", target, ", ("});
    } else {
      word(first).before += " clfold_divide(";
      word(slash).replacement = ",";
    }
    word(last).after += assigns ? "))" : ")";
    return true;
  }

  std::string_view text_;
  std::vector<Word> words_;
  bool folds_names_ = false;
};

CLFOLD_END
