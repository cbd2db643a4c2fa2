"""Times the other distances and the permutation methods. docs/performance/distances.md describes the method."""
