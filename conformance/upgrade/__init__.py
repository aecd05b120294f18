"""Private: run two toolkits or wrapper versions, and measure what one run each cannot settle."""
