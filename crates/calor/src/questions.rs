//! Asks the user at the terminal.

use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};
use std::thread;

use anyhow::Result;
use tokio::sync::{Mutex, oneshot};

use crate::refusal::Refusal;
use crate::terminal::{self, BOLD, Floor, Text};

const NO_TERMINAL: &str = "there is no terminal to ask on";
const NO_ANSWER: &str = "none was typed";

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

/// What is typed is not shown. An error says why there is no answer.
pub(crate) fn ask_secret(question: &str) -> Result<String, &'static str> {
    if !io::stdin().is_terminal() {
        return Err(NO_TERMINAL);
    }
    let answer = rpassword::prompt_password(terminal::neutralise(question, &[]) + " ");
    answer.ok().filter(|answer| !answer.is_empty()).ok_or(NO_ANSWER)
}

/// The same, while an operation goes on serving its guests, and can be stopped.
pub(crate) async fn ask_secret_aside(question: &str) -> Result<String, &'static str> {
    type Answer = oneshot::Receiver<Result<String, &'static str>>;
    /// A read cannot be stopped, so one that nobody waits for any more serves the next question.
    static READING: Mutex<Option<Answer>> = Mutex::const_new(None);
    if !io::stdin().is_terminal() {
        return Err(NO_TERMINAL);
    }
    let (mut reading, _floor) = (READING.lock().await, Floor::take());
    reading.take_if(|answer| !answer.is_empty());
    let answer = match &mut *reading {
        Some(answer) => {
            set_terminal(["-echo", "-icanon", "-isig"]);
            Text::default().plain(question).plain(" ").report();
            answer
        }
        none => {
            let (question, (sender, answer)) = (question.to_owned(), oneshot::channel());
            // Not one of the runtime's threads, for which the process would wait at its end.
            let asking = thread::Builder::new().spawn(move || sender.send(ask_secret(&question)));
            asking.map_err(|_| NO_TERMINAL)?;
            none.insert(answer)
        }
    };
    let mut open = OpenQuestion(true);
    let answer = answer.await.unwrap_or(Err(NO_ANSWER));
    (open.0, *reading) = (false, None);
    answer
}

/// Gives the terminal its echo back if the operation ends before the answer comes.
struct OpenQuestion(bool);

impl Drop for OpenQuestion {
    fn drop(&mut self) {
        if self.0 {
            set_terminal(["echo", "icanon", "isig"]);
            Text::default().end().report();
        }
    }
}

fn set_terminal(settings: [&str; 3]) {
    Command::new("stty").args(settings).stdin(Stdio::inherit()).status().ok();
}
