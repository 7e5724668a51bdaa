// The calls in plain C++ with OpenMP, for float and double.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "../support/vector_peers.hpp"
#include "constants.hpp"

namespace speed::peer {

template <class T>
double variance(const Aligned<T>& x);
template <class T>
std::size_t argmax(const Aligned<T>& x);

/// The log-likelihood of the shares of successes `y`, whose log-odds are linear in `x`.
template <class T>
double logistic(const Aligned<T>& x, const Aligned<T>& y);
/// The same, and its derivatives by the intercept and the slope.
template <class T>
std::array<double, 3> logistic_gradient(const Aligned<T>& x, const Aligned<T>& y);
/// The mean payoff.
template <class T>
double european(std::size_t paths);

template <class T>
std::vector<std::uint32_t> histogram(const Aligned<T>& x);
template <class T>
std::vector<T> tally(const Aligned<std::int32_t>& keys, const Aligned<T>& x);
/// For the keys that occur, in their order.
template <class T>
std::vector<T> max_by_key(const Aligned<std::int32_t>& keys, const Aligned<T>& x);

template <class T>
double median(const Aligned<T>& x);
/// The positions of the greatest elements.
template <class T>
std::vector<std::uint64_t> top(const Aligned<T>& x);

// These return what they have written to `out`.
template <class T>
std::span<T> rows(const Aligned<T>& x, Aligned<T>& out);
template <class T>
std::span<T> columns(const Aligned<T>& x, Aligned<T>& out);
template <class T>
std::span<T> scan(const Aligned<T>& x, Aligned<T>& out);
template <class T>
std::span<T> filter(const Aligned<T>& x, Aligned<T>& out);
template <class T>
std::span<T> sort(const Aligned<T>& x, Aligned<T>& out);
template <class T>
std::span<std::uint64_t> argsort(const Aligned<T>& x, Aligned<std::uint64_t>& out);

}  // namespace speed::peer
