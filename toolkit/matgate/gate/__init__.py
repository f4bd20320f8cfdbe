"""The release gate: running two packages, and deciding from what they stored."""
