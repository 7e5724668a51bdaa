// Sums and axpy with OpenMP, for float and double.
#pragma once

#include "seeded.hpp"

namespace speed::peer {

template <class T>
double sum(const Aligned<T>& x);
template <class T>
double sum_of_squares(const Aligned<T>& x);
template <class T>
double dot(const Aligned<T>& x, const Aligned<T>& y);
/// out = a x + y.
template <class T>
void axpy(T a, const Aligned<T>& x, const Aligned<T>& y, Aligned<T>& out);

}  // namespace speed::peer
