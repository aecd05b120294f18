"""Private: record the compilations and links of a running program as a suite file."""
