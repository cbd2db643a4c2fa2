//! Other processes that write, and die. Each test runs itself as the child.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::Duration;
use std::{env, io, thread};

use pivotry::{Error, Index, Similarity};

use crate::support::*;

const FOLDER_VARIABLE: &str = "PIVOTRY_TEST_CHILD_FOLDER";

/// This test binary in another process. It reports on standard error, and is killed when dropped.
struct Peer {
    process: Child,
    reports: Lines<BufReader<ChildStderr>>,
}

impl Peer {
    fn spawn(test: &str, index: &Index) -> Self {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args([&format!("processes::{test}"), "--exact", "--nocapture"]).env(FOLDER_VARIABLE, index.path());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        Self { reports: BufReader::new(process.stderr.take().unwrap()).lines(), process }
    }

    /// The index to work on, if this process is a peer.
    fn assignment() -> Option<Index> {
        env::var_os(FOLDER_VARIABLE).map(|folder| Index::open(folder).unwrap())
    }

    fn report(&mut self) -> String {
        self.reports.next().unwrap().unwrap()
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn add_one(index: &Index, key: i64) {
    let mut writer = index.writer().unwrap();
    writer.upsert(point(key, key as f32)).unwrap();
    writer.commit().unwrap();
    writer.close().unwrap();
}

#[test]
fn writers_in_turn_lose_no_row_and_leak_no_file() {
    if let Some(index) = Peer::assignment() {
        return io::stdin().lines().for_each(|key| {
            add_one(&index, key.unwrap().parse().unwrap());
            eprintln!("added");
        });
    }
    let (_folder, index) = new_index(schema(Similarity::l2(2)));
    let mut peer = Peer::spawn("writers_in_turn_lose_no_row_and_leak_no_file", &index);
    for key in (0..40).step_by(2) {
        add_one(&index, key);
        writeln!(peer.process.stdin.as_mut().unwrap(), "{}", key + 1).unwrap();
        assert_eq!(peer.report(), "added");
        assert_eq!(index.searcher().unwrap().len(), key as usize + 2);
    }
    index.writer().unwrap().merge().unwrap();
    assert_eq!(all_keys(&index.searcher().unwrap()), integers(0..40));
    assert_no_stray_files(&index);
}

#[test]
fn a_killed_writer_leaves_whole_commits_no_lock_and_no_stray_file() {
    if let Some(index) = Peer::assignment() {
        // Each commit moves all of the last ten points, and so never changes the order.
        let mut writer = index.writer().unwrap();
        for round in 1..10_000 {
            (190..200).for_each(|key| assert!(writer.upsert(point(key, 1_000.0 * round as f32)).is_ok()));
            writer.commit().unwrap();
            eprintln!("{round}");
            writer.merge().unwrap();
        }
        return;
    }
    for delay in [0, 1, 2, 3, 5, 8, 13, 21] {
        let (folder, index) = new_index(schema(Similarity::l2(2)));
        let mut writer = index.writer().unwrap();
        (0..200).for_each(|key| assert!(writer.upsert(point(key, key as f32)).is_ok()));
        writer.commit().unwrap();
        assert!((0..20).all(|key| writer.delete(key).unwrap()));
        writer.commit().unwrap();
        writer.close().unwrap();

        let mut peer = Peer::spawn("a_killed_writer_leaves_whole_commits_no_lock_and_no_stray_file", &index);
        assert_eq!([peer.report(), peer.report()], ["1", "2"]);
        assert!(matches!(index.writer(), Err(Error::Locked(_))));
        thread::sleep(Duration::from_millis(delay));
        drop(peer);

        let mut writer = Index::open(folder.path()).unwrap().writer().unwrap();
        assert!(writer.delete(20).unwrap());
        writer.commit().unwrap();
        writer.merge().unwrap();
        writer.close().unwrap();
        let searcher = Index::open(folder.path()).unwrap().searcher().unwrap();
        assert_eq!(all_keys(&searcher), integers(21..200));
        let x = |key| searcher.get(key).unwrap().unwrap().objects("v").next().unwrap().to_f64s()[0];
        assert!(x(190) >= 2_000.0, "a commit that had returned is lost");
        assert!((190..200).all(|key| x(key) == x(190)), "half a commit is there");
        assert_no_stray_files(&index);
    }
}
