//! Runs the `console` blocks of the Markdown pages at the root and in `docs/`.
//!
//! The blocks of a page run in order, in one empty folder. A line that starts with `$ ` is a shell command, and lines
//! that start with `> ` continue it. The lines after it are what it must print; if there are none, it need only
//! succeed. `...` stands for any text in a line or, alone on a line, for any lines. A line that starts with
//! `error:` means that it must fail. Commands that start with `cargo` are not run, nor are blocks of other kinds.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::sandbox::{BINARY, Sandbox};

const ANYTHING: &str = "...";

#[test]
fn the_examples_of_every_page_are_true() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let files = [root.join("docs"), root].into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let pages = files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "md"));
    assert!(pages.map(|page| run(&page)).sum::<usize>() > 0);
}

#[test]
fn only_an_ellipsis_stands_for_other_text() {
    assert!(lines_match(&["took ... s", "...", "end"], &["took 0.2 s", "a", "b", "end"]));
    assert!(!lines_match(&["took ... s"], &["took 0.2 s", "more"]));
    assert!(!lines_match(&["took ... s"], &["took 0.2 ms!"]));
    assert!(!lines_match(&["...", "end"], &["a", "b"]));
}

struct Example {
    command: String,
    expected: Vec<String>,
}

fn examples(page: &str) -> Vec<Example> {
    let blocks = page.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let mut examples: Vec<Example> = Vec::new();
    for line in blocks.flat_map(str::lines) {
        if let Some(command) = line.strip_prefix("$ ") {
            examples.push(Example { command: command.to_owned(), expected: Vec::new() });
            continue;
        }
        let example = examples.last_mut().expect("a console block starts with a command");
        match line.strip_prefix("> ") {
            Some(more) if example.expected.is_empty() => example.command += &format!("\n{more}"),
            _ => example.expected.push(line.to_owned()),
        }
    }
    examples
}

/// Runs a page's examples, and says how many there were.
fn run(page: &Path) -> usize {
    let mut examples = examples(&fs::read_to_string(page).unwrap());
    examples.retain(|example| !example.command.starts_with("cargo "));
    let sandbox = Sandbox::new();
    for Example { command, expected } in &examples {
        let (succeeded, printed) = shell(&sandbox, command);
        let transcript = format!("{}\n$ {command}\n{printed}", page.display());
        let should_succeed = !expected.iter().any(|line| line.starts_with("error:"));
        assert_eq!(succeeded, should_succeed, "{transcript}");

        let expected = expected.join("\n");
        let [expected, lines] = [&expected, &printed].map(|text| text.trim_end().lines().collect::<Vec<_>>());
        assert!(expected.is_empty() || lines_match(&expected, &lines), "{transcript}");
    }
    examples.len()
}

/// Whether the shell command succeeded, and all that it printed.
pub fn shell(sandbox: &Sandbox, command: &str) -> (bool, String) {
    let binaries = Path::new(BINARY).parent().unwrap().to_owned();
    let path = env::join_paths([binaries].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("exec 2>&1\n{command}")]).current_dir(sandbox.folder());
    let output = shell.env("PATH", path).env("TMPDIR", sandbox.folder()).output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

fn lines_match(expected: &[&str], lines: &[&str]) -> bool {
    match (expected, lines) {
        ([ANYTHING, rest @ ..], _) => (0..=lines.len()).any(|skipped| lines_match(rest, &lines[skipped..])),
        ([pattern, rest @ ..], [line, later @ ..]) => line_matches(pattern, line) && lines_match(rest, later),
        _ => expected.is_empty() && lines.is_empty(),
    }
}

fn line_matches(pattern: &str, line: &str) -> bool {
    let Some((start, rest)) = pattern.split_once(ANYTHING) else { return pattern == line };
    line.strip_prefix(start).is_some_and(|line| {
        (0..=line.len()).filter_map(|skipped| line.get(skipped..)).any(|end| line_matches(rest, end))
    })
}
