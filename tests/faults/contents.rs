//! The files of a disk in memory, how much of them is durable, and what a crash may leave.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;

/// Paths start at the disk's root. A clone is cheap, and is what the death of a process leaves.
#[derive(Clone, Default)]
pub struct Contents {
    files: Vec<File>,
    names: Names,
    durable_names: Names,
    unsynced: Vec<Change>,
}

type Names = BTreeMap<Arc<Path>, Node>;

#[derive(Clone, Copy, PartialEq)]
enum Node {
    Folder,
    File(usize),
}

#[derive(Clone, Default)]
pub struct File {
    bytes: Arc<Vec<u8>>,
    durable: usize,
    has_failed_a_sync: bool,
}

/// A creation, a removal or, with both halves, a rename.
#[derive(Clone)]
struct Change {
    gone: Option<Arc<Path>>,
    made: Option<(Arc<Path>, Node)>,
}

impl Change {
    fn apply(&self, names: &mut Names) {
        self.gone.iter().for_each(|path| _ = names.remove(path));
        names.extend(self.made.clone());
    }

    fn is_in(&self, folder: &Path) -> bool {
        self.gone.iter().chain(self.made.iter().map(|(path, _)| path)).all(|path| path.parent() == Some(folder))
    }
}

impl File {
    pub fn append(&mut self, bytes: &[u8]) {
        Arc::make_mut(&mut self.bytes).extend(bytes);
    }

    /// As on Linux, a failure drops the bytes on their way to the disk. They can still be read, and later syncs succeed.
    pub fn sync(&mut self, fails: bool) {
        self.has_failed_a_sync |= fails;
        if !self.has_failed_a_sync {
            self.durable = self.bytes.len();
        }
    }

    fn after_a_crash(&self, random: &mut Rng, fate: u8) -> Self {
        let mut bytes = self.bytes.clone();
        if self.durable < bytes.len() {
            let bytes = Arc::make_mut(&mut bytes);
            let start = random.usize(self.durable..bytes.len());
            let stretch = start..=random.usize(start..bytes.len());
            match fate {
                0 => bytes.truncate(self.durable),
                1 => bytes.truncate(start),
                2 => bytes[stretch].fill(0),
                3 => bytes[stretch].iter_mut().for_each(|byte| *byte ^= random.u8(1..)),
                _ => {}
            }
        }
        Self { durable: bytes.len(), bytes, has_failed_a_sync: false }
    }
}

impl Contents {
    /// Returns the file's number.
    pub fn create(&mut self, path: &Path) -> io::Result<usize> {
        self.require_folder(path.parent().unwrap())?;
        if let Some(&Node::File(old)) = self.names.get(path) {
            self.files[old].durable = 0; // It is cut in place.
        }
        self.change(None, Some((path, Node::File(self.files.len()))));
        self.files.push(File::default());
        Ok(self.files.len() - 1)
    }

    pub fn create_folder(&mut self, path: &Path) -> io::Result<()> {
        self.require_folder(path.parent().unwrap())?;
        self.node(path).map_or(Ok(()), |_| Err(ErrorKind::AlreadyExists))?;
        self.change(None, Some((path, Node::Folder)));
        Ok(())
    }

    pub fn file(&mut self, number: usize) -> &mut File {
        &mut self.files[number]
    }

    /// A folder has none.
    pub fn bytes(&self, path: &Path) -> io::Result<&[u8]> {
        Ok(if let Node::File(number) = self.node(path)? { &self.files[number].bytes } else { &[] })
    }

