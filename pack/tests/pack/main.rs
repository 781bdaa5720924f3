//! Tests of the `cilica` command and the library, as their users meet them.

mod bad_input;
mod check;
mod configuration;
mod images;
mod mutation;
mod new;
mod precompiled;
mod projects;
mod rebuilds;
mod released;
mod run;
mod solutions;
mod sources;
mod support;
mod tools;
