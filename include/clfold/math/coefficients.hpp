// The math functions' constants. Written by scripts/fit-coefficients: edit that, not this.
#pragma once

#include <array>
#include <cstdint>

namespace clfold::detail {

/// Each polynomial P starts with its constant term. Its error is that of the fit, before the
/// roundings of its evaluation.
template <class T>
struct Coefficients;

// clang-format off
// NOLINTBEGIN(modernize-use-std-numbers)
template <>
struct Coefficients<float> {
  static constexpr float erfc_pivot = 2;
  static constexpr float erfc_limit = 10.125f;
  static constexpr float central_limit = 5;
  static constexpr float tail_centre = 4;
  static constexpr float erf_limit = 4;
  static constexpr float stirling_limit = 8;

  // Constants as sums of parts.
  static constexpr std::array<float, 2> ln2{
      0x1.62e4p-1f, 0x1.7f7d1cp-20f};
  static constexpr std::array<float, 3> half_pi{
      0x1.921fb6p0f, -0x1.777a5cp-25f, -0x1.ee59dap-50f};
  static constexpr std::array<float, 2> two_thirds{
      0x1.555556p-1f, -0x1.555556p-26f};
  static constexpr std::array<float, 2> log2_e{
      0x1.715476p0f, 0x1.4ae0cp-26f};
  static constexpr std::array<float, 2> log10_e{
      0x1.bcb7b2p-2f, -0x1.5b235ep-27f};
  static constexpr std::array<float, 2> log10_2{
      0x1.344136p-2f, -0x1.ec10cp-27f};
  static constexpr std::array<float, 2> gamma_slope{
      0x1.b0ee6p-2f, 0x1.c824f4p-28f};
  static constexpr std::array<float, 2> stirling_term{
      0x1.acfe3ap-2f, -0x1.e6d052p-27f};
  // The binary digits of 2 / pi, with one word before the point.
  static constexpr std::array<std::uint32_t, 8> two_over_pi{
      0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041,
      0xfe5163ab};

  // exp(r) = 1 + r P(r); error 6.4e-08
  static constexpr std::array<float, 5> exp{
      0x1.ffffeep-1f, 0x1.fffdbcp-2f, 0x1.555d4ep-3f, 0x1.573d8cp-5f, 0x1.0eb69cp-7f};

  // exp(r) = 1 + r + r^2 P(r); error 3.2e-09
  static constexpr std::array<float, 5> exp_precise{
      0x1.fffffcp-2f, 0x1.55549p-3f, 0x1.5558ap-5f, 0x1.123ac8p-7f, 0x1.6a604ap-10f};

  // log(1 + f) = f + f^2 P(f); error 3.0e-08
  static constexpr std::array<float, 8> log{
      -0x1.fffffap-2f, 0x1.5556f4p-2f, -0x1.0004b2p-2f, 0x1.98d2b8p-3f, -0x1.535998p-3f,
      0x1.3182p-3f, -0x1.2519cp-3f, 0x1.66092p-4f};

  // 2 atanh(s) = 2 s + 2/3 s^3 + s^5 P(s^2); error 8.5e-12
  static constexpr std::array<float, 3> log_precise{
      0x1.999ap-2f, 0x1.24528p-2f, 0x1.dfa0eap-3f};

  // sin(r) = r + r^3 P(r^2); error 4.2e-09
  static constexpr std::array<float, 3> sin{
      -0x1.555544p-3f, 0x1.1106dp-7f, -0x1.99213p-13f};

  // cos(r) = 1 + r^2 P(r^2); error 1.1e-10
  static constexpr std::array<float, 4> cos{
      -0x1p-1f, 0x1.55554ap-5f, -0x1.6c0c2p-10f, 0x1.99e3ccp-16f};

  // sin(pi r) = pi r + r P(r^2), with pi rounded; error 3.5e-09
  static constexpr std::array<float, 4> sinpi{
      -0x1.a32bd4p-24f, -0x1.4abbbap2f, 0x1.465eecp1f, -0x1.2da1e2p-1f};

