"""Python source, read without running it: outlines, edits between two versions, and the import graph."""
