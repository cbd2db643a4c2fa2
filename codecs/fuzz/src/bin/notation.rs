//! Trees in bracket notation.
#![no_main]

use pivotry_codecs::trees::{Tree, parse};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut stored = Vec::new();
    match parse(text, &mut stored) {
        Ok(()) => assert_eq!(Tree(&stored).to_string(), text.trim()),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});
