# Everything that ships.
format: 1
include: [smoke, small, large, intree, padding, types, forms, paths, bounds, regressions, benchmarks]
