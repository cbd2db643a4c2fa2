"""Times filtered, text and hybrid searches. docs/performance/hybrid.md describes the method."""
