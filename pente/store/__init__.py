"""The Redis job store: the only code that knows a key. docs/architecture.md lists them.

Every change of state is one operation of a script, from the Lua files here, so it happens whole or
not at all. `catalog` is the API's side, `queue` the workers', and `contents` reads what a job
holds. `wakeups` is the adapter to Celery, and `formats` reads what each release stored.
"""
