"""Times the other distances and the permutation methods. docs/benchmarks-distances.md describes the method."""
