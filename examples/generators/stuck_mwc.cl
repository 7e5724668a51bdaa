// A mistake that a count of ones alone would miss. The state is passed by value, so every word is
// 1817152298, which has exactly 16 ones.
uint next(uint z, uint w) {
  z = 36969 * (z & 65535) + (z >> 16);
  w = 18000 * (w & 65535) + (w >> 16);
  return (z << 16) + (w & 65535);
}

__kernel void stuck_mwc(ulong n, long seed1, long seed2, __global TYPE1* ones) {
  TYPE1 count = 0;
  for (ulong i = 0; i < n; ++i) count += popcount(next(521288629, 362436069));
  ones[get_global_id(0)] = count;
}
