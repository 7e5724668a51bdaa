#include "support/test.hpp"

#include <string>
#include <utility>
#include <vector>

#include "clfold/runtime/self_test.hpp"

using namespace clfold;

namespace {

/// The test passes, and fails after each one of the changes to its text.
void check_noticed(detail::DeviceState& state,
                   const std::vector<std::pair<std::string, std::string>>& changes) {
  CHECK(device().keeps_promise<float>());
  const ProgramText text = detail::self_test_text(state);
  CHECK(detail::run_known_answers(state, text) == "881");
  for (const auto& change : changes) {
    CAPTURE(change.first);
    ProgramText wrong = text;
    wrong.source.replace(wrong.source.find(change.first), change.first.size(), change.second);
    CHECK(detail::run_known_answers(state, wrong) == "880");
  }
}

}  // namespace

TEST_CASE("the self-test runs the PTX forms, and notices a wrong one" * test::needs_driver) {
  detail::DeviceState& state = detail::DeviceAccess::state(device());
  if (!detail::gets_ptx(state)) {
    test::skip("only NVIDIA's GPUs get PTX");
    return;
  }
  check_noticed(state, {{"min.NaN.f32", "min.f32"},
                        {"fma.rn.f32 %0, e, h, r", "fma.rz.f32 %0, e, h, r"},
                        {"~0xFFFFFFFFul | 1", "~0xFFFFFFFFFFFFFul"},
                        {"@!p mad.lo", "@p mad.lo"},
                        {"shfl.sync.up", "shfl.sync.bfly"}});
}

TEST_CASE("so it does with the AVX-512 forms" * test::needs_driver * test::is_long) {
  detail::DeviceState& state = detail::DeviceAccess::state(device());
  if (!detail::gets_avx512(state)) {
    test::skip("only PoCL on such a processor gets them");
    return;
  }
  check_noticed(state, {{"a.parts[i], 8,", "a.parts[i], 9,"},
                        {"k + 1074", "k + 1073"},
                        {"sure != 255", "false"},
                        {"inside >> 16", "inside >> 17"}});
}
