"""From an IREE spec to a toolchain, and from a git URL to a suites folder."""
