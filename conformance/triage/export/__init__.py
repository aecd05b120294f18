"""A cell as stand-alone programs that need nothing from this package."""