    pub fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        self.node(from).map(|node| self.change(Some(from), Some((to, node))))
    }

    pub fn remove(&mut self, path: &Path) -> io::Result<()> {
        self.node(path).map(|_| self.change(Some(path), None))
    }

    pub fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        self.require_folder(folder)?;
        let paths = self.names.keys().filter(|path| path.parent() == Some(folder));
        Ok(paths.map(|path| path.file_name().unwrap().to_str().unwrap().to_owned()).collect())
    }

    pub fn sync_folder(&mut self, folder: &Path) -> io::Result<()> {
        self.require_folder(folder)?;
        self.unsynced
            .extract_if(.., |change| change.is_in(folder))
            .for_each(|done| done.apply(&mut self.durable_names));
        Ok(())
    }

    pub fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.names.iter().filter(|(_, node)| **node == Node::Folder).map(|(path, _)| path.to_path_buf())
    }

    /// Every path, with its bytes.
    pub fn entries(&self) -> impl Iterator<Item = (&Path, &[u8])> {
        self.names.keys().map(|path| (&**path, self.bytes(path).unwrap()))
    }

    pub fn has_unsynced_rename(&self) -> bool {
        self.unsynced.iter().any(|change| change.gone.is_some() && change.made.is_some())
    }

    /// What a loss of power leaves. Seed 0 loses all that is unsynced, and seed 1 only the bytes. The others undo any
    /// of the changes of names, and drop, tear, zero, garble or keep each file's bytes.
    pub fn after_a_crash(&self, seed: u64) -> Self {
        let (mut random, mut names, mut files) = (Rng::with_seed(seed), self.durable_names.clone(), Vec::new());
        let kept = if seed < 2 { seed as f32 } else { random.choice([0.2, 0.5, 0.8]).unwrap() };
        self.unsynced.iter().filter(|_| random.f32() < kept).for_each(|change| change.apply(&mut names));
        let known = names.clone();
        names.retain(|path, _| path.ancestors().all(|above| above.as_os_str().is_empty() || known.contains_key(above)));
        for node in names.values_mut() {
            if let Node::File(number) = node {
                let fate = if seed < 2 { 0 } else { random.u8(..5) };
                files.push(self.files[*number].after_a_crash(&mut random, fate));
                *number = files.len() - 1;
            }
        }
        Self { files, durable_names: names.clone(), names, unsynced: Vec::new() }
    }

    fn change(&mut self, gone: Option<&Path>, made: Option<(&Path, Node)>) {
        let change = Change { gone: gone.map(Arc::from), made: made.map(|(path, node)| (path.into(), node)) };
        change.apply(&mut self.names);
        self.unsynced.push(change);
    }

    fn node(&self, path: &Path) -> io::Result<Node> {
        let root = path.as_os_str().is_empty().then_some(Node::Folder);
        Ok(root.or(self.names.get(path).copied()).ok_or(ErrorKind::NotFound)?)
    }

    fn require_folder(&self, path: &Path) -> io::Result<()> {
        if self.node(path)? == Node::Folder { Ok(()) } else { Err(ErrorKind::NotADirectory.into()) }
    }
}

#[test]
fn crashes_keep_what_is_durable_and_do_anything_to_the_rest() {
    let (mut contents, [old, next, doubtful]) = (Contents::default(), ["old", "next", "doubtful"].map(Path::new));
    for (path, syncs) in [(old, &[false][..]), (next, &[false]), (doubtful, &[true, false])] {
        let number = contents.create(path).unwrap();
        contents.file(number).append(&path.as_os_str().as_encoded_bytes()[..2]);
        syncs.iter().for_each(|&fails| contents.file(number).sync(fails));
    }
    contents.sync_folder(Path::new("")).unwrap();
    contents.rename(next, old).unwrap();
    contents.remove(doubtful).unwrap();

    let images = Vec::from_iter((0..300).map(|seed| contents.after_a_crash(seed)));
    let read = |image, path| Contents::bytes(image, path).ok();
    let names = images.iter().map(|image| (read(image, old), read(image, next), read(image, doubtful).is_some()));
    let [ol, ne] = [b"ol", b"ne"].map(|bytes| Some(&bytes[..]));
    let expected = [(ol, ne, true), (ol, ne, false), (ne, None, true), (ne, None, false)];
    assert_eq!(std::collections::BTreeSet::from_iter(names), expected.into());
    let fates = Vec::from_iter(images.iter().filter_map(|image| read(image, doubtful)));
    assert!([&b""[..], b"d", b"d\0", b"\0o", b"do"].iter().all(|fate| fates.contains(fate)));
    assert!(fates.iter().any(|bytes| bytes.iter().any(|byte| !b"do\0".contains(byte))));
}
