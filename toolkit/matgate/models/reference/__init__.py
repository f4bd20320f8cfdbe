"""This package turns a program into calls with right results and tolerances, whatever its dialect.

An owner runs the program once in f64 and records each op as a step of a `Trace` (`trace.py`). Each step has a
kind (`exact.py`, `rounding.py`, `sums.py`, `functions.py`), which says how it rounds and how a compiler could
get it wrong. The trace is then replayed: with noise, to measure a tolerance (`tolerance.py`), and with
planted faults, to see what a call would notice (`sensitivity.py`).

Start at `calls.py`. It learns which values suit each argument (`domains.py`), and then draws calls in several
styles (`styles.py`) until the planted faults are noticed or its budget is spent.
"""
