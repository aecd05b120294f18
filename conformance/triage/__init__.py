"""Private: from a fault to a report: bisect, reduce and export."""