  // cos(pi r) = 1 + r^2 P(r^2); error 3.3e-08
  static constexpr std::array<float, 3> cospi{
      -0x1.3bd3a2p2f, 0x1.03b18ep2f, -0x1.4eb114p0f};

  // sin(pi r) = r P(r^2), up to r = 1/2; error 2.8e-08
  static constexpr std::array<float, 5> sinpi_half{
      0x1.921fb6p1f, -0x1.4abbd8p2f, 0x1.466b28p1f, -0x1.328056p-1f, 0x1.407feep-4f};

  // cos(pi r) = 1 + r^2 P(r^2), up to r = 1/2; error 5.4e-08
  static constexpr std::array<float, 4> cospi_half{
      -0x1.3bd3bp2f, 0x1.03bd9ep2f, -0x1.5502d2p0f, 0x1.c2a53p-3f};

  // (1 + 2 a) exp(a^2) erfc(a) = 1 + u P(u - 1/2), u = a / (a + erfc_pivot); error 2.1e-08
  static constexpr std::array<float, 9> erfc{
      0x1.1ba03ap-1f, -0x1.7a9dcp0f, 0x1.a13316p0f, -0x1.44db18p-1f, -0x1.dcafeap-2f,
      0x1.a9273cp-2f, 0x1.187992p-2f, -0x1.b1e1ep-3f, -0x1.a19628p-3f};

  // x = (2 p - 1) P(w - central_limit / 2), w = -log(4 p (1 - p)); error 2.0e-08
  static constexpr std::array<float, 10> inverse_central{
      0x1.0fc8bcp1f, 0x1.652c5cp-2f, -0x1.83292ap-8f, -0x1.d06c08p-10f, 0x1.43b778p-12f,
      -0x1.d79f08p-18f, -0x1.47b006p-18f, 0x1.62e354p-21f, 0x1.1191f6p-25f, -0x1.af6ae4p-27f};

  // -x = s + s P(log(s^2) - tail_centre), s^2 = -2 log(p); error 5.0e-09
  static constexpr std::array<float, 8> inverse_tail{
      -0x1.bc955cp-5f, 0x1.759b5cp-5f, -0x1.30c778p-6f, 0x1.3eaa38p-8f, -0x1.d8f8c2p-11f,
      0x1.02c51cp-13f, -0x1.a176d2p-17f, 0x1.c8289p-21f};

  // exp(r) - 1 = r + r^2 P(r); error 1.4e-08
  static constexpr std::array<float, 5> expm1{
      0x1.fffffep-2f, 0x1.5554bp-3f, 0x1.555718p-5f, 0x1.1227b8p-7f, 0x1.6b7184p-10f};

  // 2^r = 1 + r P(r); error 4.0e-09
  static constexpr std::array<float, 6> exp2{
      0x1.62e43p-1f, 0x1.ebfbd6p-3f, 0x1.c6af76p-5f, 0x1.3b3208p-7f, 0x1.5f0b86p-10f,
      0x1.3eb4cep-13f};

  // sinh(r) = r + r^3 P(r^2); error 1.3e-08
  static constexpr std::array<float, 2> sinh{
      0x1.5554bp-3f, 0x1.1227bap-7f};

  // cosh(r) = 1 + r^2 P(r^2); error 1.0e-10
  static constexpr std::array<float, 3> cosh{
      0x1p-1f, 0x1.5554e4p-5f, 0x1.6d5168p-10f};

  // asin(r) = r + r^3 P(r^2); error 4.9e-09
  static constexpr std::array<float, 5> asin{
      0x1.5555c8p-3f, 0x1.330206p-4f, 0x1.747b74p-5f, 0x1.8c4134p-6f, 0x1.5959d6p-5f};

  // atan(r) = r + r^3 P(r^2); error 2.6e-09
  static constexpr std::array<float, 9> atan{
      -0x1.55553ep-2f, 0x1.9991ecp-3f, -0x1.242118p-3f, 0x1.c0944p-4f, -0x1.582534p-4f,
      0x1.da98ecp-5f, -0x1.fe756ap-6f, 0x1.65487p-7f, -0x1.d58efap-10f};

