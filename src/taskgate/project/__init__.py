"""A repository with its configuration, board and log; and the sides that a gate runs."""
