format: 1
must_run: [board]
slowdown: {ignore: 1000%, catch: 9000%, false_pass: 20%}
compile_time: {seconds: 100}
waivers:
  - {id: "*-dt", kind: slowdown, reason: Expected.}
