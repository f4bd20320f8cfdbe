# The release gate's policy. A copy of your own needs only the keys that differ.
format: 1

# Runners that `matgate gate --from` must find results for.
must_run: [cpu]
must_compile: [sm_80, gfx942, gfx1100]

slowdown:
  ignore: 2%          # A block shows that a benchmark is slower by more than this.
  catch: 5%           # A pass shows that it is slower by less than this.
  false_block: 0.01%  # The chance of a wrong block, for all of a runner's benchmarks together.
  false_pass: 0.1%    # The chance that a slowdown of `catch` passes.
  max_pairs: 400      # A benchmark that is still open after this many pairs,
  max_seconds: 120    # or after this long, makes the gate inconclusive.

# A GPU is quiet, so these take the place of the two thresholds above, with the same risks.
quiet:
  runners: [sm_80, gfx942, gfx950, gfx1100, gfx1201]
  ignore: 0.5%
  catch: 2%
  from_ms: 0.1        # A shorter kernel varies too much between processes.

# Each blocks when it grows by more than both the share and the amount.
module_size: {growth: 50%, bytes: 4096}
compile_time: {growth: 100%, seconds: 0.5}

waivers: []
