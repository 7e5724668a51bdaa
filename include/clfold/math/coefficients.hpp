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

  // Constants as sums of parts.
  static constexpr std::array<float, 2> ln2{
      0x1.62e4p-1f, 0x1.7f7d1cp-20f};
  static constexpr std::array<float, 3> half_pi{
      0x1.921fb6p0f, -0x1.777a5cp-25f, -0x1.ee59dap-50f};
  static constexpr std::array<float, 2> two_thirds{
      0x1.555556p-1f, -0x1.555556p-26f};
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
};

template <>
struct Coefficients<double> {
  static constexpr double erfc_pivot = 4;
  static constexpr double erfc_limit = 27.5;
  static constexpr double central_limit = 6;
  static constexpr double tail_centre = 5;

  // Constants as sums of parts.
  static constexpr std::array<double, 2> ln2{
      0x1.62e42fefa38p-1, 0x1.ef35793c7673p-45};
  static constexpr std::array<double, 3> half_pi{
      0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};
  static constexpr std::array<double, 2> two_thirds{
      0x1.5555555555555p-1, 0x1.5555555555555p-55};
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
};
// NOLINTEND(modernize-use-std-numbers)
// clang-format on

}  // namespace clfold::detail
