// A user's OpenCL C, with the types and defines that it is built with.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/codegen/literal.hpp"
#include "clfold/core/files.hpp"
#include "clfold/kernel/catalogues.hpp"
#include "clfold/kernel/structs.hpp"
#include "clfold/kernel/tokens.hpp"

namespace clfold {
namespace detail {
struct KernelSourceAccess;
}

/// OpenCL C for `Kernel`. Each modifier returns the source, so that calls chain.
class KernelSource {
 public:
  /// From text. Its `#include`s are looked for in the current folder, then the include folders.
  template <std::convertible_to<std::string_view> Text>
  KernelSource(const Text& text) {
    const std::string_view view(text);
    if (view.size() > detail::source_limit) {
      detail::fail<InvalidArgument>(
          {"the kernel's text has ", view.size(), " bytes; the limit is ", detail::source_limit});
    }
    bytes_ = view;
  }

  /// From a file in UTF-8, UTF-16, UTF-32 or Latin-1. Its `#include`s are looked for beside it,
  /// then in the include folders.
  static KernelSource from_file(const std::string& path) {
    KernelSource source("");
    source.path_ = path;
    if (const int error = detail::read_file(path, source.bytes_, detail::source_limit);
        error != 0) {
      detail::fail<InvalidArgument>(
          {"cannot read the kernel file \"", path, "\": ", detail::error_text(error)});
    }
    return source;
  }

  /// As `-D name=text`. Spaces and quotes in `text` need no care.
  KernelSource& define(std::string_view name, std::string_view text = "1") {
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

  /// Defines `name` as a literal with exactly this type and value.
  template <Scalar T>
  KernelSource& define(std::string_view name, T number) {
    const std::string text = detail::literal(detail::type_of<T>, detail::to_bits(number));
    return define(name, text.starts_with('-') ? detail::cat({"(", text, ")"}) : text);
  }

  /// Defines `name`, such as "TYPE2", as the OpenCL C name of `T`.
  template <KernelValue T>
  KernelSource& type(std::string_view name) {
    if constexpr (detail::AdaptedStruct<T>) declare<T>();
    return define(name, detail::value_type_of<T>().name());
  }

  /// Declares a struct named in `CLFOLD_STRUCT`, and those inside it.
  template <detail::AdaptedStruct T>
  KernelSource& declare() {
    detail::define_struct<T>(structs_);
    return *this;
  }

  /// Offers the portable math functions, as `clfold_exp` and so on.
  template <class Lazy = void>
  KernelSource& with_math() {
    catalogues_.portable = &detail::any_portable_function<Lazy>;
    return *this;
  }

  /// Offers the generators and variates, as `clfold_philox` and so on.
  template <class Lazy = std::uint32_t>
  KernelSource& with_generators() {
    catalogues_.random = &detail::random_function<Lazy>;
    return *this;
  }

  /// One more place to look for included files.
  KernelSource& include_folder(const std::string& path) {
    folders_.push_back(path);
    return *this;
  }

  /// Passes an option, such as "-cl-fast-relaxed-math", to the OpenCL compiler.
  KernelSource& option(std::string_view text) {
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

 private:
  friend struct detail::KernelSourceAccess;

  std::string bytes_;
  std::string path_ = "<text>";
  std::string structs_;
  std::string defines_;
  std::string options_;
  std::vector<std::string> folders_;
  detail::Catalogues catalogues_;
};

}  // namespace clfold
