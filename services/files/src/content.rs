//! The files of a program's image, as a tree.

use crate::memory::MemoryFileSystem;
use crate::{FileSystem, Kind, Node, Time};
use alloc::format;
use cilica_metadata::image::{Image, ImageFile, SectionKind};
use cilica_system::{Errno, Result};
use runtime_core::Platform;

pub const APPLICATION: &str = "app";
pub const TEMPORARY: &str = "tmp";
const HOME: &str = "root";
/// The overlay gives each assembly of the class library a `Location` there.
const CLASS_LIBRARY: &str = "usr/share/dotnet";
const SYSTEM: &str = "usr";

pub struct Content<'a> {
    pub files: MemoryFileSystem<'a>,
    image: &'a [u8],
    has_application: bool,
    has_system: bool,
}

impl<'a> Content<'a> {
    pub fn new(platform: &'a dyn Platform, image: &'a [u8]) -> Self {
        let files = MemoryFileSystem::new(platform, usize::MAX, Time(0));
        Self { files, image, has_application: false, has_system: false }
    }

    /// Makes sure that this name of the root is there, if it ever will be. Few programs look at the system's files.
    pub fn prepare(&mut self, name: Option<&str>) -> Result<()> {
        if !self.has_application {
            for name in [APPLICATION, TEMPORARY, HOME] {
                self.directory(name)?;
            }
            self.add_files(true)?;
            self.has_application = true;
        }
        if !self.has_system && name.is_none_or(|name| name == SYSTEM) {
            self.add_files(false)?;
            self.has_system = true;
        }
        Ok(())
    }

    fn add_files(&mut self, are_users: bool) -> Result<()> {
        let image = Image::parse_any_interface(self.image).or(Err(Errno::DAMAGED))?;
        let (section, base, assemblies) = match are_users {
            true => (image.find_section(SectionKind::CONTENT, image.main()), APPLICATION, APPLICATION),
            false => (image.find_section(SectionKind::SYSTEM_FILES, Image::CORE_LIBRARY), "", CLASS_LIBRARY),
        };
        for index in (0..image.assembly_count()).filter(|&index| index != Image::OVERLAY) {
            let assembly = image.assembly(index).or(Err(Errno::DAMAGED))?;
            if assembly.is_user() == are_users {
                let path = format!("{}.dll", assembly.name());
                self.add(assemblies, &path, 0, assembly.bytes())?;
            }
        }
        ImageFile::all_in(section.unwrap_or_default()).try_for_each(|file| {
            file.or(Err(Errno::DAMAGED)).and_then(|file| self.add(base, file.path, file.modified, file.bytes))
        })
    }

    fn add(&mut self, base: &str, path: &str, modified: u32, bytes: &'a [u8]) -> Result<()> {
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
        let time = Time(i64::from(modified) * Time::TICKS_PER_SECOND);
        self.files.begin(time);
        let (directory, node) = (self.directory(&format!("{base}/{folders}"))?, self.files.create(Kind::File)?);
        self.files.lend(node, bytes)?;
        self.name(node, directory, name)
    }

    fn directory(&mut self, path: &str) -> Result<Node> {
        path.split('/').filter(|name| !name.is_empty()).try_fold(self.files.root(), |parent, name| {
            if let Some(known) = self.files.lookup(parent, name)? {
                return Ok(known);
            }
            let node = self.files.create(Kind::Directory)?;
            self.name(node, parent, name).map(|()| node)
        })
    }

    fn name(&mut self, node: Node, directory: Node, name: &str) -> Result<()> {
        self.files.link(node, directory, name)?;
        self.files.release(node);
        Ok(())
    }
}
