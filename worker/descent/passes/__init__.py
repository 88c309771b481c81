"""The passes over a dataset's rows.

Each has a record of sums and three kernels: `begin` clears the sums, `add_tile` adds some rows, and
`merge` adds the sums of the rows that follow. Rows are summed in segments of a fixed size, which
are merged in order, so the bits do not depend on who read which segment, or when.
"""
