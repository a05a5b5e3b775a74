use std::time::Instant;

use anyhow::Result;
use calor_cloudify::{Errand, Order};
use calor_engine::{Change, EngineError, Outcome};
use calor_model::Diagnostic;
use clap::Args;
use serde_json::json;

use crate::Exit;
use crate::guests::Setup;
use crate::operation::{OperationOptions, watched};
use crate::refusal::Refusal;
use crate::render::progress::Progress;
use crate::render::{self, diagnostics};
use crate::source::{self, Compiler, is_blueprint};
use crate::terminal::{self, BOLD, DIM, GREEN, RED, Text};
use crate::workspace::Workspace;

#[derive(Args)]
pub(crate) struct Run {
    /// The stack
    name: String,

    /// An operation of the blueprint's nodes, such as `backup` or `maintenance.backup`
    #[arg(value_name = "OPERATION")]
    asked: String,

    /// Run it only on this node's instances
    #[arg(long = "node", value_name = "NODE")]
    nodes: Vec<String>,

    /// Run it only on this instance, given by its address or id
    #[arg(long = "instance", value_name = "INSTANCE")]
    instances: Vec<String>,

    /// Run it only on nodes of this type, or of one derived from it
    #[arg(long = "type", value_name = "TYPE")]
    types: Vec<String>,

    /// An input for the operation
    #[arg(long = "parameter", alias = "input", value_name = "KEY=VALUE")]
    parameters: Vec<String>,

    /// A YAML or JSON map of such inputs
    #[arg(short, long, value_name = "FILE")]
    inputs: Vec<String>,

    /// Run it on all at once, and not in the order of an install
    #[arg(long)]
    at_once: bool,

    /// Run it in the order of an uninstall, as suits `stop`
    #[arg(long, conflicts_with = "at_once")]
    reverse: bool,

    /// Only list what would run
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    operation: OperationOptions,
}

impl Run {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let (location, _) = workspace.existing(&self.name).await?;
        let lease = workspace.lock(&location, "run").await?;
        let (_, stack) = workspace.existing(&self.name).await?;
        let source = workspace.stored_source(&stack).await?;
        if !is_blueprint(&source) {
            let message =
                format!("stack `{}` is not a blueprint's, so it has no operations", self.name);
            return Err(Refusal::new(message).into());
        }
        let guests = Setup::of(Some(&stack));
        let errand = self.errand(workspace, [stack.project_id, stack.key.name])?;
        let program = calor_cloudify::compile_errand(&source, &errand);
        let connected = workspace.connect_with(&location, Compiler::default(), &guests).await?;
        let (engine, key) = (&connected.engine, &location.key);
        let runs = engine.plan_errands(key, &program).await?;
        // Those with a place are about the blueprint, and `up` has shown them.
        let warnings = program.diagnostics.iter().filter(|it| it.span.file().is_none());
        diagnostics::print(&warnings.cloned().collect::<Vec<_>>());
        if self.dry_run && !workspace.options.wants_json() {
            listing(&runs).print()?;
            return Ok(Exit::Success);
        }
        let mut failures = Vec::new();
        if !self.dry_run {
            listing(&runs).end().report();
            let started = Instant::now();
            let outcome = watched(
                Progress::start(&self.name, &runs),
                self.operation.timeout,
                async |control| {
                    let run = engine.run_errands(&*lease, key, &program, &control);
                    Ok(calor_openstack::fenced(lease.fence(), run).await?)
                },
            );
            failures = self.conclude(outcome.await?, started);
        }
        if workspace.options.wants_json() {
            let addresses: Vec<_> = runs.iter().map(|run| &run.address).collect();
            let failures: Vec<_> = failures.iter().map(|it| &it.message).collect();
            terminal::print_json(
                &json!({"name": self.name, "runs": addresses, "failures": failures}),
            )?;
        }
        Ok(if failures.is_empty() { Exit::Success } else { Exit::Failure })
    }

    fn errand(&self, workspace: &Workspace<'_>, stack: [String; 2]) -> Result<Errand> {
        let mut inputs = calor_model::Map::new();
        for file in &self.inputs {
            let read = workspace.disk.read_values(file);
            let (values, warnings) = read.map_err(|error| EngineError::Invalid(vec![*error]))?;
            diagnostics::print(&warnings);
            inputs.extend(values.into_iter().map(|(name, given)| (name, given.value)));
        }
        for pair in &self.parameters {
            let (name, value) = source::split(pair, "`--parameter` takes KEY=VALUE")?;
            inputs.insert(name.into(), value.into());
        }
        let order = match (self.at_once, self.reverse) {
            (true, _) => Order::AtOnce,
            (_, true) => Order::Uninstall,
            _ => Order::Install,
        };
        let [nodes, instances, types] = [&self.nodes, &self.instances, &self.types].map(Vec::clone);
        Ok(Errand { operation: self.asked.clone(), nodes, instances, types, inputs, order, stack })
    }

    fn conclude(&self, outcome: Outcome, started: Instant) -> Vec<Diagnostic> {
        Text::default().end().report();
        diagnostics::print(&outcome.failures);
        diagnostics::print(&outcome.warnings);
        let (style, word, link) = match outcome.failures.is_empty() {
            true => (GREEN, "done", "in"),
            false => (RED, "failed", "after"),
        };
        let mut text = Text::default();
        text.plain(format_args!("`{}` on stack `{}`: ", self.asked, self.name))
            .add(style.bold(), word);
        text.add(DIM, format_args!(" {link} {}", render::duration(started.elapsed())))
            .end()
            .report();
        outcome.failures
    }
}

fn listing(runs: &[Change]) -> Text {
    let mut text = Text::default();
    for run in runs {
        text.indent(2).add(BOLD, &run.address);
        run.reasons.iter().fold(&mut text, |text, reason| text.indent(2).add(DIM, reason)).end();
    }
    text
}
