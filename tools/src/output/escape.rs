//! Keeps users' text from acting on a terminal.

/// Control characters, and the overrides that reorder the text around them.
fn acts_on_terminal(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn replace(text: &str, escape: impl Fn(char) -> String) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if acts_on_terminal(character) { shown.push_str(&escape(character)) } else { shown.push(character) }
    }
    shown
}

/// The text on one line, with escapes such as `\n` and `\u{1b}`.
pub fn visible(text: &str) -> String {
    replace(text, |character| character.escape_default().to_string())
}

/// The same JSON value, with escapes also for the characters that JSON lets stand.
pub fn visible_json(json: &str) -> String {
    replace(json, |character| format!("\\u{:04x}", u32::from(character)))
}

/// A message on one line. One that quotes a huge value loses its middle, since place and cause are at its ends.
pub fn message_line(line: &str) -> String {
    const KEPT_AT_EACH_END: usize = 400;
    let mut starts = line.char_indices().map(|(start, _)| start);
    match (starts.nth(KEPT_AT_EACH_END), starts.nth_back(KEPT_AT_EACH_END)) {
        (Some(head), Some(tail)) => visible(&format!("{} … {}", &line[..head], &line[tail..])),
        _ => visible(line),
    }
}

/// The text as one word of a command that the user can paste.
pub fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|character| character.is_ascii_alphanumeric() || "/._-".contains(character));
    if is_plain { text.to_owned() } else { format!("'{}'", visible(text).replace('\'', r"'\''")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_on_a_terminal_keeps_its_value() {
        let text = "é\u{9b}31m\u{7f}\u{202e}";
        let shown = visible_json(&serde_json::to_string(text).unwrap());
        assert_eq!(shown, r#""é\u009b31m\u007f\u202e""#);
        assert_eq!(serde_json::from_str::<String>(&shown).unwrap(), text);
    }
}
