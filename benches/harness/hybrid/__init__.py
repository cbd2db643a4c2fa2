"""Times filtered, text and hybrid searches. docs/benchmarks-hybrid.md describes the method."""
