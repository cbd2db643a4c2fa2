"""Times an index on Ray. docs/ray.md describes the method."""
