"""Suite and runner files, selecting cases, and sharding them."""
