"""The Python package, beside the Rust API and a peer that is called in the same way."""
