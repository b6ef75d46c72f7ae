"""The history of runs: written as events arrive, read by `runs`."""
