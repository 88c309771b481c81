"""Where rows are kept: files that are written once, in a folder, in S3 or in Redis itself.

`backends` reads and writes bytes. `files` ties each file to Redis, which says how long it lives.
`rows` reads and writes a job's inputs.
"""
