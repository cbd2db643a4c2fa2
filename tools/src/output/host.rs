//! Work that runs inside another program, whose terminal, signals and threads are its own.

use std::cell::RefCell;

/// A host hears no more messages of one call than these.
const MOST_MESSAGES: usize = 100;

thread_local!(static HEARD: RefCell<Option<Vec<String>>> = const { RefCell::new(None) });

/// Does work in the current rayon pool, and returns its warnings with it. Nothing is printed.
pub fn hosted<T>(work: impl FnOnce() -> T) -> (T, Vec<String>) {
    HEARD.set(Some(Vec::new()));
    let outcome = crate::as_one_call(work);
    (outcome, HEARD.take().unwrap_or_default())
}

pub fn is_hosted() -> bool {
    HEARD.with_borrow(Option::is_some)
}

pub(super) fn tell(kind: &str, message: &str) {
    HEARD.with_borrow_mut(|heard| match (heard, kind) {
        (Some(heard), "warning") if heard.len() < MOST_MESSAGES => heard.push(message.to_owned()),
        (Some(heard), "skipped") if heard.len() < MOST_MESSAGES => heard.push(format!("skipped {message}")),
        _ => {}
    });
}
