#include "support/test.hpp"

#include <string>
#include <utility>

#include "clfold/runtime/self_test.hpp"

using namespace clfold;

TEST_CASE("the self-test runs the PTX forms, and notices a wrong one" * test::needs_driver) {
  detail::DeviceState& state = detail::DeviceAccess::state(device());
  if (!detail::gets_ptx(state)) {
    test::skip("only NVIDIA's GPUs get PTX");
    return;
  }
  CHECK(device().keeps_promise<float>());
  const ProgramText text = detail::self_test_text(state);
  CHECK(detail::run_known_answers(state, text) == "881");
  for (const auto& change : {std::pair<std::string, std::string>{"min.NaN.f32", "min.f32"},
                             {"fma.rn.f32 %0, e, h, r", "fma.rz.f32 %0, e, h, r"},
                             {"~0xFFFFFFFFul | 1", "~0xFFFFFFFFFFFFFul"},
                             {"@!p mad.lo", "@p mad.lo"},
                             {"shfl.sync.up", "shfl.sync.bfly"}}) {
    CAPTURE(change.first);
    ProgramText wrong = text;
    wrong.source.replace(wrong.source.find(change.first), change.first.size(), change.second);
    CHECK(detail::run_known_answers(state, wrong) == "880");
  }
}
