"""report.html: one file that works offline.

The page holds a small index of all cells as JSON. Everything else about a cell is in compressed
blocks, which are written as the results stream past and unpacked only when a reader asks.
"""
