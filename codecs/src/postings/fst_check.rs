//! The `fst` crate trusts its bytes and panics on others, so their nodes are checked before it reads any.

/// The format that the crate writes, and the only one that is known here.
const VERSION: u64 = 3;
/// The root's address (u64) and a checksum (u32) end the file.
const TRAILER: usize = 12;
/// A node with more transitions has an index, with a byte for each input.
const UNINDEXED: usize = 32;

/// The number of paths from the root to any node, or `None` unless the crate can read all those nodes.
pub(super) fn count_paths(bytes: &[u8]) -> Option<usize> {
    let root = u64::from_le_bytes(*bytes.last_chunk::<TRAILER>()?.first_chunk()?) as usize;
    if !bytes.starts_with(&VERSION.to_le_bytes()) || root >= bytes.len() {
        return None;
    }
    let mut paths = vec![0usize; root + 1];
    paths[root] = 1;
    // Transitions lead to lower addresses. Address 0 is a leaf that takes no bytes.
    for address in (1..=root).rev() {
        let own = paths[address];
        if own > 0 {
            each_target(&bytes[..=address], |target| paths[target] = paths[target].saturating_add(own))?;
        }
    }
    Some(paths.into_iter().fold(0, usize::saturating_add))
}

/// Visits the addresses that the node at the end of `bytes` leads to. Backwards, a node has its kind, its input or its
/// number of transitions, the sizes of its numbers, an index, the inputs, the steps to its targets, and the outputs.
fn each_target(mut bytes: &[u8], mut visit: impl FnMut(usize)) -> Option<()> {
    const FINAL: u8 = 1;
    const SINGLE: u8 = 2;
    const SINGLE_TO_NEXT: u8 = 3;
    let (kind, short) = bytes.split_off_last().map(|state| (state >> 6, state & 63))?;
    let long = if short == 0 { Some(*bytes.split_off_last()?) } else { None };
    let count = match (kind, long) {
        (SINGLE_TO_NEXT, _) => return bytes.len().checked_sub(1).map(visit),
        (SINGLE, _) => 1,
        (_, Some(1)) => 256,
        _ => usize::from(long.unwrap_or(short)),
    };
    let [step_bytes, output_bytes] = bytes.split_off_last().map(|sizes| [sizes >> 4, sizes & 15].map(usize::from))?;
    if step_bytes.max(output_bytes) > size_of::<u64>() || (step_bytes == 0 && count > 0) {
        return None;
    }
    let inputs = if kind == SINGLE { 0 } else { count + if count > UNINDEXED { 256 } else { 0 } };
    let (steps, outputs) = (count * step_bytes, (count + usize::from(kind == FINAL)) * output_bytes);
    let start = bytes.len().checked_sub(inputs + steps + outputs)?;
    for step in bytes[start + outputs..][..steps].chunks(step_bytes.max(1)) {
        let step = step.iter().rfold(0, |step, &byte| step << 8 | usize::from(byte));
        visit(if step == 0 { 0 } else { start.checked_sub(step)? });
    }
    Some(())
}
