//! The command line: reads options and files, wires the other crates together, and shows results.
//!
//! Each command is a file in `commands`. Data goes to stdout and all else to stderr, both through
//! `terminal`. Nothing here decides what happens to a resource: that is the engine's job.

mod author;
mod cloud;
mod commands;
mod embedded;
mod files;
mod guest_logs;
mod guest_port;
mod guest_server;
mod guests;
mod heap;
mod left_runs;
mod lint;
mod listing;
mod logging;
mod operation;
mod options;
mod person;
mod project;
mod query;
mod questions;
mod queue;
mod refusal;
mod render;
mod rules;
mod sandbox_names;
mod saved_plan;
mod signals;
mod source;
mod state;
mod strict;
mod terminal;
mod testing;
mod tips;
mod workspace;

use std::process::ExitCode;
use std::thread;

use clap::Parser;

use commands::Command;
use options::Options;

/// Templates and values nest deeply, and are walked by recursion. Only what is used takes memory.
const STACK_BYTES: usize = 128 << 20;

/// Runs Heat templates and Cloudify blueprints on OpenStack clouds
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = EXAMPLE)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

const EXAMPLE: &str =
    "Try it with no cloud:\n  calor init\n  calor up first --sandbox -t stack.yaml";

/// How the process ends. Scripts rely on the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Success,
    Failure,
    Usage,
    Different,
    /// The status of a command in a guest.
    Of(u8),
}

fn main() -> ExitCode {
    let Arguments { command, options } =
        Arguments::try_parse().unwrap_or_else(|error| tips::advise(error).exit());
    if let Some(tuning) = command.allocator_tuning() {
        tuning.apply();
    }
    let worker = thread::Builder::new().stack_size(STACK_BYTES);
    let outcome = match worker.spawn(move || command.run(&options)) {
        Ok(worker) => worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(error) => Err(error.into()),
    };
    ExitCode::from(match outcome.unwrap_or_else(|error| refusal::report(&error)) {
        Exit::Success => 0,
        Exit::Failure => 1,
        Exit::Usage => 2,
        Exit::Different => 3,
        Exit::Of(status) => status,
    })
}
