//! Which project a folder or a solution stands for.

use std::path::{Path, PathBuf};

use super::xml;
use crate::error::{About, Error, Result};
use crate::files;

pub struct Project {
    pub file: PathBuf,
    /// The solution that it was found through.
    pub solution: Option<PathBuf>,
}

fn is_project(path: &Path) -> bool {
    matches!(&*files::extension(path), "csproj" | "fsproj" | "vbproj")
}

fn is_solution(path: &Path) -> bool {
    matches!(&*files::extension(path), "sln" | "slnx")
}

fn files_in(folder: &Path, is_wanted: fn(&Path) -> bool) -> Vec<PathBuf> {
    files::list(folder).into_iter().filter(|path| is_wanted(path)).collect()
}

impl Project {
    pub fn at(file: &Path) -> Self {
        Self { file: file.to_owned(), solution: None }
    }

    /// The project in `folder`, or else the program of its one solution, or else that among its subfolders.
    pub fn in_folder(folder: &Path) -> Result<Self> {
        let own = files_in(folder, is_project);
        if !own.is_empty() {
            return the_program(&own, folder, "folder").map(Self::at);
        }
        let nested: Vec<_> = files::list(folder).iter().flat_map(|inner| files_in(inner, is_project)).collect();
        let nested = the_program(&nested, folder, "folder").map(Self::at);
        match &files_in(folder, is_solution)[..] {
            [solution] => Self::in_solution(solution).or_else(|error| nested.or(Err(error))),
            [] => nested,
            several => nested.or(Err(ambiguity(folder, "folder", "solutions", several))),
        }
    }

    /// The one program among a solution's projects.
    pub fn in_solution(solution: &Path) -> Result<Self> {
        let bytes = files::read_input(solution)?;
        let text = String::from_utf8_lossy(&bytes);
        let listed = match &*files::extension(solution) {
            "slnx" => paths_in_slnx(&text).in_input(solution)?,
            _ => paths_in_sln(&text),
        };
        let paths = listed.iter().map(|path| solution.with_file_name(path.replace('\\', "/")));
        let projects: Vec<_> = paths.filter(|path| is_project(path)).collect();
        let file = the_program(&projects, solution, "solution").map_err(|ambiguous| {
            let missing = projects.iter().find(|project| !project.is_file());
            missing.map_or(ambiguous, |it| Error::refused(solution, format!("its project {} is missing", it.display())))
        })?;
        Ok(Self { file: file.to_owned(), solution: Some(solution.to_owned()) })
    }
}

/// From lines of the form `Project("{KIND}") = "NAME", "PATH", "{ID}"`.
fn paths_in_sln(text: &str) -> Vec<String> {
    let entries = text.lines().filter(|line| line.trim_start().starts_with("Project("));
    entries.filter_map(|line| line.split('"').nth(5)).map(str::to_owned).collect()
}

fn paths_in_slnx(text: &str) -> quick_xml::Result<Vec<String>> {
    let entries = xml::elements(text)?.into_iter().filter(|element| element.name == "Project");
    Ok(entries.filter_map(|entry| entry.attribute("Path").map(str::to_owned)).collect())
}

/// The only project, or the only one that is a program. `holder` is the folder or solution, and `kind` says which.
fn the_program<'a>(projects: &'a [PathBuf], holder: &Path, kind: &str) -> Result<&'a Path> {
    let is_program = |project: &&PathBuf| {
        let bytes = files::read_input(project).unwrap_or_default();
        String::from_utf8_lossy(&bytes).to_lowercase().contains("<outputtype>exe<")
    };
    let programs: Vec<_> = projects.iter().filter(is_program).collect();
    match (projects, &programs[..]) {
        ([], _) => Err(Error::refused(holder, format!("the {kind} holds no .csproj, .fsproj or .vbproj file"))),
        ([project], _) | (_, &[project]) => Ok(project),
        _ => Err(ambiguity(holder, kind, "projects", projects)),
    }
}

fn ambiguity(holder: &Path, kind: &str, what: &str, choices: &[PathBuf]) -> Error {
    let names: Vec<_> = choices.iter().map(|choice| choice.display().to_string()).collect();
    Error::refused(holder, format!("the {kind} holds several {what}; name one: {}", names.join(", ")))
}
