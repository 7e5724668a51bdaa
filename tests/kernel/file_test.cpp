#include "support/test.hpp"

#include <clfold/kernel/includes.hpp>

#include "support/scratch.hpp"

using namespace clfold;
using namespace std::string_literals;

namespace {

/// The bytes of a string of wide characters.
template <class Text>
std::string encode(const Text& text, bool big_endian) {
  constexpr std::size_t size = sizeof(text[0]);
  std::string bytes;
  for (const std::uint32_t unit : text) {
    for (std::size_t i = 0; i < size; ++i) {
      bytes += static_cast<char>(unit >> 8 * (big_endian ? size - 1 - i : i));
    }
  }
  return bytes;
}

}  // namespace

TEST_CASE("every way to save a text decodes to the same") {
  std::vector<std::string> files{"a // é𝜋\nb c\n", "\uFEFFa // é𝜋\r\nb c\r\n", "a // é𝜋\rb\u00A0c",
                                 "a // é𝜋\nb c\n\x1A", "a // é𝜋\nb c\0\0"s};
  for (const bool big_endian : {false, true}) {
    files.push_back(encode(u"\uFEFFa // é𝜋\r\nb c"s, big_endian));
    files.push_back(encode(u"a // é𝜋\r\nb c"s, big_endian));
    files.push_back(encode(U"\uFEFFa // é𝜋\nb c"s, big_endian));
  }
  for (const std::string& bytes : files)
    CHECK(detail::decode_source(bytes, "") == "a // é𝜋\nb c\n");
  CHECK(detail::decode_source("// caf\xE9\nb", "") == "// café\nb\n");
  // A stray byte or half a surrogate pair takes nothing else with it.
  CHECK(detail::decode_source("\uFEFF// caf\xE9\né\xA0\xC0\xAF", "") == "// café\né À¯\n");
  CHECK(detail::decode_source(encode(u"//\xD800\nb"s, false), "") == "//\nb\n");
  CHECK_THROWS_NAMING(InvalidArgument, "\"a.out\" is not OpenCL C text",
                      detail::decode_source("\177ELF\2\1\1\0\0\3"s, "a.out"));
}

TEST_CASE("a file from Windows, in an awkward folder, with includes beside it") {
  const test::Scratch scratch;
  scratch.write("sub dir/once.h",
                "\uFEFF#pragma once\r\n#include \"guard.h\"\r\nint one() { return 1; }");
  scratch.write(
      "sub dir/guard.h",
      "#ifndef G\n#define G\n#include \"once.h\"\nint ten() { return 10; } // \xE9\n#endif");
  scratch.write("elsewhere/term.h", "+ 100");
  const std::string path = scratch.write(
      "it's \"main\".cl",
      encode(u"\uFEFF// Größe\r\n"
             "#if 0\r\n#include \"missing.h\"\r\n#include \"sub dir/once.h\"\r\n#endif\r\n"
             "/*\r\n#include \"missing.h\" */\r\n"
             "#include \"sub dir\\once.h\" // Why.\r\n"
             "  #  include \"sub dir/../sub dir/once.h\"\r\n"
             "#include \"sub dir/guard.h\"\r\n"
             "inline __kernel void sum(__global TYPE1* out) {\r\n  *out = __LINE__ * 1000 + one() "
             "+ \\\r\nten()\r\n"
             "#include <term.h>\r\n#include <term.h>\r\n; }"s,
             false));
  const Kernel<int> kernel(KernelSource::from_file(path).include_folder(scratch.path("elsewhere")));
  const Buffer<int> out(device(), 1);
  kernel(single_task, out);
  CHECK(out.to_vector()[0] == 12211);
}

TEST_CASE("errors cite the user's file and line") {
  const test::Scratch scratch;
  scratch.write("good.h", "\n\n\n\n\n");
  scratch.write("bad.h", "\nint f() { return first_mistake; }\n");
  scratch.write("loop.h", "#include \"loop.h\"\n");
  const auto log_of = [&](const char* text) {
    const auto source = KernelSource::from_file(scratch.write("main.cl", text));
    return test::message_of<BuildError>([&] { Kernel<>{source}; });
  };
  const std::string log =
      log_of(
          "#include \"bad.h\"\n#ifdef NO\n#include \"good.h\"\n#endif\n"
          "kernel void k(local float* s) { group_sum(second_mistake, s); }\n") +
      log_of("\n\n\n\n\n#include \"missing.h\"\n#include \"loop.h\"\n#include NAME\n");
  for (const std::string part :
       {"/bad.h:2:", "/main.cl:5:", "/main.cl:6:", "cannot include \"missing.h\"",
        "loop.h\" includes itself", "not by a macro"}) {
    CHECK_MESSAGE(log.find(part) != std::string::npos, part, " is not in ", log);
  }
  CHECK_THROWS_NAMING(BuildError, "<text>:2:", Kernel<>("\nmistake"));
  CHECK_THROWS_NAMING(InvalidArgument, "none.cl\": No such file",
                      KernelSource::from_file(scratch.path("none.cl")));
  CHECK_THROWS_NAMING(InvalidArgument, "directory", KernelSource::from_file(scratch.path("")));
}

TEST_CASE("characters that came with a paste are pointed out") {
  CHECK_THROWS_NAMING(BuildError, "<text>:2 has a control character", Kernel<>("\n\x1B[31mint a;"));
  CHECK(detail::hint_for("#line 7 \"a.cl\"\n// é\nf(\"é\");\nx = a – b;")
            .starts_with("\na.cl:9 has a character outside"));
  CHECK_THROWS_NAMING(InvalidArgument, "line 2 holds a zero", Kernel<>("// a\n// \0\nb"s));
}

TEST_CASE("the log of a driver that ignores #line is rewritten") {
  CHECK(detail::cite_user_lines("<kernel>:4:7: error\n<kernel>:1:1: note\nother:4:",
                                "helper\n#line 10 \"a\\\\b.cl\"\nx\ny\n",
                                "<kernel>") == "a\\b.cl:11:7: error\n<kernel>:1:1: note\nother:4:");
}

TEST_CASE("any mixture of directives and bytes gives a text or an InvalidArgument") {
  const std::array<std::string, 22> parts{"#",        "include",
                                          "\"",       "<",
                                          ">",        "\n",
                                          "\r",       " ",
                                          "ifndef",   "define",
                                          "endif",    "pragma once",
                                          "/*",       "*/",
                                          "\\",       "a",
                                          ")",        "inline kernel",
                                          "\xFF\xFE", "\xE0",
                                          "\0"s,      "\n#include \"a\"\n"};
  std::string included;
  std::mt19937 random(4);
  int texts = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string bytes;
    for (auto count = random() % 12; count > 0; --count) bytes += parts.at(random() % parts.size());
    try {
      const std::string text =
          detail::IncludeExpander({}, {{"a", included, 0}}).expand(bytes, "main");
      REQUIRE(text.find_first_of("\r\0"s) == std::string::npos);
      ++texts;
    } catch (const InvalidArgument& error) {
      REQUIRE(std::string(error.what()).ends_with("zero byte"));
    }
    included = bytes;
  }
  CHECK(texts > 2000);
}
