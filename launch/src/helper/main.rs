//! The helper as a program, for `cargo xtask`. The `cilica` command holds its own.

fn main() -> anyhow::Result<()> {
    <cilica_launch::helper::Job as clap::Parser>::parse().run()
}
