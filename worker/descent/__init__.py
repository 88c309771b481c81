"""The numerics: arrays in, arrays out. `run.run_slice` is the way in; docs/numerics.md explains."""
