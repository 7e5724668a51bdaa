// The entry point of every test program.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdio>
#include <cstdlib>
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
  // Small jobs would run on the host, and no longer test a kernel.
  if (setenv("CLFOLD_PLACE", "device", 0) != 0) return 1;  // NOLINT(concurrency-mt-unsafe)
  doctest::Context context(argc, argv);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has started.
  if (std::getenv("CLFOLD_LONG_TESTS") == nullptr) context.addFilter("test-suite-exclude", "long");
  const int status = context.run();
  return status == 0 && skipped ? skip_status : status;
}
