"""Private: record the nvJitLink links of a running program as a suite file."""