  // (1 + f)^(-1/3) = P(f); error 5.8e-06
  static constexpr std::array<float, 6> inverse_cbrt{
      0x1.00004p0f, -0x1.55425ap-2f, 0x1.c5d9a4p-3f, -0x1.6814fep-3f, 0x1.488238p-3f,
      -0x1.ba84dap-4f};

  // erf(a) = a + a P(a^2), up to a = 1; error 1.5e-09
  static constexpr std::array<float, 7> erf{
      0x1.06eba8p-3f, -0x1.81273ep-2f, 0x1.ce2cf2p-4f, -0x1.b7f88cp-6f, 0x1.54017p-8f,
      -0x1.a3d7ecp-11f, 0x1.4916f2p-14f};

  // log(erfc(a)) = P(a - 1), from 1 to erf_limit; error 7.9e-09
  static constexpr std::array<float, 7> log_erfc{
      -0x1.d97fcp0f, -0x1.51c99ep1f, -0x1.afaec6p-1f, -0x1.53a846p-5f, 0x1.4242e2p-7f,
      -0x1.d50deep-10f, 0x1.72ccaap-13f};

  // lgamma(2 + e) = gamma_slope e + e^2 P(e); error 1.7e-09
  static constexpr std::array<float, 8> log_gamma{
      0x1.4a34ccp-2f, -0x1.13dff4p-4f, 0x1.513482p-6f, -0x1.e41b6ap-8f, 0x1.79918cp-9f,
      -0x1.35a3a2p-10f, 0x1.29170ap-11f, -0x1.13feeap-12f};

  // lgamma(y) = (y - 1/2) (log(y) - 1) + stirling_term + P(1 / y^2) / y; error 1.5e-09
  static constexpr std::array<float, 2> stirling{
      0x1.555546p-4f, -0x1.6a1b44p-9f};

  // log(pi e / sin(pi e)) = e^2 P(e^2); error 4.3e-10
  static constexpr std::array<float, 7> log_sinc{
      0x1.a51a68p0f, 0x1.1511f4p-1f, 0x1.5b867p-2f, 0x1.fa45c6p-3f, 0x1.d661c2p-3f, 0x1.688caap-5f,
      0x1.8c78ecp-2f};

  // 1 / tgamma(1 + e) = P(e), each term in two parts; error 2.7e-18
  static constexpr std::array<float, 32> reciprocal_gamma{
      0x1p0f, -0x1.5ec128p-59f, 0x1.2788dp-1f, -0x1.c824f4p-28f, -0x1.4fcf4p-1f, -0x1.357d12p-28f,
      -0x1.5815e8p-5f, -0x1.f44e0ep-30f, 0x1.551232p-3f, 0x1.6862b8p-32f, -0x1.59af1p-5f,
      -0x1.e199acp-32f, -0x1.3b4af2p-7f, -0x1.056f9ap-32f, 0x1.d919c6p-8f, -0x1.b1bb44p-33f,
      -0x1.317114p-10f, 0x1.3ff026p-36f, -0x1.c364fcp-13f, -0x1.9e63a6p-38f, 0x1.0c8ab4p-13f,
      0x1.e628e2p-38f, -0x1.51cefap-16f, 0x1.97bbf4p-44f, -0x1.503b28p-20f, 0x1.62073ep-46f,
      0x1.3045d6p-20f, 0x1.c88e42p-45f, -0x1.aeb904p-23f, 0x1.903b6cp-50f, 0x1.537204p-28f,
      -0x1.80a9c6p-53f};
};

template <>
struct Coefficients<double> {
  static constexpr double erfc_pivot = 4;
  static constexpr double erfc_limit = 27.5;
  static constexpr double central_limit = 6;
  static constexpr double tail_centre = 5;
  static constexpr double erf_limit = 6;
  static constexpr double stirling_limit = 8;

