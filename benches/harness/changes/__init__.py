"""Times indexes that change. docs/benchmarks-changes.md describes the method."""
