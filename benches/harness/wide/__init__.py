"""Times everything briefly, at three sizes, to find what is slow. docs/performance/wide.md has the method."""
