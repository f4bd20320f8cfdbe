# Everything that ships.
format: 1
include: [
  smoke, quick, small, large, intree, padding, types, forms, paths, bounds,
  fusions, quantized, convolution, attention, frontends, regressions, benchmarks]
