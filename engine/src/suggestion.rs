//! The name that a mistyped one was meant to be.

/// Longer names are compared with nothing, since that takes their lengths' product.
const LONGEST: usize = 100;

/// A question to put after `typed` in a message, or nothing if none of `known` is close.
pub fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let plain = |name: &str| name.to_lowercase().replace(['_', ' '], "-");
    let (wanted, most) = (plain(typed), (typed.chars().count() / 3).clamp(1, 3));
    let comparable = known.into_iter().filter(|name| name.len().max(typed.len()) <= LONGEST);
    let closest = comparable.map(|name| (strsim::osa_distance(&wanted, &plain(name)), name)).min();
    let close = closest.filter(|&(edits, _)| edits <= most && edits < typed.len());
    close.map(|(_, name)| format!(" (did you mean {name:?}?)")).unwrap_or_default()
}
