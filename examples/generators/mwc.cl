// Marsaglia's multiply-with-carry, as a generator file for rng_test.
uint next(uint* z, uint* w) {
  *z = 36969 * (*z & 65535) + (*z >> 16);
  *w = 18000 * (*w & 65535) + (*w >> 16);
  return (*z << 16) + (*w & 65535);
}

// Neighbouring streams must not start at related states.
ulong scramble(ulong x) {
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ul;
  x = (x ^ x >> 27) * 0x94D049BB133111EBul;
  return x ^ x >> 31;
}

__kernel void mwc(ulong n, long seed1, long seed2, __global TYPE1* ones) {
  const ulong stream = get_global_id(0);
  uint z = 1 + scramble(scramble(seed1 + 1) + stream) % (36969u * 65536 - 2);
  uint w = 1 + scramble(scramble(~seed2) - stream) % (18000u * 65536 - 2);
  TYPE1 count = 0;
  for (ulong i = 0; i < n; ++i) count += popcount(next(&z, &w));
  ones[stream] = count;
}
