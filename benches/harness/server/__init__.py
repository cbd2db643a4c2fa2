"""Times `pivotry serve` under wrk. docs/server.md has the figures."""
