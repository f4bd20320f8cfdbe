# Everything that ships.
format: 1
include: [smoke, small, large, intree, padding, types, forms, paths, regressions, benchmarks]
