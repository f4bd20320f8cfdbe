"""This package turns a program into calls with right results and tolerances, whatever its dialect.

An owner runs the program once in f64 and records each op on a `Trace` (`trace.py`). Each recorded step has a
kind (`kinds.py`, `sums.py`, `functions.py`), which says how it rounds and how it could be miscompiled.
The trace is then replayed: with noise, to measure a tolerance (`tolerance.py`), and with planted faults, to
see what a call would notice (`sensitivity.py`). `calls.py` draws calls until those faults are noticed.
"""
