"""Stored datasets: from an upload's tables to segments in storage, and from those to a job's rows.

`writing` makes a part, and `source` reads parts back as tables. `preparing` turns them into a job's
datasets: in place if it can (`in_place`), and otherwise a piece at a time (`regrouping`).
"""
