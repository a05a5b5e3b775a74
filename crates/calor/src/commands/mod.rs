//! The commands, a file each.

mod all;
mod cancel;
mod completions;
mod console;
mod coverage;
mod discover;
mod down;
mod drift;
mod events;
mod forget;
mod forward;
mod goal;
mod graph;
mod history;
mod import;
mod init;
mod list;
mod logs;
mod lsp;
mod man;
mod output;
mod plan;
mod recover;
mod relocate;
mod resize;
mod run;
mod sandbox;
mod scale;
mod selection;
mod serve;
mod server;
mod shell;
mod show;
mod signal;
mod state;
mod test;
mod types;
mod up;
mod validate;

use anyhow::Result;
use clap::Subcommand;

use crate::heap::AllocatorTuning;
use crate::options::{Format, Options};
use crate::refusal::Refusal;
use crate::workspace::Workspace;
use crate::{Exit, STACK_BYTES};

#[derive(Subcommand)]
#[expect(clippy::large_enum_variant, reason = "there is one for each process")]
pub(crate) enum Command {
    /// Write a first template
    Init(init::Init),
    /// Check templates, with no cloud and no state
    Validate(validate::Validate),
    /// Run `*.test.yaml` files, each on a sandbox of its own
    Test(test::Test),
    #[command(flatten)]
    Stack(StackCommand),
    /// Serve the web console for the local state
    Console(console::Console),
    /// List the resource types, or explain one
    Types(types::Types),
    /// Run the sandbox cloud alone, for any client, or give it images to boot
    Sandbox(sandbox::Sandbox),
    /// Write the service's settings from Heat's heat.conf, and name what has no equal
    HeatConf(serve::HeatConf),
    /// Run the language server for an editor, on stdin and stdout
    Lsp(lsp::Lsp),
    /// Print a shell's completion script
    Completions(completions::Completions),
    /// Write the man pages
    Man(man::Man),
}

/// The commands that open the state.
#[derive(Subcommand)]
pub(crate) enum StackCommand {
    /// Show what `up` would change, and why
    Plan(plan::Plan),
    /// Create or update a stack, and wait
    Up(up::Up),
    /// Delete a stack, and wait
    Down(down::Down),
    /// Change the size of a node or a group, and wait
    Scale(scale::Scale),
    /// Run an operation of a blueprint's nodes, such as a backup
    Run(run::Run),
    /// List the stacks
    List(list::List),
    /// Show a stack and its resources
    Show(show::Show),
    /// Print a stack's outputs
    Output(output::Output),
    /// Print what has happened to a stack
    Events(events::Events),
    /// Print a stack's dependencies as DOT or Mermaid
    Graph(graph::Graph),
    /// List a stack's revisions
    History(history::History),
    /// Compare the cloud with a stack's record
    Drift(drift::Drift),
    /// Stop a stack's running operation
    Cancel(cancel::Cancel),
    /// Signal a scaling policy, a wait handle or a deployment, or clear a hook
    Signal(signal::Signal),
    /// Print a server's console log
    Logs(logs::Logs),
    /// Open a shell, or run a command, in a guest that the sandbox boots
    Shell(shell::Shell),
    /// Lead a local port to a guest that the sandbox boots
    Forward(forward::Forward),
    /// Run the service: Heat's API, the web console, and what guests call
    Serve(serve::Serve),
    /// Take in an existing resource, or Heat's stacks, changing nothing in the cloud
    Import(import::Import),
    /// Write a template, and a project file that imports it, for what a project holds
    Discover(discover::Discover),
    /// Rebuild a stack's lost state from its files and the markers in the cloud
    Recover(recover::Recover),
    /// Give a resource another address, changing nothing in the cloud
    Move(relocate::Move),
    /// Let go of a resource, leaving it in the cloud
    Forget(forget::Forget),
    /// Carry stacks from one state to another, or change the encryption key
    State(state::State),
}

impl Command {
    pub(crate) fn allocator_tuning(&self) -> Option<AllocatorTuning> {
        match self {
            Self::Validate(_) => Some(AllocatorTuning::GrowInLargeSteps),
            Self::Stack(StackCommand::Serve(_)) => Some(AllocatorTuning::KeepLittle),
            _ => None,
        }
    }

