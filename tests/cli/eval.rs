//! `eval`, and the calibration that it stores.

use std::collections::HashSet;

use fastrand::Rng;
use pivotry::{Calibration, CalibrationStep, Index};
use serde_json::{Value, json};

use crate::npy;
use crate::sandbox::{Sandbox, points_on_a_line};

const WIDTH: usize = 64;

/// Has no neighbours that stand out.
fn scattered(random: &mut Rng) -> Vec<f32> {
    (0..WIDTH).map(|_| random.f32()).collect()
}

/// Lies near a plane, apart from the scattered ones.
fn orderly(random: &mut Rng) -> Vec<f32> {
    let place = [random.f32(), random.f32()];
    (0..WIDTH).map(|axis| 2.0 + place[axis % 2] + 0.01 * random.f32()).collect()
}

/// The index `ix` has few scattered rows, but all the queries in `hard.npy` and `later.npy` are scattered.
fn with_hard_queries() -> Sandbox {
    let (sandbox, random) = (Sandbox::new(), &mut Rng::with_seed(1));
    for (name, rows, one_in) in [("rows.npy", 12_000, 5), ("hard.npy", 200, 1), ("later.npy", 200, 1)] {
        let values = (0..rows).flat_map(|row| if row % one_in == 0 { scattered(random) } else { orderly(random) });
        sandbox.write(name, npy::floats(&format!("({rows}, {WIDTH})"), values));
    }
    sandbox.succeed("add ix rows.npy --similar v=l2");
    sandbox
}

/// What `search` gets on `later.npy`, counted without `eval`.
fn later_recall(sandbox: &Sandbox, target: f64) -> f64 {
    let [found, truth] = [target, 1.0].map(|target| {
        sandbox.succeed(&format!("search ix --queries v=later.npy --recall {target} --out keys.npy"));
        let keys = npy::read_keys(&sandbox.path("keys.npy")).1;
        HashSet::<(usize, i64)>::from_iter(keys.into_iter().enumerate().map(|(place, key)| (place / 10, key)))
    });
    found.intersection(&truth).count() as f64 / truth.len() as f64
}

fn calibration(sandbox: &Sandbox, index: &str, field: usize) -> Value {
    sandbox.json(&format!("stats {index}"))["fields"][field]["calibration"].clone()
}

