// An American put by regression.
#include "../../examples/jobs/american.hpp"

#include "peers.hpp"
#include "rows.hpp"

namespace {

const speed::Row put("American put by regression", [](bool /*on_gpu*/) -> speed::Work {
  constexpr int paths = 200'000;
  constexpr int dates = 50;
  return {
      "american_put",
      {{"paths", paths}, {"dates", dates}},
      {},
      0.04,
      [] {
        return american::price<1>(american::Put{40}, {36, 0.06F, 0, 0.2F, 1, dates}, paths).mean;
      },
      [] { return speed::peer::american_put(paths, dates); },
      "",
      2};
});

}  // namespace
