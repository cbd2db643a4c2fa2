//! `pivotry demo`

use crate::examples::shell;
use crate::sandbox::Sandbox;

#[test]
fn the_demo_finds_its_town_and_suggests_commands_that_work() {
    let sandbox = Sandbox::new();
    let printed = sandbox.succeed("demo");
    assert!(printed.contains("1  Little Willowbridge"), "{printed}");

    let recall: f64 = printed.split("recall was ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert!(recall > 0.9, "{printed}");

    let [folder] = sandbox.names().try_into().unwrap();
    assert_eq!(sandbox.documents(&folder), 20_000);
    let suggestions: Vec<_> = printed.lines().filter(|line| line.starts_with("  pivotry ")).collect();
    assert_eq!(suggestions.len(), 4);
    for suggestion in suggestions {
        let (succeeded, printed) = shell(&sandbox, suggestion);
        assert!(succeeded, "{suggestion}: {printed}");
    }
    sandbox.fail(&format!("demo {folder}"), &["not empty"]);
}
