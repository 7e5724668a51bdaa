// The entry point of every test program.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdio>
#include <string_view>

namespace {
bool skipped = false;
}

namespace test {
void skip(std::string_view reason) {
  std::printf("SKIPPED: %.*s\n", static_cast<int>(reason.size()), reason.data());
  skipped = true;
}
}  // namespace test

int main(int argc, char** argv) {
  constexpr int skip_status = 77;
  const int status = doctest::Context(argc, argv).run();
  return status == 0 && skipped ? skip_status : status;
}
