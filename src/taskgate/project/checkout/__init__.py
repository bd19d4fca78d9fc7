"""Running a tree outside the working tree. Nothing in a checkout leads back to the user's files."""
