"""Traces: what each test touched, and which results therefore still hold for another tree."""
