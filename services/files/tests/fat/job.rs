//! A seeded mix of operations, done to a volume and to a model of it.

use cilica_files::{FileSystem, Kind, Node, Time};
use cilica_system::{Errno, Result};
use std::collections::BTreeMap;

/// Each path's bytes, or `None` for a directory. A file starts with bytes that no other has.
pub type Tree = BTreeMap<String, Option<Vec<u8>>>;

pub struct Job {
    random: fastrand::Rng,
    pub tree: Tree,
    /// A file that was deleted while it was open.
    orphan: Option<(Node, Vec<u8>)>,
}

pub fn read_tree(volume: &mut dyn FileSystem) -> Result<Tree> {
    let (mut tree, mut folders) = (Tree::new(), vec![(String::new(), volume.root())]);
    while let Some((path, folder)) = folders.pop() {
        let mut names = Vec::new();
        volume.list(folder, &mut |name, kind| {
            names.push((name.to_owned(), kind));
            Ok(())
        })?;
        for (name, kind) in names {
            let (path, node) = (format!("{path}/{name}"), volume.lookup(folder, &name)?.unwrap());
            let mut bytes = vec![0; volume.status(node)?.length.min(1 << 20) as usize];
            match kind {
                Kind::Directory => {
                    volume.list(node, &mut |_, _| Ok(())).map(|()| folders.push((path.clone(), node)))?
                }
                _ => assert_eq!(volume.read(node, 0, &mut bytes)?, bytes.len()),
            }
            tree.insert(path, (kind == Kind::File).then_some(bytes));
        }
    }
    Ok(tree)
}

fn find(volume: &mut dyn FileSystem, path: &str) -> Result<Node> {
    path.split('/').skip(1).try_fold(volume.root(), |folder, name| volume.lookup(folder, name)?.ok_or(Errno::NOT_FOUND))
}

fn link(volume: &mut dyn FileSystem, node: Node, path: &str) -> Result<()> {
    let (folder, name) = path.rsplit_once('/').unwrap();
    let folder = find(volume, folder)?;
    volume.link(node, folder, name)
}

fn create(volume: &mut dyn FileSystem, path: &str, bytes: Option<&[u8]>) -> Result<()> {
    let node = volume.create(if bytes.is_some() { Kind::File } else { Kind::Directory })?;
    let result = bytes.map_or(Ok(()), |bytes| volume.write(node, 0, bytes)).and_then(|()| link(volume, node, path));
    volume.release(node);
    result
}

impl Job {
    pub fn new(seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), tree: Tree::new(), orphan: None }
    }

    fn existing(&mut self, is_file: bool) -> Option<String> {
        let paths: Vec<_> = self.tree.iter().filter(|(_, bytes)| bytes.is_some() == is_file).collect();
        self.random.choice(paths).map(|(path, _)| path.clone())
    }

    fn any_path(&mut self) -> String {
        let folder = self.existing(false).filter(|_| self.random.u8(..4) > 0).unwrap_or_default();
        let number = self.random.u8(..4);
        match self.random.u8(..8) {
            0..3 => format!("{folder}/f{number}.txt"),
            3..7 => format!("{folder}/Relevé de la température numéro {number} du capteur de la cave.json"),
            _ => format!("{folder}/{}{number}", "n".repeat(220)),
        }
    }

    fn bytes(&mut self) -> Vec<u8> {
        (0..self.random.usize(8..1500)).map(|_| self.random.u8(..)).collect()
    }

    fn has_children(&self, path: &str) -> bool {
        self.tree.keys().any(|other| other.starts_with(&format!("{path}/")))
    }

    /// Does one operation. Gives whether all so far must now survive a power cut.
    pub fn step(&mut self, volume: &mut dyn FileSystem) -> Result<bool> {
        volume.begin(Time(17_000_000_000_000_000));
        let (target, bytes, choice) = (self.any_path(), self.bytes(), self.random.u8(..20));
        let (file, folder) = (self.existing(true), self.existing(false));
        let is_folder = self.tree.get(&target) == Some(&None);
        match (choice, file, folder) {
            (0..5, ..) if !is_folder => {
                create(volume, &target, Some(&bytes))?;
                self.tree.insert(target, Some(bytes));
            }
            (5 | 6, ..) if !self.tree.contains_key(&target) && target.matches('/').count() < 4 => {
                create(volume, &target, None)?;
                self.tree.insert(target, None);
            }
            (7..10, Some(file), _) => {
                let (node, old) = (find(volume, &file)?, self.tree.get_mut(&file).unwrap().as_mut().unwrap());
                let offset = old.len() + if choice == 9 { 700 } else { 0 };
                volume.write(node, offset as u64, &bytes)?;
                old.resize(offset, 0);
                old.extend(bytes);
            }
            (10, Some(file), _) => {
                let node = find(volume, &file)?;
                volume.set_length(node, bytes.len() as u64)?;
                self.tree.get_mut(&file).unwrap().as_mut().unwrap().resize(bytes.len(), 0);
            }
            (11..14, Some(file), _) if !is_folder && file != target => {
                let node = find(volume, &file)?;
                link(volume, node, &target)?;
                let moved = self.tree.remove(&file).unwrap();
                self.tree.insert(target, moved);
            }
            (14, _, Some(folder)) if !target.starts_with(&folder) && !self.tree.contains_key(&target) => {
                let node = find(volume, &folder)?;
                link(volume, node, &target)?;
                let moved = |path: String| match path.strip_prefix(&folder) {
                    Some(rest) if rest.is_empty() || rest.starts_with('/') => format!("{target}{rest}"),
                    _ => path,
                };
                self.tree =
                    std::mem::take(&mut self.tree).into_iter().map(|(path, bytes)| (moved(path), bytes)).collect();
            }
            (15 | 16, Some(file), _) => {
                let node = find(volume, &file)?;
                volume.retain(node);
                volume.unlink(node)?;
                let old = self.tree.remove(&file).flatten().unwrap();
                self.close_orphan(volume)?;
                self.orphan = Some((node, old));
            }
            (17, _, Some(folder)) if !self.has_children(&folder) => {
                let node = find(volume, &folder)?;
                volume.unlink(node)?;
                self.tree.remove(&folder);
            }
            (18, ..) => return volume.sync().map(|()| true),
            (19, ..) => return self.finish(volume).map(|()| true),
            _ => {}
        }
        Ok(false)
    }

    fn close_orphan(&mut self, volume: &mut dyn FileSystem) -> Result<()> {
        let Some((node, expected)) = self.orphan.take() else { return Ok(()) };
        let mut bytes = vec![0; expected.len()];
        volume.read(node, 0, &mut bytes)?;
        assert_eq!(bytes, expected);
        volume.release(node);
        Ok(())
    }

    pub fn finish(&mut self, volume: &mut dyn FileSystem) -> Result<()> {
        self.close_orphan(volume).and_then(|()| volume.rest())
    }
}
