"""Time limits, atomic files and quiet, single-threaded fitting."""
