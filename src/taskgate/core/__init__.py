"""What any part may use: files, processes, the cache, kinds of path."""
