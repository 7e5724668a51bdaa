// Sums and pi, against OpenMP, Boost.Compute and CUB.
#include "contest.hpp"

#include <boost/compute/algorithm/reduce.hpp>
#include <boost/compute/algorithm/transform_reduce.hpp>
#include <boost/compute/function.hpp>
#include <boost/compute/iterator/buffer_iterator.hpp>
#include <boost/compute/iterator/counting_iterator.hpp>
#include <numbers>
#include <numeric>

#include "peers.hpp"

namespace speed {
namespace {

using namespace clfold;
namespace compute = boost::compute;

enum class Peer { openmp, compute, cub };

constexpr std::size_t gibibyte = 1U << 30U;
constexpr int steps = 1 << 30;

template <class T, Peer P, std::size_t Bytes = gibibyte, std::size_t Skip = 0>
Rivals sum(const Device& device) {
  const std::vector<T>& all = shared_values<T, Bytes / sizeof(T)>();
  const Buffer<T> buffer = Buffer<T>{device, all}.slice(Skip, all.size() - Skip);
  Rivals rivals{[=] { return Sum<T>{device}(buffer); }, [&all] { return openmp::sum(all); },
                std::accumulate(all.begin() + Skip, all.end(), 0.0), Bytes};
  if constexpr (P == Peer::cub)
    rivals.peer =
        Skip == 0 ? cuda::sum(all) : cuda::sum(std::vector(all.begin() + Skip, all.end()));
  if constexpr (P == Peer::compute) {
    rivals.peer = [=, queue = compute::command_queue(device.queue())]() mutable {
      const compute::buffer memory(buffer.handle());
      T result = 0;
      compute::reduce(compute::make_buffer_iterator<T>(memory, 0),
                      compute::make_buffer_iterator<T>(memory, buffer.size()), &result, queue);
      return result;
    };
  }
  return rivals;
}

template <Peer P>
Rivals pi(const Device& device) {
  const auto ours = [=] {
    return Sum<double>{device}(midpoints(0.0, 1.0, steps), [](auto x) { return 4 / (1 + x * x); }) /
           steps;
  };
  Rivals rivals{ours, [] { return openmp::pi(steps); }, std::numbers::pi};
  if constexpr (P == Peer::cub) rivals.peer = cuda::pi(steps);
  if constexpr (P == Peer::compute) {
    rivals.peer = [queue = compute::command_queue(device.queue())]() mutable {
      const auto integrand = compute::make_function_from_source<double(int)>(
          "f", "double f(int i) { double x = (i + 0.5) * 0x1p-30; return 4 / (1 + x * x); }");
      double result = 0;
      compute::transform_reduce(compute::make_counting_iterator(0),
                                compute::make_counting_iterator(steps), &result, integrand,
                                compute::plus<double>(), queue);
      return result / steps;
    };
  }
  return rivals;
}

const bool entered = enter(
    "Sums",
    {
        {"cpu", "sum of 1 GiB, float", "OpenMP", 0.95, 1.2, sum<float, Peer::openmp>},
        {"cpu", "sum of 1 GiB, double", "OpenMP", 0.95, 1.2, sum<double, Peer::openmp>},
        {"cpu", "sum of 1 GiB, float, beside OpenCL", "Boost.Compute", 3, 0,
         sum<float, Peer::compute>},
        {"cpu", "sum of 1 GiB, double, beside OpenCL", "Boost.Compute", 3, 0,
         sum<double, Peer::compute>},
        {"cpu", "pi, 2^30 steps", "OpenMP", 0.95, 2, pi<Peer::openmp>},
        {"cpu", "pi, 2^30 steps, beside OpenCL", "Boost.Compute", 6, 0, pi<Peer::compute>},
#ifdef CLFOLD_CUDA_PEERS
        {"gpu", "sum of 1 GiB, float", "CUB", 0.97, 1.05, sum<float, Peer::cub>},
        {"gpu", "sum of 1 GiB, double", "CUB", 0.97, 1.05, sum<double, Peer::cub>},
        {"gpu", "sum of an unaligned slice", "CUB", 0.97, 1, sum<float, Peer::cub, gibibyte, 3>},
        {"gpu", "sum of 2^16 floats", "CUB", 1, 1.5, sum<float, Peer::cub, 4U << 16U>},
        {"gpu", "pi, 2^30 steps", "CUB", 0.97, 1.2, pi<Peer::cub>},
#endif
    });

}  // namespace
}  // namespace speed
