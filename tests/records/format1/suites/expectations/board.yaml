format: 1
rules:
  - match: {types: f32_f32, k: <=2, flags: 92b08722}
    stage: compare
    message: wrong values:.*of.*elements
    iree: ">=3.14"
    reason: Not yet examined. An example is 2x2x2-f32_f32-flags_92b08722.
  - match: {types: f32_f32, variants: quick}
    stage: compile
    message: the compiler crashed with signal SIGFPE\.
    iree: ">=3.14"
    reason: Not yet examined. An example is 21x19x0-f32_f32-quick.
  - match: {types: i8_i32, init: acc, check: inputs, evidence: not zzz}
    stage: inputs
    message: 'the call changed its argument: acc'
    iree: ">=3.14"
    reason: Not yet examined. An example is 2x2x2-i8_i32-init_acc-check_inputs-without_zzz.
