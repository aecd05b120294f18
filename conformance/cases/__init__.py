"""Private: the built-in catalogue, and the readers of users' suites and known issues."""
