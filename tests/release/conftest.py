collect_ignore_glob = ["*/home"]  # the tests in a pinned data folder belong to its tools
