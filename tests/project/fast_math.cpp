// Built with all of -ffast-math that clfold allows. The host's merges must still be exact.
#include <bit>
#include <clfold/algorithms/reduce.hpp>
#include <clfold/op/mean_and_error.hpp>
#include <cstdio>
#include <utility>

int main() {
  using namespace clfold;
  using detail::number_of;
  const volatile float stored_one = 1;
  const float one = stored_one;
  const Value<float> above = one + 0x1p-23F;
  const auto compensated =
      op::CompensatedSum::merge(op::CompensatedSum::start(Value<float>(0x1p30F)),
                                op::CompensatedSum::start(Value<float>(one)));
  const volatile std::uint32_t negative_zero = 0x80000000;
  const std::array state{2.F, 0.F, std::bit_cast<float>(std::uint32_t{negative_zero})};
  int failures = 0;
  for (const auto& [name, holds] : {
           std::pair{"the host's loops stay unused", !detail::host_keeps_order()},
           {"fma rounds once", number_of(fma(above, above, -1 - 0x1p-22F)) == 0x1p-46F},
           {"a compensated sum keeps what was lost", number_of(compensated[1]) == 1},
           {"so does the host's merge of a device's lanes",
            Reduce<float, 1, op::CompensatedSum>{}(std::array{0x1p30F, 1.F, -0x1p30F}) == 1},
           {"a maximum keeps NaN", std::isnan(number_of(op::Max::merge(above, std::nanf(""))))},
           {"a variance is not -0", detail::to_bits(op::Moments::finish(state, 2).variance) == 0},
           {"nor is an error",
            detail::to_bits(detail::MeanAndError::finish(state, 2).standard_error) == 0},
       }) {
    if (!holds) std::printf("failed: %s\n", name);
    failures += holds ? 0 : 1;
  }
  return failures;
}
