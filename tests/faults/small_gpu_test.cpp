// The least that GPUs have: 32 KiB of local memory, groups of 256, and 1 KiB of arguments.
#include "support/test.hpp"

#include "faults/layer.hpp"
#include "support/tour.hpp"

using namespace clfold;
namespace layer = test::layer;

namespace {

constexpr std::uint64_t local_bytes = 32U << 10U;
constexpr std::size_t argument_bytes = 1024;
const Options gpu_shape{.launch = {.shape = Shape::gpu}};

/// Makes the `calls` on such a GPU, whose kernels each take groups of up to `group`.
template <class Calls>
layer::Record within_limits(std::size_t group, const Calls& calls) {
  const Device small = layer::fresh_device(
      {.group_limit = 256,
       .local_memory = local_bytes,
       .answers = {{CL_DEVICE_MAX_PARAMETER_SIZE, layer::answer(argument_bytes)}}});
  layer::disguise({.kernel_group_limit = group});
  layer::restart();
  calls(small);
  layer::disguise({});
  layer::Record record = layer::restart();
  CHECK(record.launches != 0);
  CHECK(record.largest_group <= group);
  CHECK(record.largest_local_total <= local_bytes);
  CHECK(record.most_argument_bytes <= argument_bytes);
  return record;
}

/// A CPU's kernels run in groups of one, and none of a GPU's does.
template <class Calls>
void check_gpu_kernels(const Calls& calls) {
  for (const std::string& name : within_limits(256, calls).kernels_of_one)
    FAIL_CHECK("the kernel ", name, " is a CPU's");
}

/// The widest type, which takes the most local memory.
template <class Check>
void with_widest_type(const Check& check) {
  device().has_fp64() ? check(0.0) : check(0.F);
}

/// The calls that are not on the `Tour`, each beside the host's answer.
template <class T>
void other_calls(const Device& small) {
  const std::vector<T> x = test::order_data<T>(6000);
  const auto check = [&]<class Reducer>(const Reducer& /*kind*/, const auto& call) {
    CHECK(call(Reducer{small, gpu_shape}) == call(Reducer{device("host")}));
  };
  const auto keyed = [](auto value, auto i) { return std::tuple{i * 7919 % 1001 * 4001, value}; };
  const auto numbered = zip(x, indices(x.size()));
  check(Max<T>{}, [&](const auto& reduce) { return reduce.by_key(numbered, keyed).values; });
  check(Quantiles<T>{}, [&](const auto& find) { return find(x, {0.3}); });
  check(Quantiles<T>{}, [&](const auto& find) { return find.rows(x, 3000, {0.3}); });
  check(Quantiles<T>{}, [&](const auto& find) { return find.columns(x, 60, {0.3}); });
  for (const int k : {200, 2000})
    check(TopK<T>{}, [&](const auto& top) { return top.rows(x, 3000, k)[1].back().index; });
  for (const int columns : {60, 3000})
    check(ArgSort<T>{}, [&](const auto& sort) { return sort.rows(x, columns).to_vector(); });
  check(LeastSquares<T>{}, [&](const auto& fit) {
    const auto powers = [](auto value, auto i) {
      std::array<Value<T>, 16> terms;
      for (std::size_t k = 0; k < terms.size(); ++k) terms[k] = cast<T>(i % (k + 2));
      return std::tuple{terms, value};
    };
    return fit(numbered, powers).coefficients;
  });
  const auto multiples = [](auto value, auto& row) {
    loop(row.size(), 0, [&](auto k, auto none) { return row.set(k, value * cast<T>(k)), none; });
  };
  check(Transform<T>{},
        [&](const auto& write) { return write.rows(x, 37, multiples).to_vector(); });
  check(Transform<T>{}, [&](const auto& write) {
    return write.columns(std::span(x).subspan(1), 37, multiples).to_vector();
  });
}

/// The documented 24 arrays, times as many numbers as a kernel takes directly.
template <class T>
std::array<Value<T>, 24> many_terms(const std::vector<Table<T>>& tables, const auto& i) {
  std::array<Value<T>, 24> terms;
  for (std::size_t k = 0; k < terms.size(); ++k) {
    terms[k] = tables[k][i] * static_cast<T>(k + 2);
    if (k < 20) terms[k] += static_cast<T>(k + 1);
  }
  return terms;
}

template <class T>
void calls_with_many_arguments(const Device& small) {
  std::vector<Table<T>> tables;
  tables.reserve(24);
  for (int k = 0; k < 24; ++k) tables.emplace_back(std::vector<T>(300, static_cast<T>(k)));
  const auto terms = [&](auto i) { return many_terms(tables, i); };
  constexpr T last = 23 * 25;
  const Scan<T> scan{small, gpu_shape};
  CHECK(scan.exclusive(indices(300), terms)[23].to_vector()[299] == 299 * last);
  CHECK(Transform<T>{small, gpu_shape}(indices(300), terms)[23].to_vector()[299] == last);
  CHECK(Sum<T>{small, gpu_shape}.rows(indices(300), 100, terms)[2][23] == 100 * last);
  const auto tallied =
      Tally<T>{small, gpu_shape}(indices(300), {1, 1, 1, 1}, [&](auto i, auto&... tallies) {
        const auto all = terms(i);
        const auto sum = std::accumulate(all.begin() + 1, all.end(), all[0]);
        (tallies.add(constant(0), sum), ...);
      });
  CHECK(tallied[3].sums[0] == 300 * (4876 + 210));
}

}  // namespace

TEST_CASE("every call has kernels for a small GPU" * test::is_long) {
  with_widest_type([]<class T>(T /*type*/) {
    check_gpu_kernels([](const Device& small) {
      test::Tour<T, auto_width>(small, gpu_shape.launch).all();
      other_calls<T>(small);
    });
  });
}

TEST_CASE("24 arrays fit 1 KiB of arguments, beside numbers and outputs" * test::is_long) {
  with_widest_type([]<class T>(T /*type*/) { within_limits(256, calls_with_many_arguments<T>); });
}

TEST_CASE("more arguments than a device takes are refused by name, before a build") {
  const Device small = layer::fresh_device(
      {.answers = {{CL_DEVICE_TYPE, layer::answer<cl_device_type>(CL_DEVICE_TYPE_GPU)},
                   {CL_DEVICE_MAX_PARAMETER_SIZE, layer::answer(argument_bytes)}}});
  const auto reads_many = [](auto i) {
    Value<int> total = 0;
    for (int k = 0; k < 64; ++k) total += Table<int>{std::array{k}}[i];
    return total;
  };
  const auto writes_many = [](auto i) {
    std::array<Value<int>, 64> all;
    all.fill(cast<int>(i));
    return all;
  };
  CHECK_THROWS_NAMING(DeviceError, "takes 1024", Sum<int>{small}(indices(1), reads_many));
  CHECK_THROWS_NAMING(DeviceError, "takes 1024", Transform<int>{small}(indices(1), writes_many));
  CHECK(small.programs_built() == 0);
}

TEST_CASE("calls keep to a kernel's own limit on groups" * test::is_long) {
  with_widest_type([]<class T>(T /*type*/) {
    within_limits(64, [](const Device& small) {
      const test::Tour<T, auto_width> tour(small, gpu_shape.launch);
      tour.filter_and_sort();
      if (small.is_cpu()) return;  // PoCL would compile each kernel again for the other size.
      tour.all();
      other_calls<T>(small);
    });
  });
}
