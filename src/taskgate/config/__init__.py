"""The options, and reading and writing them."""
