"""The Python end of the link to the runtime. Its other end is `src/runner/python`."""
