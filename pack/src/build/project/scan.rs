//! What the text of an MSBuild file says of its inputs. Whatever is not understood here makes the inputs unknown.

use std::path::{Path, PathBuf};

use super::input::Input;
use crate::build::xml::{self, Element};

/// The property functions that read only their arguments, or files that are inputs of every project. In lower case.
const HARMLESS_FUNCTIONS: [&str; 9] = [
    "msbuild]::ensuretrailingslash(",
    "msbuild]::getpathoffileabove('directory.build.props', '$(msbuildthisfiledirectory)../')",
    "msbuild]::getpathoffileabove('directory.build.targets', '$(msbuildthisfiledirectory)../')",
    "msbuild]::isosplatform(",
    "msbuild]::istargetframeworkcompatible(",
    "msbuild]::normalizedirectory(",
    "msbuild]::normalizepath(",
    "msbuild]::version",
    "system.io.path]::combine(",
];

/// The other ways to read the registry, or whether a file exists and how old it is. In lower case.
const OTHER_READS: [&str; 5] = ["$(registry:", "->exists", "modifiedtime", "createdtime", "accessedtime"];

/// The upper-case name of each property that the text reads.
pub fn properties_read(text: &str) -> impl Iterator<Item = String> {
    let is_in_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
    let names = text.split("$(").skip(1).filter_map(move |rest| rest.trim_start().split(|c| !is_in_name(c)).next());
    names.map(str::to_uppercase)
}

/// The folders that the file's wildcards search, and the files whose existence it tests. `None` if it can read more.
///
/// The paths of items are relative to the project that imports the file, whose folder is one of `project_folders`.
pub fn further_inputs(text: &str, file: &Path, project_folders: &[&Path]) -> Option<Vec<Input>> {
    let mut scan = Scan { own_folder: file.parent()?, project_folders, found: Vec::new() };
    xml::elements(text).ok()?.iter().try_for_each(|element| scan.element(element))?;
    Some(scan.found)
}

struct Scan<'a> {
    own_folder: &'a Path,
    project_folders: &'a [&'a Path],
    found: Vec<Input>,
}

impl Scan<'_> {
    fn element(&mut self, element: &Element) -> Option<()> {
        // A wildcard in a property is expanded wherever the property is used.
        let hides_wildcard = element.text.contains('*') && element.name != "DefaultItemExcludes";
        if hides_wildcard || matches!(&*element.name, "Target" | "UsingTask") {
            return None;
        }
        require_pure(&element.text)?;
        for (name, value) in &element.attributes {
            require_pure(value)?;
            match &**name {
                "Condition" => self.existence_tests(value)?,
                "Include" => self.wildcards(value, self.project_folders)?,
                "Project" => self.wildcards(value, &[self.own_folder])?,
                "Exclude" | "Remove" | "Update" => {}
                _ if value.contains('*') => return None,
                _ => {}
            }
        }
        Some(())
    }

    fn wildcards(&mut self, patterns: &str, bases: &[&Path]) -> Option<()> {
        for pattern in patterns.split(';') {
            let Some((fixed, _)) = pattern.split_once(['*', '?']) else { continue };
            // What follows the wildcard could lead out of the folder again.
            if pattern[fixed.len()..].contains("..") {
                return None;
            }
            let path = self.literal(fixed)?;
            let folder = path.rfind('/').map_or("", |slash| &path[..=slash]);
            self.found.extend(bases.iter().map(|base| Input::Tree(base.join(folder))));
        }
        Some(())
    }

    fn existence_tests(&mut self, condition: &str) -> Option<()> {
        for (start, word) in condition.to_ascii_lowercase().match_indices("exists") {
            let arguments = condition[start + word.len()..].trim_start().strip_prefix('(')?;
            let (argument, _) = arguments.trim_start().strip_prefix('\'')?.split_once('\'')?;
            let path = PathBuf::from(self.literal(argument)?);
            let bases = self.project_folders.iter().chain([&self.own_folder]);
            self.found.extend(bases.map(|base| Input::Setting(base.join(&path))));
        }
        Some(())
    }

    /// The path that a text stands for, if no evaluation is needed to tell.
    fn literal(&self, text: &str) -> Option<String> {
        let (start, rest) = match text.trim().strip_prefix("$(MSBuildThisFileDirectory)") {
            Some(rest) => (format!("{}/", self.own_folder.to_str()?), rest),
            None => (String::new(), text.trim()),
        };
        (!rest.contains(['$', '@', '%', ';'])).then(|| start + &rest.replace('\\', "/"))
    }
}

fn require_pure(text: &str) -> Option<()> {
    let text = text.to_lowercase();
    // A static function is written `$([TYPE]::NAME(...))`.
    let mut calls = text.split("$(").skip(1).filter_map(|rest| rest.trim_start().strip_prefix('['));
    let is_harmless = |call: &str| HARMLESS_FUNCTIONS.iter().any(|function| call.starts_with(function));
    let reads_more = OTHER_READS.iter().any(|read| text.contains(read));
    (calls.all(is_harmless) && !reads_more).then_some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scan(body: &str) -> Option<Vec<Input>> {
        let text = format!("\u{feff}<Project>\r\n<!-- <Target/> * -->{body}</Project>");
        further_inputs(&text, Path::new("/top/shared.props"), &[Path::new("/top/app")])
    }

    #[test]
    fn wildcards_and_tests_of_existence_are_followed() {
        let tree = |path: &str| Some(vec![Input::Tree(path.into())]);
        assert_eq!(scan(r#"<Compile Include="a.cs;..\R&amp;D\**\*.cs" Exclude="$(X)/*"/>"#), tree("/top/app/../R&D"));
        assert_eq!(scan(r#"<Compile Include="$(MSBuildThisFileDirectory)lib/a?.cs"/>"#), tree("/top/lib"));
        assert_eq!(scan(r#"<Import Project="parts/*.props"/>"#), tree("/top/parts"));
        let tested = ["/top/app/a", "/top/a"].map(|path| Input::Setting(path.into()));
        assert_eq!(scan(r#"<A Condition="!EXISTS ('a')"/>"#), Some(tested.into()));
        assert_eq!(scan("<A>$([MSBuild]::NormalizePath('$(B)'))</A>"), Some(Vec::new()));
    }

    #[test]
    fn anything_else_makes_the_inputs_unknown() {
        for body in [
            r#"<Target Name="Generate"/>"#,
            r#"<Compile Include="$(Shared)/*.cs"/>"#,
            r#"<PackageReference Include="A" Version="1.*"/>"#,
            r#"<A Condition="Exists('$(B)')"/>"#,
            r#"<A B="$([System.DateTime]::Now)"/>"#,
            "<A>../shared/*.cs</A>",
            "<A>$([System.IO.File]::ReadAllText('a'))</A>",
            "<A>%(B.ModifiedTime)</A>",
            "<A></B>",
        ] {
            assert_eq!(scan(body), None, "{body}");
        }
    }
}
