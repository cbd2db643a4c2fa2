//! The `pivotry` command.

fn main() {}
