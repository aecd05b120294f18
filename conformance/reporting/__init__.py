"""Private: the run folder, and the reports that are made from it."""
