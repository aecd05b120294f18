"""report.html: one file that works offline.

The page of a run or a comparison holds a small index of all cells as JSON. Everything else about
a cell is in compressed blocks, which are written as the results stream past, and unpacked when a
reader asks. The pages of faults and of support have releases across, and hold only an index.
"""
