"""`usn sweep`'s runner: it skips what is unchanged, resumes what was stopped, and uses Dask."""