  // Constants as sums of parts.
  static constexpr std::array<double, 2> ln2{
      0x1.62e42fefa38p-1, 0x1.ef35793c7673p-45};
  static constexpr std::array<double, 3> half_pi{
      0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};
  static constexpr std::array<double, 2> two_thirds{
      0x1.5555555555555p-1, 0x1.5555555555555p-55};
  static constexpr std::array<double, 2> log2_e{
      0x1.71547652b82fep0, 0x1.777d0ffda0d24p-56};
  static constexpr std::array<double, 2> log10_e{
      0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57};
  static constexpr std::array<double, 2> log10_2{
      0x1.34413509f79ffp-2, -0x1.9dc1da994fd21p-59};
  static constexpr std::array<double, 2> gamma_slope{
      0x1.b0ee6072093cep-2, 0x1.6cb90701fbfabp-58};
  static constexpr std::array<double, 2> stirling_term{
      0x1.acfe390c97d69p-2, 0x1.3494bc9001442p-56};
  // The binary digits of 2 / pi, with one word before the point.
  static constexpr std::array<std::uint64_t, 20> two_over_pi{
      0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
      0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
      0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
      0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
      0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};

  // exp(r) = 1 + r P(r); error 3.7e-18
  static constexpr std::array<double, 11> exp{
      0x1p0, 0x1.000000000000bp-1, 0x1.5555555555513p-3, 0x1.5555555550247p-5,
      0x1.1111111120fb4p-7, 0x1.6c16c1854a18bp-10, 0x1.a01a0150dc055p-13, 0x1.a0199762d189p-16,
      0x1.71decbec80e02p-19, 0x1.28afa9d0ce9e1p-22, 0x1.ae1142d52bf72p-26};

  // exp(r) = 1 + r + r^2 P(r); error 3.8e-18
  static constexpr std::array<double, 10> exp_precise{
      0x1.000000000000ap-1, 0x1.55555555554ffp-3, 0x1.5555555550684p-5, 0x1.111111112672dp-7,
      0x1.6c16c1848a1c8p-10, 0x1.a01a013161e4dp-13, 0x1.a019991ec2ed5p-16, 0x1.71df15675fe5bp-19,
      0x1.28ae40c553dacp-22, 0x1.ad991187bbf28p-26};

  // log(1 + f) = f + f^2 P(f); error 8.4e-18
  static constexpr std::array<double, 20> log{
      -0x1.0000000000003p-1, 0x1.5555555555519p-2, -0x1.fffffffffdeep-3, 0x1.99999999a1d94p-3,
      -0x1.55555556e29fcp-3, 0x1.2492492226565p-3, -0x1.fffffef66b985p-4, 0x1.c71c71e3bfed5p-4,
      -0x1.9999c9195747dp-4, 0x1.745d43ee5d957p-4, -0x1.5550722d08e5bp-4, 0x1.3b0adbc61f082p-4,
      -0x1.24dc7716fcb46p-4, 0x1.11d780b894c99p-4, -0x1.fb6a7810b8208p-5, 0x1.cfbc45df44c42p-5,
      -0x1.d1719a16ce46ap-5, 0x1.0b54c1e01dec5p-4, -0x1.eb0a2643fa9f3p-5, 0x1.ab7f0c2ea6a83p-6};

  // 2 atanh(s) = 2 s + 2/3 s^3 + s^5 P(s^2); error 1.1e-20
  static constexpr std::array<double, 7> log_precise{
      0x1.9999999999b3p-2, 0x1.2492492457d92p-2, 0x1.c71c722d5f3d2p-3, 0x1.745ce9e666a7ap-3,
      0x1.3b1eeb6988ed5p-3, 0x1.0f7ff9d67be0dp-3, 0x1.0e4209d6a016ep-3};

  // sin(r) = r + r^3 P(r^2); error 3.8e-18
  static constexpr std::array<double, 6> sin{
      -0x1.5555555555548p-3, 0x1.111111110f74cp-7, -0x1.a01a019beebd2p-13, 0x1.71de355b4e749p-19,
      -0x1.ae5e51141ee56p-26, 0x1.5d8d1fbb10857p-33};

  // cos(r) = 1 + r^2 P(r^2); error 5.2e-20
  static constexpr std::array<double, 7> cos{
      -0x1p-1, 0x1.555555555554bp-5, -0x1.6c16c16c1503fp-10, 0x1.a01a019c9568dp-16,
      -0x1.27e4f7f6ead43p-22, 0x1.1ee9dfb836261p-29, -0x1.8fa8989cbdfddp-37};

