// The definitions for source.hpp.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/codegen/literal.hpp"
#include "clfold/core/files.hpp"
#include "clfold/kernel/source.hpp"
#include "clfold/kernel/tokens.hpp"

namespace clfold {

CLFOLD_FUNCTION void KernelSource::set_text(std::string_view text) {
  if (text.size() > detail::source_limit) {
    detail::fail<InvalidArgument>(
        {"the kernel's text has ", text.size(), " bytes; the limit is ", detail::source_limit});
  }
  bytes_ = text;
}

CLFOLD_FUNCTION KernelSource KernelSource::from_file(const std::string& path) {
  KernelSource source("");
  source.path_ = path;
  if (const int error = detail::read_file(path, source.bytes_, detail::source_limit); error != 0) {
    detail::fail<InvalidArgument>(
        {"cannot read the kernel file \"", path, "\": ", detail::error_text(error)});
  }
  return source;
}

CLFOLD_FUNCTION KernelSource& KernelSource::define(std::string_view name, std::string_view text) {
  if (!detail::is_identifier(name) || name == "TYPE1") {
    detail::fail<InvalidArgument>(
        {"cannot define \"", name, "\": a name must be an identifier other than TYPE1"});
  }
  const std::string line = detail::cat({name, " ", text});
  // The mark at the end is lost if a comment or a backslash would carry the line on.
  const std::string probe = detail::cat({line, "\n;"});
  const std::vector<detail::Token> tokens = detail::tokenize(probe);
  if (line.find_first_of(std::string_view("\n\r\0", 3)) != std::string::npos ||
      line[line.find_last_not_of(" \t")] == '\\' || tokens.back().text.data() != &probe.back()) {
    detail::fail<InvalidArgument>({"the value of \"", name, "\" must end on its own line"});
  }
  detail::append(defines_, {"#undef ", name, "\n#define ", line, "\n"});
  return *this;
}

CLFOLD_FUNCTION KernelSource& KernelSource::define_number(std::string_view name, detail::Type type,
                                                          std::uint64_t bits) {
  const std::string text = detail::literal(type, bits);
  return define(name, text.starts_with('-') ? detail::cat({"(", text, ")"}) : text);
}

CLFOLD_FUNCTION KernelSource& KernelSource::option(std::string_view text) {
  bool is_plain = text.starts_with("-cl-") || text == "-Werror";
  for (const char c : text) {
    is_plain = is_plain && (detail::is_name_character(c) || c == '-' || c == '=' || c == '.');
  }
  if (!is_plain) {
    detail::fail<InvalidArgument>({"\"", text,
                                   "\" is not one -cl-... option or -Werror; for -D and -I, use "
                                   "define and include_folder"});
  }
  detail::append(options_, {" ", text});
  return *this;
}

}  // namespace clfold
