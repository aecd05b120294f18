"""Private: from a fault to a report: capture, bisect, reduce and export."""