  // sin(pi r) = pi r + r P(r^2), with pi rounded; error 3.4e-18
  static constexpr std::array<double, 7> sinpi{
      0x1.02644ddcfbe0ep-53, -0x1.4abbce625be41p2, 0x1.466bc67758789p1, -0x1.32d2cce2ddc1dp-1,
      0x1.50782fd1f52f5p-4, -0x1.e3006a25eaae3p-8, 0x1.e3f0ea7d0a064p-12};

  // cos(pi r) = 1 + r^2 P(r^2); error 5.2e-17
  static constexpr std::array<double, 6> cospi{
      -0x1.3bd3cc9be45a5p2, 0x1.03c1f081b14ecp2, -0x1.55d3c7dcb8e1fp0, 0x1.e1f4fbfeade9bp-3,
      -0x1.a6ca01b94159ep-6, 0x1.f3ef9fb613648p-10};

  // sin(pi r) = r P(r^2), up to r = 1/2; error 3.9e-17
  static constexpr std::array<double, 9> sinpi_half{
      0x1.921fb54442d18p1, -0x1.4abbce625be39p2, 0x1.466bc67759fc9p1, -0x1.32d2cce5e6486p-1,
      0x1.5078346aa02e7p-4, -0x1.e3074198daec4p-8, 0x1.e8f01f8e2ea16p-12, -0x1.6f0480661241bp-16,
      0x1.8f86b61ba70fp-21};

  // cos(pi r) = 1 + r^2 P(r^2), up to r = 1/2; error 5.5e-18
  static constexpr std::array<double, 8> cospi_half{
      -0x1.3bd3cc9be45dcp2, 0x1.03c1f081b59a7p2, -0x1.55d3c7e3c0267p0, 0x1.e1f506815e38p-3,
      -0x1.a6d1efd029e3bp-6, 0x1.f9d2561ec7e7fp-10, -0x1.b695b65087b39p-14, 0x1.167c2b52bff1fp-18};

  // (1 + 2 a) exp(a^2) erfc(a) = 1 + u P(u - 1/2), u = a / (a + erfc_pivot); error 4.4e-17
  static constexpr std::array<double, 21> erfc{
      0x1.dd2c8b74febf8p-2, -0x1.7d8f1c452475p0, 0x1.8d4ecb405c50dp1, -0x1.47938f4c72ab3p2,
      0x1.c0398cb6f79cep2, -0x1.00428c90035d2p3, 0x1.e1a956412f229p2, -0x1.625ed08c8f07bp2,
      0x1.63f260ec39db5p1, -0x1.a2bef5a017887p-2, -0x1.77d69345be072p-1, 0x1.4dce72d22aa1dp-1,
      -0x1.1eb7922253402p-4, -0x1.0a03c2594232fp-2, 0x1.362030f0e2b81p-3, 0x1.241f3fabc74b7p-4,
      -0x1.9f9f42fcb85bp-4, -0x1.8c5e28fde5d5bp-7, 0x1.b23b584fc36c7p-5, 0x1.b55b27efe59c8p-12,
      -0x1.1e98612318dabp-6};

  // x = (2 p - 1) P(w - central_limit / 2), w = -log(4 p (1 - p)); error 3.9e-17
  static constexpr std::array<double, 24> inverse_central{
      0x1.25e47a9d5da59p1, 0x1.5deb0f5218a74p-2, -0x1.09e91f88fe118p-7, -0x1.35fee3cbde46p-10,
      0x1.21422adf6ef42p-12, -0x1.2db79056862c1p-16, -0x1.4bcaee945acd4p-19, 0x1.55a6c80cd3b49p-21,
      -0x1.1fc54b33f9dc3p-25, -0x1.09a94336813d9p-27, 0x1.afce8a99a21fdp-30,
      -0x1.86ec26da44e27p-35, -0x1.af1d5aae56b5cp-36, 0x1.0c98efb603edfp-38, 0x1.39efb2373b988p-47,
      -0x1.512f4a61278abp-44, 0x1.432b8bbbeeaf4p-47, 0x1.c123557f9467bp-52, -0x1.097a3d009a256p-52,
      0x1.4d05afa329621p-56, 0x1.ac7e0bd9672f8p-59, -0x1.42e68c51a4606p-61, -0x1.16d12a7674b9cp-66,
      0x1.c577f8a4a0871p-68};

