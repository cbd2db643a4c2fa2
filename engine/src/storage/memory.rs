//! How much memory Linux lets this process use, the cache of its files included.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

/// The least of the machine's memory and the limits of the process's control groups.
pub(super) static ALLOWED_BYTES: LazyLock<u64> = LazyLock::new(|| {
    let read = |file| fs::read_to_string(file).unwrap_or_default();
    let groups = group_limit(&read("/proc/self/cgroup"), Path::new("/sys/fs/cgroup"));
    machine_bytes(&read("/proc/meminfo")).into_iter().chain(groups).min().unwrap_or(u64::MAX)
});

fn machine_bytes(meminfo: &str) -> Option<u64> {
    let total = meminfo.lines().find_map(|line| line.strip_prefix("MemTotal:"))?;
    Some(total.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}

/// Each line of `groups` is `NUMBER:CONTROLLERS:PATH`, with no controller in version 2. Those above a group bind it too.
fn group_limit(groups: &str, root: &Path) -> Option<u64> {
    let of_line = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (root, file) = match controllers {
            "" => (root.to_owned(), "memory.max"),
            "memory" => (root.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let limit = |group: &Path| fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse::<u64>().ok();
        Path::new(group).ancestors().filter_map(limit).min()
    };
    groups.lines().filter_map(of_line).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_limit_of_a_group_and_those_above_it_counts() {
        let root = tempfile::tempdir().unwrap();
        for (file, limit) in
            [("a/b/memory.max", "max\n"), ("a/memory.max", "700\n"), ("memory/memory.limit_in_bytes", "500\n")]
        {
            let file = root.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(&file, limit)).unwrap();
        }
        let limits =
            ["0::/a/b\n", "4:memory:/unseen\n1:cpu:/a\n", "0::/\n"].map(|groups| group_limit(groups, root.path()));
        assert_eq!(limits, [Some(700), Some(500), None]);
        assert_eq!(machine_bytes("MemTotal:    3 kB\nMemFree: 1 kB\n"), Some(3 << 10));
    }
}
