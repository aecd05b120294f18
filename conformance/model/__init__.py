"""Private: the plain data that every other layer shares. Standard library only."""

VERSION = "0.2.0"
