"""Measurements against the sandbox. docs/performance.md gives their method."""
