"""Files in: readers turn what people save into rows, turns and runs, and the `load_*` modules store those."""
