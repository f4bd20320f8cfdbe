# Named sets of shapes, each MxNxK unless it says otherwise. A set may name other sets.
format: 1
shapes:
  small: [
    1x1x1, 2x2x2, 3x3x3, 4x4x4, 5x5x5, 6x6x6, 7x7x7, 8x8x8, 9x9x9, 10x10x10, 11x11x11, 12x12x12, 13x13x13,
    14x14x14, 15x15x15, 16x16x16, 17x17x17, 18x18x18, 19x19x19, 20x20x20, 21x21x21, 22x22x22, 23x23x23,
    24x24x24, 25x25x25, 26x26x26, 27x27x27, 28x28x28, 29x29x29, 30x30x30, 31x31x31, 32x32x32, 33x33x33,
    34x34x34, 35x35x35, 36x36x36, 37x37x37, 38x38x38, 39x39x39, 2x4x3, 8x6x7, 15x17x16, 14x23x19, 31x32x33,
    25x35x41, 10x1x1, 1x1x10, 1x10x1, 1x10x10, 10x10x1, 10x1x10, 13x2x14, 3x12x17, 21x18x4, 100x100x100,
    101x103x102, 10000x1x1, 1x1x10000, 1x10000x1, 1x1000x1000, 1000x1000x1, 1000x1x1000, 1300x2x1300,
    1300x3x1300, 1300x4x1300]
  large: [
    256x512x256, 512x128x512, 1024x512x512, 512x512x1024, 127x511x63, 129x513x65, 200x400x300, 123x789x456,
    500x50x500]
  # The shapes of IREE's tests/e2e/matmul, with and without an accumulator argument.
  intree_acc: [
    1x1x1, 2x2x2, 4x4x4, 8x8x8, 9x9x9, 6x3x13, 81x41x19, 1x10x10, 10x10x1, 10x1x10, 1x1000x1000, 1000x1x1000]
  intree_zero: [
    1x1x1, 15x7x37, 1x10x10, 10x1x10, 457x512x330, 438x513x331, 540x516x332, 1000x512x4, 4x512x1000,
    512x4x1000, 513x55x128, 7x31x160, 512x33x330, 1000x1x1000]
  # One of M, N and K just below, at and just above a tile size, and the others unaligned.
  tile_edges: [
    3x19x23, 4x19x23, 5x19x23, 7x19x23, 8x19x23, 9x19x23, 15x19x23, 16x19x23, 17x19x23, 31x19x23, 32x19x23,
    33x19x23, 63x19x23, 64x19x23, 65x19x23, 127x19x23, 128x19x23, 129x19x23, 21x3x23, 21x4x23, 21x5x23,
    21x7x23, 21x8x23, 21x9x23, 21x15x23, 21x16x23, 21x17x23, 21x31x23, 21x32x23, 21x33x23, 21x63x23, 21x64x23,
    21x65x23, 21x127x23, 21x128x23, 21x129x23, 21x19x3, 21x19x4, 21x19x5, 21x19x7, 21x19x8, 21x19x9, 21x19x15,
    21x19x16, 21x19x17, 21x19x31, 21x19x32, 21x19x33, 21x19x63, 21x19x64, 21x19x65, 21x19x127, 21x19x128,
    21x19x129]
  empty: [0x19x23, 21x0x23, 21x19x0, 0x0x0]
  padding: [tile_edges, empty]
  aligned: [512x512x128]

  # One of each kind of size: tiny, unaligned and aligned.
  three: [4x4x4, 21x19x37, 64x128x96]

  # Convolutions, each NxHxWxCxF.
  images: [1x5x5x1x1, 2x13x11x5x7, 1x18x18x32x64]

  # Attention, each BxHxLxSxD: one token, decoding, and lengths that are and are not multiples of a tile.
  heads: [1x1x1x1x8, 2x4x1x77x64, 1x4x19x37x24, 1x2x128x128x64]
