"""The tools that are compared. Each turns a spec into files and a command."""
