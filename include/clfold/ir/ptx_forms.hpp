// The PTX forms of library functions: quicker ways to the same bits on NVIDIA's GPUs. The result is
// %0, and the arguments follow. Each has a line in runtime/ptx_probe.hpp, which tests it.
#pragma once

namespace clfold::detail::ptx_forms {

inline constexpr const char* minimum = "min.NaN.f32 %0, %1, %2;";
inline constexpr const char* maximum = "max.NaN.f32 %0, %1, %2;";
/// These two give the other argument for a NaN.
inline constexpr const char* at_most = "min.f32 %0, %1, %2;";
inline constexpr const char* at_least = "max.f32 %0, %1, %2;";

/// One Newton step from the hardware's estimate rounds correctly, and has no cases to branch on.
inline constexpr const char* root_of_normal =
    "{ .reg .f32 r, h, e; rsqrt.approx.ftz.f32 h, %1; mul.rn.f32 r, %1, h; mul.rn.f32 h, h, 0.5; "
    "neg.f32 e, r; fma.rn.f32 e, e, r, %1; fma.rn.f32 %0, e, h, r; }";

/// The second argument where the logarithm of the first is finite. Elsewhere the hardware's
/// estimate is exact.
inline constexpr const char* log_limits =
    "{ .reg .f32 e, a; .reg .pred p; lg2.approx.ftz.f32 e, %1; abs.f32 a, e; "
    "setp.lt.f32 p, a, 0f7F800000; selp.f32 %0, %2, e, p; }";

/// A quotient within an ulp, by one correction and no branch.
inline constexpr const char* near_quotient =
    "{ .reg .f32 r, q, e; rcp.approx.ftz.f32 r, %2; mul.rn.f32 q, %1, r; neg.f32 e, %2; "
    "fma.rn.f32 e, e, q, %1; fma.rn.f32 %0, e, r, q; }";

/// An integer itself, in two instructions. Groups have one dimension, so the second changes
/// nothing.
inline constexpr const char* kept_word =
    "{ .reg .u32 zero; mov.u32 zero, %%tid.z; xor.b32 %0, %1, zero; }";

}  // namespace clfold::detail::ptx_forms
