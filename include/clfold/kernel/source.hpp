// A user's OpenCL C, with the types and defines that it is built with.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/kernel/catalogue.hpp"
#include "clfold/kernel/structs.hpp"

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
    set_text(std::string_view(text));
  }

  /// From a file in UTF-8, UTF-16, UTF-32 or Latin-1. Its `#include`s are looked for beside it,
  /// then in the include folders.
  CLFOLD_FUNCTION static KernelSource from_file(const std::string& path);

  /// As `-D name=text`. Spaces and quotes in `text` need no care.
  CLFOLD_FUNCTION KernelSource& define(std::string_view name, std::string_view text = "1");

  /// Defines `name` as a literal with exactly this type and value.
  template <Scalar T>
  KernelSource& define(std::string_view name, T number) {
    return define_number(name, detail::type_of<T>, detail::to_bits(number));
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
  template <class = void>  // See core/compiled.hpp.
  KernelSource& with_math() {
    math_ = {&detail::math_function<float>, &detail::math_function<double>};
    return *this;
  }

  /// Offers the generators and variates, as `clfold_philox` and so on.
  template <class = void>  // See core/compiled.hpp.
  KernelSource& with_generators() {
    random_ = {&detail::random_function<float>, &detail::random_function<double>};
    return *this;
  }

  /// One more place to look for included files.
  KernelSource& include_folder(const std::string& path) {
    folders_.push_back(path);
    return *this;
  }

  /// Passes an option, such as "-cl-fast-relaxed-math", to the OpenCL compiler.
  CLFOLD_FUNCTION KernelSource& option(std::string_view text);

 private:
  friend struct detail::KernelSourceAccess;

  CLFOLD_FUNCTION void set_text(std::string_view text);
  CLFOLD_FUNCTION KernelSource& define_number(std::string_view name, detail::Type type,
                                              std::uint64_t bits);

  std::string bytes_;
  std::string path_ = "<text>";
  std::string structs_;
  std::string defines_;
  std::string options_;
  std::vector<std::string> folders_;
  detail::Catalogue math_;
  detail::Catalogue random_;
};

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/kernel/source_inl.hpp"
#endif