  // -x = s + s P(log(s^2) - tail_centre), s^2 = -2 log(p); error 6.1e-18
  static constexpr std::array<double, 22> inverse_tail{
      -0x1.7c03c754df61ep-6, 0x1.4683fbd60f033p-6, -0x1.1204e40b558cfp-7, 0x1.295c0a05bc605p-9,
      -0x1.d0791fec14a1dp-12, 0x1.11c1116a0c7b6p-14, -0x1.ebba26dd7e6d1p-18, 0x1.42deb67fd91dcp-21,
      -0x1.fa8c81460f06cp-26, -0x1.232b031ab614fp-32, 0x1.33789d3bab301p-33, 0x1.d897c4fd3ff82p-37,
      -0x1.09e034b85bbf3p-37, 0x1.527766d1a08b5p-40, -0x1.56ce83da1fc03p-45,
      -0x1.e68ea2cdf6175p-46, 0x1.f4950764523dp-48, -0x1.21235b8397055p-51, -0x1.827eae8ea05abp-53,
      0x1.7765d150acfccp-55, 0x1.26360a928f00bp-60, -0x1.d0ee8ea8e7ad9p-61};

  // exp(r) - 1 = r + r^2 P(r); error 3.0e-19
  static constexpr std::array<double, 11> expm1{
      0x1p-1, 0x1.5555555555559p-3, 0x1.555555555554dp-5, 0x1.111111110f64ap-7,
      0x1.6c16c16c1ab05p-10, 0x1.a01a01b00aeedp-13, 0x1.a01a018e0f2d8p-16, 0x1.71ddf7f644f57p-19,
      0x1.27e5132dcc5f5p-22, 0x1.af5f61b462e75p-26, 0x1.1f1a61a8eb054p-29};

  // 2^r = 1 + r P(r); error 5.3e-18
  static constexpr std::array<double, 11> exp2{
      0x1.62e42fefa39efp-1, 0x1.ebfbdff82c5a4p-3, 0x1.c6b08d704a127p-5, 0x1.3b2ab6fba01b2p-7,
      0x1.5d87fe78a000bp-10, 0x1.4309130ebe987p-13, 0x1.ffcbfc5e6d0fep-17, 0x1.62bfc7d7dcffep-20,
      0x1.b5253541c90fcp-24, 0x1.e61af3c75b167p-28, 0x1.e9559f798810cp-32};

  // sinh(r) = r + r^3 P(r^2); error 2.7e-19
  static constexpr std::array<double, 5> sinh{
      0x1.5555555555559p-3, 0x1.111111110f647p-7, 0x1.a01a01b00cc02p-13, 0x1.71ddf7f0c68ep-19,
      0x1.af5f6c3e21116p-26};

  // cosh(r) = 1 + r^2 P(r^2); error 3.6e-18
  static constexpr std::array<double, 5> cosh{
      0x1.000000000000cp-1, 0x1.555555554fdd8p-5, 0x1.6c16c18616ee2p-10, 0x1.a0199584f095ap-16,
      0x1.28b12fead9f86p-22};

  // asin(r) = r + r^3 P(r^2); error 1.5e-17
  static constexpr std::array<double, 12> asin{
      0x1.555555555539p-3, 0x1.333333336e80cp-4, 0x1.6db6db427a7f5p-5, 0x1.f1c72c38e8917p-6,
      0x1.6e89f44208951p-6, 0x1.1c6be1878f122p-6, 0x1.c6fdc42504db6p-7, 0x1.8ec2ec05e024p-7,
      0x1.abcfee671c588p-8, 0x1.3ff44569e0b75p-6, -0x1.09d28addbed0fp-6, 0x1.056d36b272143p-5};

