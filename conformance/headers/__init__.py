"""Find the headers that a source needs, and copy them so that a compiler finds the same ones."""
