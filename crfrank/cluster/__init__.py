"""Work that outgrows one machine, on Dask: see docs/scaling.md."""
