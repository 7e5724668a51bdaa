// Puts a user's kernel and its helpers into one program, builds it, and explains a failure.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/kernel/build_log.hpp"
#include "clfold/kernel/group_helpers.hpp"
#include "clfold/kernel/includes.hpp"
#include "clfold/kernel/library_helpers.hpp"
#include "clfold/kernel/own_n.hpp"
#include "clfold/kernel/source.hpp"
#include "clfold/kernel/state.hpp"

CLFOLD_BEGIN_COLD

struct KernelSourceAccess {
  static const Catalogue& math(const KernelSource& source) { return source.math_; }
  static const Catalogue& random(const KernelSource& source) { return source.random_; }

  /// All that the user gave. It follows the helpers, which the defines must not reach into.
  static ProgramText text(const KernelSource& source) {
    return {cat({source.structs_, source.defines_,
                 IncludeExpander(source.folders_).expand(source.bytes_, source.path_)}),
            source.options_};
  }
};

/// The helpers that the user's text mentions.
inline std::string kernel_helpers(const Device& device, std::string_view user,
                                  const KernelSource& source, Type type, int width) {
  std::vector<Token> tokens = tokenize(user);
  const std::string aliases = width_helpers(tokens, type, width);
  for (const Token& token : tokenize(aliases)) tokens.push_back(token);
  VectorHelpers vectors(type);
  vectors.add_mentioned(tokens);
  return cat({library_helpers(tokens, type, width, device.has_fp64(), rounding_of(device.info()),
                              KernelSourceAccess::math(source), KernelSourceAccess::random(source)),
              vectors.text(), group_helpers(tokens, type), aliases});
}

/// Lets `-Werror` see warnings, but not the one about how the host would pass wide vectors.
inline void enable_warnings(ProgramText& text) {
  text.options += " ";
  if (const std::size_t at = text.options.find(" -w "); at != std::string::npos) {
    text.options.erase(at, 3);
  }
  text.options.pop_back();
  text.source.insert(0, R"(#ifdef __has_warning
#if __has_warning("-Wpsabi")
#pragma clang diagnostic ignored "-Wpsabi"
#endif
#endif
)");
}

inline ProgramText kernel_program(const Device& device, std::string_view body,
                                  std::string_view options, Type type, int width) {
  const bool uses_double = type == Type::f64 || mentions_double(tokenize(body));
  ProgramText text{cat({preamble(uses_double && device.has_fp64()), body}),
                   cat({type_defines(type, width), device_options(device.info()),
                        " -cl-kernel-arg-info", options})};
  if (contains(options, " -Werror")) enable_warnings(text);
  return text;
}

/// `error` with the user's files and lines, and a hint.
inline BuildError explained(const BuildError& error, const Device& device,
                            std::string_view source) {
  const char* own_name = quirks_of(device).name_in_build_log;
  return {cat({cite_user_lines(error.what(), source, own_name), hint_for(source)}),
          cite_user_lines(error.log(), source, own_name)};
}

inline std::shared_ptr<KernelState> build_kernel(const Device& device, const KernelSource& source,
                                                 std::string_view name, Type type, int width) {
  if (type == Type::f64) require_fp64(device);
  const ProgramText user = KernelSourceAccess::text(source);
  const std::string helpers = kernel_helpers(device, user.source, source, type, width);
  std::optional<BuildError> failure;
  for (const MeaningOfN meaning : meanings_of_n_to_try(tokenize(user.source))) {
    const ProgramText text =
        kernel_program(device, helpers + with_meaning_of_n(user.source, meaning, width),
                       user.options, type, width);
    try {
      return std::make_shared<KernelState>(device, text, name, type);
    } catch (const BuildError& error) {
      // Only now, because a source may use `double` behind an `#ifdef`.
      if (contains(error.log(), "double")) require_fp64(device);
      // A wrong guess adds errors of its own.
      const BuildError cited = explained(error, device, text.source);
      if (!failure || line_count(cited.log()) < line_count(failure->log())) failure = cited;
    }
  }
  throw BuildError(*failure);  // NOLINT(bugprone-unchecked-optional-access): there was a guess.
}

CLFOLD_END
