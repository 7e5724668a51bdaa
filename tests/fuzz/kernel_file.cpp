// The kernel-file reader, with its includes, and all that then looks through the text.
#include "clfold/kernel/build_log.hpp"
#include "clfold/kernel/group_helpers.hpp"
#include "clfold/kernel/includes.hpp"
#include "clfold/kernel/own_n.hpp"
#include "fuzz/fuzz.hpp"

using namespace clfold::detail;

/// The input is three files, with a grave accent between them.
void fuzz::run(std::string_view bytes) {
  const std::string_view main = take_until(bytes, '`');
  const std::string_view file_a = take_until(bytes, '`');
  const std::string_view file_b = bytes;
  // The only files that there are, so that no input reaches the disk.
  const std::vector<IncludedFile> files{{"a", cat({file_a}), 0}, {"folder/b", cat({file_b}), 0}};
  std::string text;
  try {
    text = IncludeExpander({"folder"}, files).expand(main, "main");
  } catch (const clfold::InvalidArgument&) {
    return;
  }
  require(text.find_first_of(std::string_view("\r\0", 2)) == std::string::npos,
          "the compiler gets no carriage return or zero");
  const std::vector<Token> tokens = tokenize(text);
  (void)with_meaning_of_n(text, likely_meaning_of_n(tokens), 4);
  (void)hint_for(text);
  (void)mentions_double(tokens);
  (void)group_helpers(tokens, Type::f32);
  (void)width_helpers(tokens, Type::f32, 32);
  VectorHelpers(Type::f32).add_mentioned(tokens);
  (void)cite_user_lines(cat({"input.cl:9:1: error\n", file_b}), text, "input.cl");
}
