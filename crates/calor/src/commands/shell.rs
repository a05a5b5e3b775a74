use std::io::{self, IsTerminal, Write};
use std::thread;

use anyhow::{Context, Result};
use calor_guests::{Host, Streams};
use clap::Args;

use super::server::ServerName;
use crate::Exit;
use crate::workspace::Workspace;

#[derive(Args)]
pub(crate) struct Shell {
    #[command(flatten)]
    server: ServerName,

    /// A command to run in place of a shell; calor exits with its status
    #[arg(last = true)]
    command: Vec<String>,
}

impl Shell {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let server = self.server.find(workspace).await?;
        let (_sandbox, host) = server.reach(workspace).await?;
        let status = tokio::task::block_in_place(|| {
            match io::stdin().is_terminal() && io::stdout().is_terminal() {
                true => host.shell(&server.id, &self.command, Streams::Terminal),
                false => through_pipes(&host, &server.id, &self.command),
            }
        });
        let status =
            status.with_context(|| format!("could not enter `{}`", server.record.address))?;
        Ok(Exit::Of(status.try_into().unwrap_or(u8::MAX)))
    }
}

/// A guest that got this process's own files could open them again, and do more with them.
fn through_pipes(host: &Host, server: &str, command: &[String]) -> io::Result<i32> {
    let (its_input, mut input) = io::pipe()?;
    let ((output, its_output), (errors, its_errors)) = (io::pipe()?, io::pipe()?);
    thread::spawn(move || io::copy(&mut io::stdin(), &mut input));
    let copies = [
        thread::spawn(move || pass_on(output, io::stdout())),
        thread::spawn(move || pass_on(errors, io::stderr())),
    ];
    let pipes = [its_input.into(), its_output.into(), its_errors.into()];
    let status = host.shell(server, command, Streams::Pipes(pipes))?;
    // As with `ssh`, output goes on until all that the command started have closed theirs.
    copies.into_iter().for_each(|copy| drop(copy.join()));
    Ok(status)
}

fn pass_on(mut pipe: io::PipeReader, mut stream: impl Write) -> io::Result<()> {
    io::copy(&mut pipe, &mut stream).and_then(|_| stream.flush())
}
