//! Asks the user at the terminal.

use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::refusal::Refusal;
use crate::signals::{EXIT_AT_ONCE, Signals};
use crate::terminal::{BOLD, Text};

pub(crate) fn require_terminal() -> Result<()> {
    if io::stdin().is_terminal() {
        return Ok(());
    }
    let refusal = Refusal::usage("there is no terminal to ask on, so nothing was changed");
    Err(refusal.hint("add `--yes` to go ahead without being asked".to_owned()))
}

pub(crate) fn confirm(question: &str) -> Result<()> {
    require_terminal()?;
    Text::default().add(BOLD, question).plain(" [y/N] ").report();
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Refusal::new("the answer was not yes, so nothing was changed").into()),
    }
}

/// Nothing if no answer is typed, or there is no terminal that can hide it.
pub(crate) fn ask_secret(question: &str) -> Option<String> {
    if !io::stdin().is_terminal() {
        return None;
    }
    let mut signals = Signals::catch().ok()?;
    // A signal that was once caught stays caught, so this outlives the question.
    tokio::spawn(async move {
        signals.next().await;
        end_question();
        std::process::exit(EXIT_AT_ONCE);
    });
    if !set_terminal("-echo") {
        return None;
    }
    Text::default().add(BOLD, question).plain(" ").report();
    let answer = io::stdin().lines().next();
    end_question();
    answer?.ok().filter(|answer| !answer.is_empty())
}

fn end_question() {
    set_terminal("echo");
    Text::default().end().report();
}

fn set_terminal(setting: &str) -> bool {
    let status = Command::new("stty").arg(setting).stdin(Stdio::inherit()).status();
    status.is_ok_and(|status| status.success())
}
