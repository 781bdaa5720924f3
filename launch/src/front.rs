//! What differs between an installed command and a checkout.

use crate::kernel::Kernel;
use crate::options::{Board, RunOptions};
use crate::tools::Tools;
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::process::Command;

pub trait Front {
    fn tools(&self) -> &Tools;

    /// The image for a run with these options, of this program or else of the default one.
    fn image(&self, program: Option<&Path>, options: &RunOptions) -> Result<PathBuf>;

    /// The kernel that runs programs on this board.
    fn kernel(&self, board: Board) -> Result<Kernel>;

    /// A command that takes the arguments of `helper::Job`.
    fn helper(&self) -> Result<Command>;
}
