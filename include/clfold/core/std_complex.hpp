// Names `std::complex` without its header; see core/compiled.hpp.
#pragma once

#include <concepts>
#include <cstddef>

#include "clfold/core/scalar.hpp"

namespace clfold::detail {
namespace complex_lookup {

/// Its second argument leads argument-dependent lookup into `std`, where `polar` is found if the
/// program has included <complex>.
template <class T, class = std::byte>
struct Radius {
  operator T() const;
};

template <class T>
void polar() = delete;

template <class T>
using Found = decltype(polar<T>(Radius<T>{}));

}  // namespace complex_lookup

/// `std::complex<T>`.
template <class T>
using StdComplex = complex_lookup::Found<T>;

/// `std::complex<float>` or `std::complex<double>`.
template <class Z>
concept ComplexNumber = requires(const Z& z) { z.imag(); } && Real<typename Z::value_type> &&
                        std::same_as<Z, StdComplex<typename Z::value_type>>;

}  // namespace clfold::detail
