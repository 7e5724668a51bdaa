// The work with CUB and cuRAND. Scratch memory is allocated beforehand.
#include <curand_kernel.h>
#include <thrust/iterator/counting_iterator.h>

#include <cmath>
#include <cub/cub.cuh>
#include <memory>
#include <stdexcept>

#include "key_peers.hpp"
#include "order_peers.hpp"

namespace speed::cuda {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class T>
std::shared_ptr<T> allocate(std::size_t count) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  return {memory, cudaFree};
}

template <class T>
std::shared_ptr<T> upload(const std::vector<T>& values) {
  auto memory = allocate<T>(values.size());
  check(cudaMemcpy(memory.get(), values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return memory;
}

/// A run of `launch(scratch, scratch_size, out)` that reads back `Count` results and returns the
/// middle one.
template <class T, int Count = 1, class Launch>
Run run_of(Launch launch, double scale = 1) {
  constexpr std::size_t room = 1 << 24;
  return [=, scratch = allocate<char>(room), out = allocate<T>(Count)] {
    std::size_t size = room;
    check(launch(scratch.get(), size, out.get()));
    T results[Count];
    check(cudaMemcpy(results, out.get(), sizeof results, cudaMemcpyDeviceToHost));
    return results[Count / 2] * scale;
  };
}

/// A run of `launch(scratch, scratch_size, in, out, count, number)` that waits for it.
template <class Launch>
Run with_output(const std::vector<float>& values, Launch launch) {
  const auto in = upload(values);
  const auto out = allocate<float>(values.size());
  const auto number = allocate<int>(1);
  const auto count = static_cast<int>(values.size());
  std::size_t room = 0;
  check(launch(nullptr, room, in.get(), out.get(), count, number.get()));
  return [=, scratch = allocate<char>(room)] {
    std::size_t size = room;
    check(launch(scratch.get(), size, in.get(), out.get(), count, number.get()));
    check(cudaDeviceSynchronize());
    return 0;
  };
}

struct AboveHalf {
  __device__ bool operator()(float x) const { return x > 0.5F; }
};

template <class T>
Run sum_of(const std::vector<T>& values) {
  return run_of<T>(
      [data = upload(values), count = values.size()](void* scratch, std::size_t& size, T* out) {
        return cub::DeviceReduce::Sum(scratch, size, data.get(), out, count);
      });
}

struct Integrand {
  double step;
  __device__ double operator()(int i) const {
    const double x = (i + 0.5) * step;
    return 4 / (1 + x * x);
  }
};

using State = curandStatePhilox4_32_10_t;

struct Circle {
  __device__ float operator()(State& state) const {
    const float4 u = curand_uniform4(&state);
    return (u.x * u.x + u.y * u.y < 1) + (u.z * u.z + u.w * u.w < 1);
  }
};

struct European {
  __device__ float operator()(State& state) const {
    const float4 z = curand_normal4(&state);
    float sum = 0;
    for (const float one : {z.x, z.y, z.z, z.w}) {
      sum += fmaxf(Market::spot * expf(Market::drift + Market::sigma * one) - Market::strike, 0.F);
    }
    return sum;
  }
};

struct Asian {
  __device__ float operator()(State& state) const {
    float level = 0;
    float prices = 0;
    for (int block = 0; block < Market::days / 4; ++block) {
      const float4 z = curand_normal4(&state);
      for (const float one : {z.x, z.y, z.z, z.w}) {
        level += Market::daily_drift + Market::daily_sigma * one;
        prices += expf(level);
      }
    }
    return fmaxf(Market::spot * prices / Market::days - Market::strike, 0.F);
  }
};

/// Follows `Count` photons in one loop, so that a thread starts the next as soon as one ends.
template <int Count>
struct Photons {
  __device__ float operator()(State& state) const {
    float through = 0;
    float depth = 0;
    float cosine = 1;
    for (int done = 0; done < Count;) {
      const float4 u = curand_uniform4(&state);
      depth -= cosine * logf(u.x);
      const float ratio = Slab::numerator / (1 - Slab::g + 2 * Slab::g * u.z);
      const float turn = Slab::offset - Slab::scale * ratio * ratio;
      cosine =
          cosine * turn + sqrtf(fabsf((1 - turn * turn) * (1 - cosine * cosine))) * cospif(u.w);
      const bool goes_on = u.y < Slab::albedo && depth >= 0 && depth <= Slab::thickness;
      through += depth > Slab::thickness;
      done += !goes_on;
      depth = goes_on ? depth : 0;
      cosine = goes_on ? cosine : 1;
    }
    return through;
  }
};

template <class Score>
__global__ void simulate(float* out, int threads, int each) {
  const int thread = blockIdx.x * 256 + threadIdx.x;
  State state;
  curand_init(1, thread, 0, &state);
  float sum = 0;
  if (thread < threads) {
    for (int i = 0; i < each; ++i) sum += Score{}(state);
  }
  sum = cub::BlockReduce<float, 256>().Sum(sum);
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

/// Each thread takes `each` samples from one stream. `per_sample` is how many scores one adds up.
template <class Score>
Run simulation(std::int64_t samples, int each, int per_sample) {
  const int threads = static_cast<int>(samples / each);
  const int blocks = (threads + 255) / 256;
  return run_of<float>(
      [=, sums = allocate<float>(blocks)](void* scratch, std::size_t& size, float* out) {
        simulate<Score><<<blocks, 256>>>(sums.get(), threads, each);
        return cub::DeviceReduce::Sum(scratch, size, sums.get(), out, blocks);
      },
      1.0 / static_cast<double>(samples * per_sample));
}

__global__ void add_globally(const uint4* keys, const float4* values, float* sums) {
  const std::size_t i = blockIdx.x * std::size_t{256} + threadIdx.x;
  const uint4 key = keys[i];
  const float4 value = values[i];
  atomicAdd(sums + key.x, value.x);
  atomicAdd(sums + key.y, value.y);
  atomicAdd(sums + key.z, value.z);
  atomicAdd(sums + key.w, value.w);
}

/// A block takes 2^15 values.
__global__ void add_in_shared_memory(const uint4* keys, const float4* values, float* sums) {
  __shared__ float own[1024];
  for (int k = threadIdx.x; k < 1024; k += 256) own[k] = 0;
  __syncthreads();
  for (int turn = 0; turn < 32; ++turn) {
    const std::size_t i = (blockIdx.x * std::size_t{32} + turn) * 256 + threadIdx.x;
    const uint4 key = keys[i];
    const float4 value = values[i];
    atomicAdd(own + key.x, value.x);
    atomicAdd(own + key.y, value.y);
    atomicAdd(own + key.z, value.z);
    atomicAdd(own + key.w, value.w);
  }
  __syncthreads();
  for (int k = threadIdx.x; k < 1024; k += 256) {
    if (own[k] != 0) atomicAdd(sums + k, own[k]);
  }
}

}  // namespace

Run tally(const KeyedValues& data) {
  return [keys = upload(data.keys), values = upload(data.values), count = data.count,
          size = static_cast<unsigned>(data.keys.size()), sums = allocate<float>(data.count)] {
    const auto* four_keys = reinterpret_cast<const uint4*>(keys.get());
    const auto* four_values = reinterpret_cast<const float4*>(values.get());
    check(cudaMemsetAsync(sums.get(), 0, count * sizeof(float)));
    if (count <= 1024) {
      add_in_shared_memory<<<size / 32768, 256>>>(four_keys, four_values, sums.get());
    } else {
      add_globally<<<size / 1024, 256>>>(four_keys, four_values, sums.get());
    }
    std::vector<float> results(count);
    check(cudaMemcpy(results.data(), sums.get(), count * sizeof(float), cudaMemcpyDeviceToHost));
    return results[1];
  };
}

Run scan(const std::vector<float>& values) {
  return with_output(
      values, [](void* scratch, std::size_t& size, const float* in, float* out, int count, int*) {
        return cub::DeviceScan::InclusiveSum(scratch, size, in, out, count);
      });
}

Run filter(const std::vector<float>& values) {
  return with_output(values, [](void* scratch, std::size_t& size, const float* in, float* out,
                                int count, int* kept) {
    return cub::DeviceSelect::If(scratch, size, in, out, kept, count, AboveHalf{});
  });
}

Run sort(const std::vector<float>& values) {
  return with_output(
      values, [](void* scratch, std::size_t& size, const float* in, float* out, int count, int*) {
        return cub::DeviceRadixSort::SortKeys(scratch, size, in, out, count);
      });
}

/// It is told how many bits the keys have.
Run by_key(const KeyedValues& data) {
  const auto keys = upload(data.keys);
  const auto sorted = allocate<unsigned>(data.keys.size());
  const auto found = allocate<unsigned>(data.count);
  const auto sums = allocate<float>(data.count);
  const Run reduce = with_output(data.values, [=, bits = std::ilogb(data.count) + 1](
                                                  void* scratch, std::size_t& size, const float* in,
                                                  float* out, int count, int* groups) {
    check(cub::DeviceRadixSort::SortPairs(scratch, size, keys.get(), sorted.get(), in, out, count,
                                          0, bits));
    if (scratch == nullptr) return cudaSuccess;
    return cub::DeviceReduce::ReduceByKey(scratch, size, sorted.get(), found.get(), out, sums.get(),
                                          groups, ::cuda::std::plus<>{}, count);
  });
  return [=, count = data.count] {
    reduce();
    std::vector<unsigned> own(count);
    std::vector<float> results(count);
    check(cudaMemcpy(own.data(), found.get(), count * sizeof(unsigned), cudaMemcpyDeviceToHost));
    check(cudaMemcpy(results.data(), sums.get(), count * sizeof(float), cudaMemcpyDeviceToHost));
    return results[1];
  };
}

Run sum(const std::vector<float>& values) { return sum_of(values); }
Run sum(const std::vector<double>& values) { return sum_of(values); }

Run copy_from_host(const std::vector<float>& values) {
  return [&values, to = allocate<float>(values.size())] {
    check(
        cudaMemcpy(to.get(), values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice));
    return 0;
  };
}

Run copy(const std::vector<float>& values) {
  return with_output(
      values, [](void* scratch, std::size_t& size, const float* in, float* out, int count, int*) {
        size = 1;
        return scratch == nullptr
                   ? cudaSuccess
                   : cudaMemcpyAsync(out, in, count * sizeof(float), cudaMemcpyDeviceToDevice);
      });
}

Run pi(int steps) {
  return run_of<double>(
      [=](void* scratch, std::size_t& size, double* out) {
        return cub::DeviceReduce::TransformReduce(scratch, size, thrust::counting_iterator<int>(0),
                                                  out, steps, ::cuda::std::plus<>{},
                                                  Integrand{1.0 / steps}, 0.0);
      },
      1.0 / steps);
}

Run circle(std::int64_t samples) { return simulation<Circle>(samples, 512, 2); }
Run european_call(std::int64_t samples) { return simulation<European>(samples, 512, 4); }
Run asian_call(std::int64_t paths) { return simulation<Asian>(paths, paths > 1000000 ? 4 : 1, 1); }

Run photons(std::int64_t count) { return simulation<Photons<1>>(count, 256, 1); }
Run photons_refilled(std::int64_t count) { return simulation<Photons<256>>(count / 256, 1, 256); }

Run histogram(const std::vector<float>& values) {
  return run_of<unsigned, 256>([data = upload(values), count = static_cast<int>(values.size())](
                                   void* scratch, std::size_t& size, unsigned* out) {
    return cub::DeviceHistogram::HistogramEven(scratch, size, data.get(), out, 257, 0.F, 1.F,
                                               count);
  });
}

}  // namespace speed::cuda
