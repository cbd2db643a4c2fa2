//! Exit codes, pipes and terminals.

use std::io;

use crate::npy;
use crate::sandbox::{Sandbox, points_on_a_line};

#[test]
fn a_call_that_is_wrong_for_any_index_exits_with_2() {
    let sandbox = Sandbox::with_index(&points_on_a_line(1));
    for call in [
        "",
        "add ix",
        "add ix first.jsonl --similar v",
        "add ix first.jsonl --similar v=euclid",
        "add ix first.jsonl --similar v=l2:fast",
        "add ix first.jsonl --similar v=l2 --similar v=dot",
        "add ix first.jsonl --similar v=l2 --key v",
        "add ix first.jsonl --attach v=a.npy --attach v=b.npy",
        "add ix first.jsonl --commit-every 0",
        "add ix first.jsonl --threads 0",
        "search ix",
        "search ix --like 0 -k 0",
        "search ix --like 0 --recall 1.5",
        "search ix --like 0 --recall NaN",
        "search ix --like 0 --recall 0.9 --exact",
        "search absent --like 0 --out keys.txt",
        "get ix",
        "delete ix",
        "delete ix 0 --filter *",
        "delete ix --filter --json",
        "delete ix --filter (id:1",
        "delete ix 0 --wait soon",
        "search ix --filter * --like-field v",
        "reindex ix --similar v=l1 --drop v",
        "export ix out.csv",
        "export ix out.jsonl --field v",
        "export ix out.npy --records rest.npy",
    ] {
        let (code, stdout, stderr) = sandbox.run(call);
        assert_eq!((code, stdout.as_str()), (2, ""), "{call}: {stderr}");
    }
}

#[test]
fn only_add_creates_an_index() {
    let sandbox = Sandbox::new();
    for call in
        ["search ix --like 0", "get ix 0", "delete ix 0", "stats ix", "merge ix", "reindex ix", "export ix a.npy"]
    {
        sandbox.fail(call, &["no index in ix"]);
    }
    assert!(sandbox.names().is_empty());
}

#[test]
fn nothing_goes_to_standard_error_off_a_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("rows.jsonl", points_on_a_line(600));
    let expected = (0, "Added 600 documents and replaced 0.\n".to_owned(), String::new());
    assert_eq!(sandbox.run("add ix rows.jsonl --similar v=l2"), expected);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = Sandbox::with_index(&points_on_a_line(600));
    let batch = "search ix --queries v=first.jsonl";
    for call in ["stats ix", "get ix 0", batch, &format!("{batch} --json --out k.npy")] {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let output = sandbox.command(call).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()), "{call}");
    }
    assert_eq!(npy::read_keys(&sandbox.path("k.npy")).0, [600, 10]);
}

#[test]
fn users_text_cannot_act_on_a_terminal() {
    let long = "x".repeat(70_000);
    let record = format!(r#"{{"id": "a\u001b[2J", "b\u0007": "c\nd\u009b\u202e", "long": "{long}", "v": [0]}}"#);
    let sandbox = Sandbox::with_index(&record);
    let table = sandbox.succeed("search ix --near v=[0]");
    assert_eq!(table.lines().count(), 2);
    assert!([r"a\u{1b}[2J", r"b\u{7}", r"c\nd\u{9b}\u{202e}", "x…"].iter().all(|text| table.contains(text)), "{table}");
    let refused = sandbox.command("search ix --like").arg("z\u{1b}\nerror: forged").output().unwrap();
    assert_eq!(refused.stderr, b"error: there is no document with key z\\u{1b}\\nerror: forged\n");
}

#[test]
fn a_mistyped_name_gets_a_suggestion() {
    let sandbox = Sandbox::with_index(r#"{"id": 1, "price": 2, "v": [0]}"#);
    for (call, meant) in [
        ("add ix first.jsonl --similar w=cosnie", "cosine"),
        ("add ix first.jsonl --similar w=imgae", "image"),
        ("add ix first.jsonl --similar w=l2:mi_file", "mi-file"),
        ("add ix first.jsonl --field w=keywrd", "keyword"),
        ("add ix first.jsonl --language englsh", "english"),
        ("add new first.jsonl --similar prise=jaccard", "price"),
        ("add new first.jsonl --similar vv=l2", "v"),
        ("add new first.jsonl --similar look=image(from=pric)", "price"),
        ("search ix --near V=[0]", "v"),
        ("search ix --filter prcie:2", "price"),
    ] {
        let (code, _, stderr) = sandbox.run(call);
        assert!(code != 0 && stderr.contains(&format!("did you mean {meant:?}?")), "{call}: {stderr}");
    }
    assert!(!sandbox.run("search ix --filter weight:2").2.contains("did you mean"));
}

#[test]
fn every_command_has_examples_and_completions() {
    let sandbox = Sandbox::new();
    let (help, script) = (sandbox.succeed("--help"), sandbox.succeed("completions bash"));
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands = Vec::from_iter(listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()));
    assert!(commands.contains(&"add") && script.contains("--skip-bad"));
    for command in commands.into_iter().filter(|&command| !["", "help"].contains(&command)) {
        assert!(sandbox.succeed(&format!("{command} --help")).contains(&format!("  pivotry {command}")), "{command}");
        assert!(script.contains(command), "{command}");
    }
}
