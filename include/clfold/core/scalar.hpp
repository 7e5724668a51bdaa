// The ten scalar types and six widths, as C++ concepts and as run-time tags.
#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

// The compiler would drop the tests for NaN and infinity, and results would be wrong without a
// sign.
#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "clfold needs NaNs: add -fno-finite-math-only, or keep -ffast-math off files that include it"
#endif

namespace clfold {

/// An 8 to 64-bit integer under any of its C++ spellings, `float` or `double`.
template <class T>
concept Scalar = std::same_as<T, float> || std::same_as<T, double> ||
                 (std::integral<T> && std::same_as<T, std::remove_cv_t<T>> &&
                  !std::same_as<T, bool> && sizeof(T) <= 8);

/// `float` or `double`.
template <class T>
concept Real = Scalar<T> && std::floating_point<T>;

/// Lets the library choose the vector width for each device.
inline constexpr int auto_width = 0;

/// 1, 2, 4, 8, 16, 32 or `auto_width`.
template <int N>
concept Width = N == auto_width || N == 1 || N == 2 || N == 4 || N == 8 || N == 16 || N == 32;

namespace detail {

enum class Type : std::uint8_t { i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, mask };

template <class T>
consteval Type find_type() {
  if (std::is_same_v<T, bool>) return Type::mask;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? Type::f32 : Type::f64;
  return static_cast<Type>(2 * std::countr_zero(sizeof(T)) + (std::is_signed_v<T> ? 0 : 1));
}

template <class T>
inline constexpr Type type_of = find_type<T>();

constexpr bool is_real(Type type) { return type == Type::f32 || type == Type::f64; }
constexpr bool is_signed_integer(Type type) {
  return type <= Type::u64 && static_cast<unsigned>(type) % 2 == 0;
}

constexpr unsigned size_of(Type type) {
  if (type <= Type::u64) return 1U << (static_cast<unsigned>(type) / 2);
  return type == Type::f64 ? 8 : 4;
}

constexpr Type integer_type(unsigned size, bool is_signed) {
  return static_cast<Type>(2 * std::countr_zero(size) + (is_signed ? 0 : 1));
}

/// The type's name in OpenCL C.
inline const char* name_of(Type type) {
  static constexpr std::array names{"char", "uchar", "short", "ushort", "int", "uint",
                                    "long", "ulong", "float", "double", "bool"};
  return names[static_cast<std::size_t>(type)];
}

/// The unsigned integer with the size of `T`.
template <class T>
using Bits = std::conditional_t<
    sizeof(T) == 8, std::uint64_t,
    std::conditional_t<sizeof(T) == 4, std::uint32_t,
                       std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint8_t>>>;

template <class T>
constexpr std::uint64_t to_bits(T number) {
  return std::bit_cast<Bits<T>>(number);
}

template <class T>
constexpr T from_bits(std::uint64_t bits) {
  return std::bit_cast<T>(static_cast<Bits<T>>(bits));
}

/// Devices disagree on the sign and payload of a NaN, so results carry this one.
template <class T>
constexpr T with_quiet_nan(T number) {
  if constexpr (std::is_floating_point_v<T>) {
    constexpr std::uint64_t infinity = to_bits(std::numeric_limits<T>::infinity());
    constexpr std::uint64_t magnitude = ~to_bits(T{-0.0});
    if ((to_bits(number) & magnitude) > infinity) return std::numeric_limits<T>::quiet_NaN();
  }
  return number;
}

constexpr std::uint64_t divide_up(std::uint64_t a, std::uint64_t b) {
  return a / b + (a % b == 0 ? 0 : 1);
}

template <class...>
inline constexpr bool always_false = false;

}  // namespace detail
}  // namespace clfold
