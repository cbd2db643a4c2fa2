"""Times an index on Ray. docs/performance/ray.md describes the method."""