    pub(crate) fn run(self, options: &Options) -> Result<Exit> {
        self.require_fitting(options)?;
        let outcome = self.dispatch(options);
        if options.wants_markdown() {
            outcome.as_ref().err().inspect(|error| options.comment.add_error(error));
            options.comment.print()?;
        }
        outcome
    }

    /// Refuses a common option, as it was typed, that this command would ignore.
    fn require_fitting(&self, options: &Options) -> Result<()> {
        use StackCommand::{Down, Drift, Graph, Plan, Scale, Signal, Up};
        let plans = matches!(
            self,
            Self::Stack(Plan(_) | Up(_) | Down(_) | Scale(_) | Signal(_)) | Self::Console(_)
        );
        let refusal = match options.format {
            Format::Dot | Format::Mermaid if !matches!(self, Self::Stack(Graph(_))) => {
                "only `calor graph` prints DOT and Mermaid"
            }
            Format::Markdown if !matches!(self, Self::Stack(Plan(_) | Drift(_))) => {
                "only `calor plan` and `calor drift` print Markdown"
            }
            Format::Markdown if options.show_secrets => {
                "Markdown is for others to read, so it takes no `--show-secrets`"
            }
            Format::Sarif if !matches!(self, Self::Validate(_)) => {
                "only `calor validate` prints SARIF"
            }
            _ if !plans && !options.rules.is_empty() => {
                "`--rules` is for `plan`, `up`, `down`, `scale`, `signal` and `console`"
            }
            _ => return Ok(()),
        };
        Err(Refusal::usage(refusal).into())
    }

    fn dispatch(self, options: &Options) -> Result<Exit> {
        if let Some(level) =
            options.log.filter(|_| !matches!(self, Self::Stack(StackCommand::Serve(_))))
        {
            crate::logging::start(level, false);
        }
        match self {
            Self::Init(command) => command.run(),
            Self::HeatConf(command) => command.run(),
            Self::Lsp(command) => command.run(),
            Self::Completions(command) => command.run(),
            Self::Man(command) => command.run(),
            Self::Validate(command) => command.run(options),
            Self::Test(command) => block_on(command.run(options)),
            Self::Types(command) => command.run(options),
            Self::Sandbox(command) => block_on(command.run(options)),
            Self::Console(command) => block_on(command.run(&options.in_project()?)),
            Self::Stack(StackCommand::State(command)) if command.is_repair() => {
                block_on(state::repair(&options.in_project()?))
            }
            Self::Stack(command) => block_on(async {
                let options = match command {
                    StackCommand::Serve(_) => options.clone(),
                    _ => options.in_project()?,
                };
                let workspace = Workspace::open(&options).await?;
                let outcome = command.run(&workspace).await;
                workspace.store.close().await;
                outcome
            }),
        }
    }
}

impl StackCommand {
    async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        match self {
            Self::Plan(command) => command.run(workspace).await,
            Self::Up(command) => command.run(workspace).await,
            Self::Down(command) => command.run(workspace).await,
            Self::Scale(command) => command.run(workspace).await,
            Self::Run(command) => command.run(workspace).await,
            Self::List(command) => command.run(workspace).await,
            Self::Show(command) => command.run(workspace).await,
            Self::Output(command) => command.run(workspace).await,
            Self::Events(command) => command.run(workspace).await,
            Self::Graph(command) => command.run(workspace).await,
            Self::History(command) => command.run(workspace).await,
            Self::Drift(command) => command.run(workspace).await,
            Self::Cancel(command) => command.run(workspace).await,
            Self::Signal(command) => command.run(workspace).await,
            Self::Logs(command) => command.run(workspace).await,
            Self::Shell(command) => command.run(workspace).await,
            Self::Forward(command) => command.run(workspace).await,
            Self::Serve(command) => command.run(workspace).await,
            Self::Import(command) => command.run(workspace).await,
            Self::Discover(command) => command.run(workspace).await,
            Self::Recover(command) => command.run(workspace).await,
            Self::Move(command) => command.run(workspace).await,
            Self::Forget(command) => command.run(workspace).await,
            Self::State(command) => command.run(workspace).await,
        }
    }
}

fn block_on(work: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.enable_all().thread_stack_size(STACK_BYTES).build()?;
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    outcome
}

fn new_stack_name(name: &str) -> Result<String, &'static str> {
    calor_engine::StackKey::check_name(name).map(|()| name.to_owned())
}
