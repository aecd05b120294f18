"""Compare two runs. Nothing here links anything: `compare` is a function of what is on disk."""
