"""Times indexes that change. docs/performance/changes.md describes the method."""
