"""Every format that matgate stores, with its version and its migrations."""
