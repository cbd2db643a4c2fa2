"""Times `pivotry serve` under wrk. docs/performance/server.md has the figures."""
