"""The event log, and what must stay out of it."""