  // atan(r) = r + r^3 P(r^2); error 4.6e-18
  static constexpr std::array<double, 20> atan{
      -0x1.5555555555526p-2, 0x1.99999999955b6p-3, -0x1.249249237f61cp-3, 0x1.c71c717fd2035p-4,
      -0x1.745d11aea3d72p-4, 0x1.3b13669c578d1p-4, -0x1.110e5138cf57p-4, 0x1.e1bba73f1db21p-5,
      -0x1.ae5e7664dc381p-5, 0x1.82dae3db877e8p-5, -0x1.59a41ef0d27e1p-5, 0x1.2c2e9ce36f932p-5,
      -0x1.e9fad6d2eead1p-6, 0x1.683dbe5c94ab5p-6, -0x1.c79196807ab0cp-7, 0x1.d7bba9ce42b32p-8,
      -0x1.7a3c2aca56b21p-9, 0x1.b3fe63c3d28ap-11, -0x1.3f3964f848454p-13, 0x1.bbf28beb2a937p-17};

  // (1 + f)^(-1/3) = P(f); error 5.7e-06
  static constexpr std::array<double, 6> inverse_cbrt{
      0x1.00004086df59dp0, -0x1.55425cf721fe6p-2, 0x1.c5d8f0ba99038p-3, -0x1.6813c1588fb6dp-3,
      0x1.48884f891068ap-3, -0x1.ba9e3465b7db4p-4};

  // erf(a) = a + a P(a^2), up to a = 1; error 1.4e-17
  static constexpr std::array<double, 12> erf{
      0x1.06eba8214db68p-3, -0x1.812746b0379b2p-2, 0x1.ce2f21a0408dp-4, -0x1.b82ce311ee02fp-6,
      0x1.565bccf7e16c9p-8, -0x1.c02db0146db67p-11, 0x1.f9a2b7505f154p-14, -0x1.f4ca1ffef4fa2p-17,
      0x1.b97e4116a5ec5p-20, -0x1.5bfe632825fcap-23, 0x1.d6e3594a4687fp-27, -0x1.ab1438b62febbp-31};

  // log(erfc(a)) = P(a - 1), from 1 to erf_limit; error 3.3e-17
  static constexpr std::array<double, 17> log_erfc{
      -0x1.d97fbf27aa2a2p0, -0x1.51c9b0006c1a4p1, -0x1.afabc11a3131ep-1, -0x1.5477f0919cfeap-5,
      0x1.48c9d22439a8ep-7, -0x1.033f37a2a59a7p-9, 0x1.f1a783d434361p-13, 0x1.b9f002536ded1p-16,
      -0x1.c9cbdf211988dp-16, 0x1.48a1b93a9aeffp-17, -0x1.2ee02ae23725cp-19, 0x1.3f7b627fae195p-22,
      0x1.09f0cc95cb761p-27, -0x1.da7197d60b0e6p-27, 0x1.b7001fb5310bdp-29, -0x1.8e272b4089bdap-32,
      0x1.31b8bc5e6710ep-36};

  // lgamma(2 + e) = gamma_slope e + e^2 P(e); error 1.3e-18
  static constexpr std::array<double, 18> log_gamma{
      0x1.4a34cc4a60fa7p-2, -0x1.13e001a557604p-4, 0x1.51322ac7d7c9p-6, -0x1.e404fc218fbb6p-8,
      0x1.7add6eaea2c85p-9, -0x1.38ac5c2c31c25p-10, 0x1.0b36af1c7b508p-11, -0x1.d3fd4c030193bp-13,
      0x1.a127e5dc59fd1p-14, -0x1.78de81cd7da62p-15, 0x1.5805e72f995aap-16, -0x1.3cb62187377bcp-17,
      0x1.264fa8d650cc4p-18, -0x1.12544b45a9e91p-19, 0x1.ecf0c7a84a8ap-21, -0x1.d03ae8fda250dp-22,
      0x1.2d19f2fc23278p-22, -0x1.1c7b957af0dcbp-23};

