"""Make a case as small as its fault allows."""
