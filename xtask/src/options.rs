//! The options that several of xtask's own jobs take.

use cilica_launch::options::seconds;
use cilica_pack::BuildConfiguration;
use clap::Args;
use std::time::Duration;

#[derive(Args)]
pub struct BuildOptions {
    /// Compile the program as Debug or Release
    #[arg(short, long, value_name = "NAME", default_value_t)]
    pub configuration: BuildConfiguration,
}

#[derive(Args)]
pub struct HangTimeout {
    /// Take a program that runs this long to hang
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = seconds)]
    pub timeout: Duration,
}