  // lgamma(y) = (y - 1/2) (log(y) - 1) + stirling_term + P(1 / y^2) / y; error 3.9e-20
  static constexpr std::array<double, 7> stirling{
      0x1.5555555555555p-4, -0x1.6c16c16c10b14p-9, 0x1.a01a015edbbe1p-11, -0x1.381333082ec7ep-11,
      0x1.b9215347ee32ap-11, -0x1.ee7855a2493a4p-10, 0x1.46b09d4ffa5e4p-8};

  // log(pi e / sin(pi e)) = e^2 P(e^2); error 1.0e-18
  static constexpr std::array<double, 14> log_sinc{
      0x1.a51a6625307cep0, 0x1.151322ac7e66p-1, 0x1.5b40cb0f3205ap-2, 0x1.010b36e4fd8c6p-2,
      0x1.9a01d3fb9c42cp-3, 0x1.556c4be716306p-3, 0x1.247efd451db2cp-3, 0x1.0112f46310499p-3,
      0x1.b5a5f65db13fep-4, 0x1.ff159428b5a1dp-4, -0x1.4cc5b09781af5p-7, 0x1.7305f9b36c137p-2,
      -0x1.9e5651d68de3p-2, 0x1.fde5472f78d2ep-2};

  // 1 / tgamma(1 + e) = P(e), each term in two parts; error 1.2e-37
  static constexpr std::array<double, 58> reciprocal_gamma{
      0x1p0, 0x1.cp-191, 0x1.2788cfc6fb619p-1, -0x1.6cb90701fbfabp-58, -0x1.4fcf4026afa2ep-1,
      0x1.8a3db7a90c42ap-56, -0x1.5815e8fa27048p-5, 0x1.b85ea59bc364bp-60, 0x1.5512320b43fbep-3,
      0x1.77e9bfd84d0f8p-57, -0x1.59af103c34092p-5, -0x1.ef8da0241cac6p-59, -0x1.3b4af28483e21p-7,
      -0x1.38dbcf40c13e2p-61, 0x1.d919c527f60b2p-8, -0x1.a91714b01e38ap-62, -0x1.317112ce3a2a8p-10,
      0x1.0b48922bf00bcp-64, -0x1.c364fe6f1563dp-13, 0x1.6707e1d22f921p-69, 0x1.0c8a78cd9f9d2p-13,
      -0x1.6193e5f55b4dep-67, -0x1.51ce8af47eabep-16, 0x1.2771c03ecb72fp-75,
      -0x1.4fad41fc34fbbp-20, -0x1.0175d1370e4ffp-75, 0x1.302509dbc0de3p-20,
      -0x1.c9a732ff6478bp-75, -0x1.b9986666c225dp-23, -0x1.d3057966d5972p-79,
      0x1.a44b7ba22d63ap-28, -0x1.53c9e0face507p-82, 0x1.57bc3fc384334p-28, 0x1.51859ecaec575p-83,
      -0x1.44b4cedca3af8p-30, 0x1.f804ff14ea95dp-84, 0x1.cae7675c1859dp-34, -0x1.3abe899f10b75p-91,
      0x1.11d065c02b61p-37, -0x1.2ad3b6c854bf6p-92, -0x1.0423bac8c7992p-38, -0x1.b445b25edcc98p-93,
      0x1.1f2014ef95068p-41, -0x1.763f9a3943c47p-95, -0x1.72cb88f65a856p-46,
      0x1.aa702f2aadd67p-100, -0x1.815f3a5747cdbp-48, -0x1.03b065d5cc62dp-103,
      0x1.61984b706edc3p-50, -0x1.ad6c049287fb5p-105, -0x1.106fe7d5e4126p-53,
      0x1.69dd5ca8b1dcbp-108, 0x1.5e2cffe41d023p-60, 0x1.8ea7a976234f7p-114, 0x1.a9ec043234bfep-60,
      0x1.b8498774f72c2p-117, -0x1.0f0b1688cee8ap-62, 0x1.ab6190269ee58p-116};
};
// NOLINTEND(modernize-use-std-numbers)
// clang-format on

}  // namespace clfold::detail