fn column(rows: &Value, name: &str) -> Vec<Value> {
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

#[test]
fn a_calibration_makes_the_target_hold_for_other_queries_of_the_kind() {
    let sandbox = with_hard_queries();
    let measured =
        || sandbox.json("eval ix --queries v=later.npy --recall 0.9")["methods"][0]["points"][0]["recall"].as_f64();
    let before = later_recall(&sandbox, 0.9);
    assert!(before < 0.8, "{before}");
    assert!((measured().unwrap() - before).abs() < 1e-9);

    let calibrate = || sandbox.json("eval ix --queries v=hard.npy --calibrate --recall 0.9")["calibration"].clone();
    let stored = calibrate();
    for target in [0.5, 0.8, 0.9, 0.95, 0.99] {
        assert!(later_recall(&sandbox, target) >= target, "{target}");
    }
    let after = later_recall(&sandbox, 0.9);
    assert!(after < 0.99, "the search should still be approximate: {after}");
    assert!((measured().unwrap() - after).abs() < 1e-9);
    assert!(
        sandbox
            .succeed("search ix --like 0 --recall 0.9 --explain")
            .contains("sketch-lists, calibrated to aim for 0.9")
    );
    assert_eq!((calibrate(), calibration(&sandbox, "ix", 0)), (stored.clone(), stored));

    assert_eq!(sandbox.json("eval ix --uncalibrate"), json!({"removed": true}));
    assert_eq!(later_recall(&sandbox, 0.9), before);
    assert_eq!(sandbox.succeed("eval ix --uncalibrate"), "The field \"v\" had no calibration.\n");
}

#[test]
fn a_calibration_lasts_until_its_field_changes() {
    let sandbox = Sandbox::with_index(&points_on_a_line(120));
    sandbox.succeed("reindex ix --similar name=levenshtein");
    sandbox.fail("eval ix --calibrate", &["[\"v\", \"name\"]; name one with --field"]);
    for field in ["v", "name"] {
        sandbox.succeed(&format!("eval ix --field {field} --calibrate --recall 0.9"));
    }
    // A scan misses nothing, which leaves only the margin of one neighbour.
    let stored = json!({"k": 10, "queries": 120, "steps": [{"aim": 0.5, "recall": 1.0 - 1.0 / 1200.0}]});
    assert!(
        sandbox.succeed("stats ix").contains("name   from 120 queries at k = 10; a target of 0.95 needs no correction")
    );
    for change in
        ["add ix first.jsonl --marker m", "delete ix 3", "merge ix", "reindex ix --language english", "backup ix copy"]
    {
        sandbox.succeed(change);
        assert_eq!(calibration(&sandbox, "ix", 0), stored, "{change}");
    }
    assert_eq!(calibration(&sandbox, "copy", 0), stored);

    sandbox.succeed("reindex ix --similar v=l1");
    assert_eq!([0, 1].map(|field| calibration(&sandbox, "ix", field)), [Value::Null, stored]);
    sandbox.succeed("reindex copy --drop v");
    sandbox.succeed("add copy first.jsonl --similar v=l2");
    assert_eq!(calibration(&sandbox, "copy", 1), Value::Null);
}

#[test]
fn a_calibration_never_lowers_a_target_and_is_exact_past_what_it_reached() {
    let steps = [(0.5, 0.8), (0.99, 0.9)].map(|(aim, recall)| CalibrationStep { aim, recall });
    let mut calibration = Calibration { k: 10, queries: 100, steps: steps.to_vec() };
    assert_eq!([0.3, 0.7, 0.85, 0.9, 0.91].map(|target| calibration.aim(target)), [0.5, 0.7, 0.99, 0.99, 1.0]);

    let sandbox = Sandbox::with_index(&points_on_a_line(3));
    let mut writer = Index::open(sandbox.path("ix")).unwrap().writer().unwrap();
    assert!(writer.commit_calibration("w", Some(calibration.clone())).is_err());
    writer.commit_calibration("v", Some(calibration.clone())).unwrap();
    assert!(sandbox.succeed("search ix --like 0 --explain").contains("calibrated to aim for 1\n"));
    // JSON has no such number, so the commit could not be read.
    calibration.steps[0].recall = f64::NAN;
    assert!(writer.commit_calibration("v", Some(calibration)).is_err());
    sandbox.fail("eval ix --calibrate", &["another writer", "--wait"]);
}

#[test]
fn other_methods_get_temporary_indexes_and_every_curve_is_drawn() {
    let (sandbox, mut random) = (Sandbox::new(), Rng::with_seed(2));
    let record =
        |id| json!({"id": format!("k{id}"), "<v>": (id % 9 > 0).then(|| [0; 4].map(|_| random.u8(..)))}).to_string();
    sandbox.write("rows.jsonl", Vec::from_iter((0..600).map(record)).join("\n"));
    sandbox.succeed("add ix rows.jsonl --key id --similar <v>=l1:napp");
    let before = sandbox.json("stats ix");

    let call = "eval ix --method scan,napp,surrogate-text,scan --recall 0.99,0.5 -k 3 --sample 50";
    let report = sandbox.json(&format!("{call} --plot recall.svg"));
    assert_eq!([&report["field"], &report["k"], &report["queries"]], [&json!("<v>"), &json!(3), &json!(50)]);
    assert_eq!(column(&report["methods"], "method"), ["scan", "napp", "surrogate-text"]);
    assert_eq!(
        Vec::from_iter(column(&report["methods"], "build_seconds").iter().map(Value::is_null)),
        [false, true, false]
    );
    for curve in report["methods"].as_array().unwrap() {
        assert_eq!(column(&curve["points"], "target"), [0.5, 0.99]);
        assert!(curve["points"][1]["recall"].as_f64().unwrap() > 0.95, "{curve}");
    }
    assert_eq!(column(&report["methods"][0]["points"], "recall"), [1.0, 1.0]);

    let plot = sandbox.read("recall.svg");
    assert!(["&lt;v&gt;", "scan", "napp", "surrogate-text", "exact"].iter().all(|text| plot.contains(text)), "{plot}");
    // Seven points, and four in the legend.
    assert_eq!(plot.matches("<circle").count(), 11);
    assert_eq!(sandbox.names(), ["ix", "recall.svg", "rows.jsonl"]);
    assert_eq!(sandbox.json("stats ix"), before);
}

#[test]
fn what_cannot_be_measured_is_refused_and_leaves_nothing() {
    let sandbox = Sandbox::with_index(&points_on_a_line(20));
    sandbox.write("wide.jsonl", "[1, 2]\n[1, 2, 3]\n");
    sandbox.write("none.jsonl", "");
    sandbox.fail("eval ix --queries v=wide.jsonl --plot a.svg", &["wide.jsonl: line 2", "it has 3 values"]);
    sandbox.fail("eval ix --queries v=none.jsonl", &["none.jsonl: it holds no query"]);
    sandbox.fail("eval ix --field w", &["no similarity field \"w\""]);
    sandbox.fail("eval ix --method inverted-file", &["inverted-file does not index this distance"]);
    sandbox.fail("eval ix --calibrate", &["needs 100 queries, not 20"]);
    sandbox.fail("eval ix --plot absent/a.svg", &["cannot write absent/a.svg"]);
    sandbox.fail("eval absent", &["no index in absent"]);
    for flags in ["--method fast", "--plot a.png", "--recall 0", "-k 0", "--sample 0", "--calibrate --uncalibrate"] {
        assert_eq!(sandbox.run(&format!("eval ix {flags}")).0, 2, "{flags}");
    }
    assert_eq!(sandbox.names(), ["first.jsonl", "ix", "none.jsonl", "wide.jsonl"]);
    assert_eq!(sandbox.json("eval ix -k 18446744073709551615 --recall 0.9")["k"], 20);

    sandbox.succeed("delete ix --filter id:>0");
    sandbox.fail("eval ix", &["too few documents"]);
    sandbox.succeed("delete ix 0");
    sandbox.fail("eval ix", &["no document has an object in the field \"v\""]);
}
