// Instantiates the library's main templates. scripts/check-portability compiles this with libc++.
#include <clfold/clfold.hpp>
#include <vector>

int main() try {
  using namespace clfold;
  const std::vector<float> values{1, 2, 3, 4};
  Report report;
  const Sum<float> shared{devices("all"), {.report = &report, .checkpoint = "sum.checkpoint"}};
  double total = shared(values, opencl("x / 2")) + ExactSum<float>{}(values);
  total += Sum<double>{}.rows(values, 2)[0];
  total += MonteCarlo<double>{}(samples(9, Philox{1}), [](auto& rng) { return rng.normal(); }).mean;
  total += Integrate<double>{}([](auto x) { return fma(x, exp(x), x); }, 0, 1).value;
  total += static_cast<double>(Histogram<float>{}(values, {2, 0, 4}).bins[0]);
  const Buffer<float> buffer = Transform<float>{}(values);
  total += Scan<float>{}(buffer).to_vector()[0] + Sort<float>{}(buffer).to_vector()[0];
  total += Quantiles<float>{}.tail_means(values, {0.5})[0] + TopK<float>{}(values, 1)[0].value;
  total += Max<float>{}.by_key(zip(indices(4), values)).values[0];
  total += Sum<float>{}.gradient(values, values, [](auto x, auto p) { return x * p[0]; }).value;
  const Queue queue(device());
  Kernel<>("kernel void k(global float* x) {}").enqueue(queue, 1, buffer).wait();
  return total + queue.read(buffer).get()[0] > 0 ? 0 : 1;
} catch (const clfold::Error&) {
  return 1;
}
