//! A scratch folder in which the command runs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use pivotry::{Index, Key};
use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_pivotry");

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With the index `ix`: integer keys in `id`, and l2 on `v`.
    pub fn with_index(records: &str) -> Self {
        let sandbox = Self::new();
        sandbox.write("first.jsonl", records);
        sandbox.succeed("add ix first.jsonl --key id --similar v=l2");
        sandbox
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// An index's documents by key, as text that differs if a bit, a type or the order of fields does.
    pub fn contents(&self, index: &str) -> BTreeMap<Key, String> {
        let searcher = Index::open(self.path(index)).unwrap().searcher().unwrap();
        let documents = searcher.documents().map(Result::unwrap);
        documents.map(|document| (document.key().unwrap().clone(), format!("{document:?}"))).collect()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.folder()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The command with these space-separated arguments.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(arguments.split_whitespace()).current_dir(self.folder()).env("TMPDIR", self.folder());
        command
    }

    /// The exit code, standard output and standard error.
    pub fn run(&self, arguments: &str) -> (i32, String, String) {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
    }

    #[track_caller]
    pub fn succeed(&self, arguments: &str) -> String {
        let (code, stdout, stderr) = self.run(arguments);
        assert_eq!(code, 0, "{arguments}: {stderr}");
        stdout
    }

    /// Expects exit code 1, and an error that has all of `words`.
    #[track_caller]
    pub fn fail(&self, arguments: &str, words: &[&str]) {
        let (code, _, stderr) = self.run(arguments);
        assert_eq!(code, 1, "{arguments}: {stderr}");
        for word in words {
            assert!(stderr.contains(word), "{arguments}: no {word:?} in {stderr}");
        }
    }

    #[track_caller]
    pub fn json_lines(&self, arguments: &str) -> Vec<Value> {
        self.succeed(&format!("{arguments} --json")).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        let [line] = self.json_lines(arguments).try_into().unwrap();
        line
    }

    /// The keys of a single search's hits.
    #[track_caller]
    pub fn keys(&self, arguments: &str) -> Value {
        hit_keys(&self.json(arguments))
    }

    #[track_caller]
    pub fn documents(&self, index: &str) -> Value {
        self.json(&format!("stats {index}"))["documents"].clone()
    }
}

pub fn hit_keys(answer: &Value) -> Value {
    answer["hits"].as_array().unwrap().iter().map(|hit| hit["key"].clone()).collect()
}

/// Records with the keys 0, 1, 2… at (0, 0), (1, 0), (2, 0)…
pub fn points_on_a_line(count: usize) -> String {
    (0..count).map(|id| format!("{{\"id\": {id}, \"name\": \"point {id}\", \"v\": [{id}, 0]}}\n")).collect()
}
