"""The numerics: arrays in, arrays out. `run.Run` is the way in; docs/numerics.md explains."""
