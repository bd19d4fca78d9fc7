"""Boards that are a tasks.md of checkboxes for each spec: one reader, and a layout for each tool."""
