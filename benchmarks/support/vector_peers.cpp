// Sums and axpy with OpenMP.
#include "vector_peers.hpp"

#include "parallel.hpp"

namespace speed::peer {

template <class T>
double sum(const Aligned<T>& x) {
  return parallel_sums<T>(x.size(), [&](std::size_t i) { return std::array{x[i]}; })[0];
}

template <class T>
double sum_of_squares(const Aligned<T>& x) {
  return parallel_sums<T>(x.size(), [&](std::size_t i) { return std::array{x[i] * x[i]}; })[0];
}

template <class T>
double dot(const Aligned<T>& x, const Aligned<T>& y) {
  return parallel_sums<T>(x.size(), [&](std::size_t i) { return std::array{x[i] * y[i]}; })[0];
}

template <class T>
void axpy(T a, const Aligned<T>& x, const Aligned<T>& y, Aligned<T>& out) {
  in_parts(x.size(), [&, a](Part part) {
    const T factor = a;
    for (std::size_t i = part.first; i < part.end; ++i) out[i] = factor * x[i] + y[i];
  });
}

template double sum(const Aligned<float>&);
template double sum(const Aligned<double>&);
template double sum_of_squares(const Aligned<float>&);
template double sum_of_squares(const Aligned<double>&);
template double dot(const Aligned<float>&, const Aligned<float>&);
template double dot(const Aligned<double>&, const Aligned<double>&);
template void axpy(float, const Aligned<float>&, const Aligned<float>&, Aligned<float>&);
template void axpy(double, const Aligned<double>&, const Aligned<double>&, Aligned<double>&);

}  // namespace speed::peer
