// Dumps a program of every kind, as a device of an unknown maker would get it.
// scripts/check-portability compiles them for other targets.
#include "support/test.hpp"

#include <clfold/jobs/collect/job.hpp>
#include <clfold/jobs/filter/job.hpp>
#include <clfold/jobs/greatest/job.hpp>
#include <clfold/jobs/histogram/job.hpp>
#include <clfold/jobs/sort/kernel.hpp>
#include <clfold/runtime/known_answers.hpp>

using namespace clfold;

namespace {

/// It has no dialect, and loose division.
Device stranger() {
  Device on = Device::adopt(device().context(), device().id());
  detail::DeviceState& state = detail::DeviceAccess::state(on);
  state.info.platform = "another";
  state.info.float_config = CL_FP_DENORM;
  state.quirks = {};
  return on;
}

template <class T, int N>
void dump_programs(Shape shape) {
  const Device on = stranger();
  const Options options{.launch = {.shape = shape}};
  const std::vector<T> values(64);
  const auto curve = [](auto x) { return sqrt(x) / (1 + x); };
  const auto walk = [](auto& rng) {
    return loop(5, T{0}, [&](auto, auto at) { return at + exp(rng.normal()); });
  };
  using detail::dump_program;
  dump_program(Sum<T, N>{on, options}.program(values, curve));
  dump_program(ArgMin<T, N>{on, options}.program(values, opencl("x > 0 ? 1 / x : sin(x)")));
  dump_program(MonteCarlo<T, N>{on, options}.program(samples(9, Philox{1}), walk));
  dump_program(ExactSum<T, N>{on, options}.program(values));
  dump_program(Tally<T, N>{on, options}.program(zip(indices(64), values), 9));
  dump_program(Transform<T, N>{on, options}.program(values, curve));

  // These have no public way to their text.
  detail::Identity same;
  const Launch launch{.shape = shape, .width = N};
  const auto lines = [&]<class Kind>(const detail::Partition& partition) {
    using Elements = detail::InLines<detail::ArraySource<T>, Kind::crosses>;
    detail::Fold<T, op::Sum, Kind> job({}, launch, Elements(detail::as_source(values), partition),
                                       same);
    detail::LinesToVector output(job, partition);
    job.divide(partition, output);
    dump_program(job.text(on));
  };
  const std::array offsets{0, 64};
  const auto rows = detail::Partition::of_matrix(values.size(), 8);
  lines.template operator()<detail::RowsJob>(
      detail::partition_by(offsets, values.size(), false, true));
  lines.template operator()<detail::ColumnsJob>(rows);
  const auto trace = [&](detail::Job& job, auto keep) {
    detail::record_map<T>(job.map, detail::as_source(values), same, keep);
    dump_program(job.text(on));
  };
  detail::HistogramJob histogram(detail::type_of<T>, values.size(), launch, 9);
  trace(histogram, [](auto x, const auto&) { return cast<std::uint32_t>(x); });
  detail::CollectJob collect(detail::type_of<T>, values.size(), launch);
  trace(collect, [](auto x, const auto&) { return x; });
  detail::FilterJob filter(detail::type_of<T>, values.size(), launch);
  trace(filter, [](auto x, const auto&) { return std::pair{select(x > 0, -1, 0), x}; });
  detail::GreatestJob greatest(detail::type_of<T>, values.size(), launch);
  trace(greatest, [](auto x, const auto&) {
    return std::pair{cast<std::uint32_t>(x), detail::Ranking<T>{}(x)};
  });
  detail::Fold<T, op::Sum, detail::ScanJob> scan(
      {}, launch, detail::InLines<detail::ArraySource<T>, false>(detail::as_source(values), rows),
      same);
  scan.lines = &rows;
  dump_program(scan.text(on));
  for (const std::uint64_t count : {100U, 100'000U}) {  // One group, and several passes.
    detail::SortWork sort{.key = detail::type_of<T>, .value_bytes = 8, .launch = launch};
    sort.count = count;
    dump_program(detail::RadixSort(sort, on).text(on));
  }
}

}  // namespace

TEST_CASE("every kind of program") {
  REQUIRE(!detail::environment("CLFOLD_DUMP_DIR").empty());
  dump_programs<float, 4>(Shape::gpu);
  dump_programs<double, 1>(Shape::gpu);
  dump_programs<float, 32>(Shape::cpu);

  // These are dumped as they are built. A watched loop reads a stop flag.
  Report report;
  const Sum<float, 4> watched{stranger(), {.launch = {.shape = Shape::gpu}, .report = &report}};
  CHECK(watched(indices(4), [](auto i) {
          return loop(3, 0.F, [&](auto, auto sum) { return sum + i; });
        }) == 18);
  const Kernel<float, 32> helped(stranger(), KernelSource(R"(
    kernel void helped(global float* x, local float* scratch) {
      const float draw = clfold_uniform_float(clfold_philox(1, get_global_id(0), 0).x);
      x[0] = group_scan(clfold_log(draw) + fold_sumN(vloadN(0, x)), scratch);
    })")
                                                 .with_math()
                                                 .with_generators());
  detail::dump_program({detail::KnownAnswers::source(detail::Rounding::library, true), ""});
}
