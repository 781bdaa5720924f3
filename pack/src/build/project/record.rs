//! The fingerprints of a build's inputs and outputs, which say whether it must run again.
//!
//! The first line is the hash of how the build was started. The second is the assembly, or is empty if the build has
//! inputs that are not listed. Each other line is a fingerprint and its input.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::input::{Fingerprint, Input};
use super::log::Inputs;
use crate::cache::Key;
use crate::error::{About, Result};
use crate::files;

#[derive(Debug, PartialEq, Eq)]
pub enum State {
    /// With the assembly.
    UpToDate(PathBuf),
    /// MSBuild will see what has changed, if anything has.
    NeedsBuild,
    /// MSBuild compares only the ages of files, and could keep an old result.
    NeedsCleanBuild,
}

pub struct Record {
    path: PathBuf,
    recipe: String,
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|metadata| metadata.modified()).ok()
}

fn may_have_changed_since(start: SystemTime, fingerprint: &Fingerprint) -> bool {
    let Some(change) = fingerprint.last_change else { return false };
    // Some file systems round times down, by up to two seconds.
    let is_rounded = change.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|age| age.subsec_nanos() == 0);
    change + Duration::from_secs(if is_rounded { 2 } else { 0 }) > start
}

impl Record {
    pub fn in_folder(artifacts: &Path, recipe: &Key) -> Self {
        Self { path: artifacts.join("record.txt"), recipe: recipe.name() }
    }

    pub fn state(&self) -> State {
        self.compare().unwrap_or(State::NeedsCleanBuild)
    }

    /// `None` if there is no record, or a change that MSBuild could overlook.
    fn compare(&self) -> Option<State> {
        let (text, written) = (fs::read_to_string(&self.path).ok()?, modified(&self.path)?);
        let mut lines = text.lines();
        lines.next().filter(|recipe| *recipe == self.recipe)?;
        let assembly = lines.next()?;
        let mut is_current = !assembly.is_empty();
        for line in lines {
            let (hash, words) = line.split_once(' ')?;
            let (kind, name) = words.split_once(' ')?;
            let input = Input::parse(kind, name)?;
            if input.fingerprint()?.hash == hash {
                continue;
            }
            match input {
                Input::Source(path) if modified(&path)? > written => is_current = false,
                _ => return None,
            }
        }
        Some(if is_current { State::UpToDate(assembly.into()) } else { State::NeedsBuild })
    }

    /// Records a build that began at `started`, and made `assembly` and the files beside it.
    pub fn write(&self, inputs: &Inputs, assembly: &Path, started: SystemTime) -> Result<()> {
        let fingerprinted = |input: Input| Some((input.fingerprint()?, input));
        let mut entries: Vec<_> = inputs.known.iter().cloned().filter_map(fingerprinted).collect();
        let is_complete = inputs.is_complete && entries.len() == inputs.known.len();
        // The build may have read the file before it was edited. Only custom targets edit their own inputs.
        if is_complete && entries.iter().any(|(fingerprint, _)| may_have_changed_since(started, fingerprint)) {
            return if self.path.exists() { fs::remove_file(&self.path).at(&self.path) } else { Ok(()) };
        }
        let outputs = files::list(&assembly.with_file_name(""));
        entries.extend(outputs.into_iter().map(Input::Source).filter_map(fingerprinted));

        let assembly = if is_complete { assembly } else { Path::new("") };
        let mut text = format!("{}\n{}\n", self.recipe, assembly.display());
        text.extend(entries.iter().map(|(fingerprint, input)| format!("{} {}\n", fingerprint.hash, input.words())));
        // Part of a record would pass for a whole one.
        let unfinished = self.path.with_added_extension("new");
        files::write(&unfinished, text)?;
        fs::rename(&unfinished, &self.path).at(&self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A build of `project/a.cs`, which looked for `project/absent.props`.
    struct Build(tempfile::TempDir);

    impl Build {
        const FAR: Duration = Duration::from_secs(3600);

        fn new(is_complete: bool, started: SystemTime) -> Self {
            let build = Self(tempfile::tempdir().unwrap());
            ["project/a.cs", "output/a.dll"].into_iter().for_each(|name| build.write(name, SystemTime::now()));
            let known = [
                Input::Source(build.path("project/a.cs")),
                Input::Setting(build.path("absent.props")),
                Input::ProjectFolder(build.path("project")),
            ];
            let inputs = Inputs { known: known.into(), is_complete };
            build.record("").write(&inputs, &build.path("output/a.dll"), started).unwrap();
            build
        }

        fn path(&self, name: &str) -> PathBuf {
            self.0.path().join(name)
        }

        fn write(&self, name: &str, modified: SystemTime) {
            fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
            fs::File::create(self.path(name)).unwrap().set_modified(modified).unwrap();
        }

        fn record(&self, recipe: &str) -> Record {
            Record::in_folder(self.0.path(), &Key::default().with(recipe))
        }
    }

    #[test]
    fn only_a_newer_source_is_left_to_msbuild() {
        let (past, future) = (SystemTime::now() - Build::FAR, SystemTime::now() + Build::FAR);
        for (name, modified, expected) in [
            ("project/a.cs", future, State::NeedsBuild),
            ("project/a.cs", past, State::NeedsCleanBuild),
            ("project/inner/b.cs", future, State::NeedsCleanBuild),
            ("absent.props", future, State::NeedsCleanBuild),
            ("output/a.dll", past, State::NeedsCleanBuild),
        ] {
            let build = Build::new(true, future);
            build.write(name, modified);
            assert_eq!(build.record("").state(), expected, "{name}");
        }
    }

    #[test]
    fn a_build_stays_current_until_an_input_goes() {
        let future = SystemTime::now() + Build::FAR;
        let build = Build::new(true, future);
        ["project/obj/b.cs", "project/.vs/b.cs"].into_iter().for_each(|name| build.write(name, future));
        assert_eq!(build.record("").state(), State::UpToDate(build.path("output/a.dll")));
        assert_eq!(build.record("another command").state(), State::NeedsCleanBuild);
        fs::remove_file(build.path("project/a.cs")).unwrap();
        assert_eq!(build.record("").state(), State::NeedsCleanBuild);
    }

    #[test]
    fn unknown_inputs_and_edits_during_the_build_are_never_current() {
        assert_eq!(Build::new(false, SystemTime::now() + Build::FAR).record("").state(), State::NeedsBuild);
        assert_eq!(Build::new(true, SystemTime::now() - Build::FAR).record("").state(), State::NeedsCleanBuild);
    }
}
