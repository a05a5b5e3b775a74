//! An operation as it runs: a live view on a terminal, and a line for each event anywhere else.
//!
//! A thread of its own does the writing, so a slow terminal never holds up the engine.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use calor_engine::{Action, Change, Event, EventKind, Observer, Phase, RecordId};
use calor_model::Address;

use super::{duration, stack, table};
use crate::terminal::{BOLD, CYAN, DIM, Footer, GREEN, RED, Text, YELLOW};

const FRAME: Duration = Duration::from_millis(80);
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const BAR_WIDTH: usize = 24;

/// Of the resources in flight, this many of the oldest are shown.
const MOST_IN_FLIGHT: usize = 8;

pub(crate) struct Progress {
    sender: mpsc::Sender<Update>,
    writer: JoinHandle<()>,
}

enum Update {
    Event(Event),
    Notice(&'static str),
    Finish,
}

struct Live {
    footer: Footer,
    started: Instant,
    total: usize,
    /// Planned, and not done yet.
    pending: HashSet<Address>,
    /// Nested stacks and groups, whose own events say nothing new.
    modules: HashSet<Address>,
    in_flight: HashMap<RecordId, (Address, Action, Instant)>,
    width: usize,
}

impl Progress {
    pub(crate) fn start(stack_name: &str, changes: &[Change]) -> Self {
        Self::with(stack_name, changes, Footer::on_stderr(), String::new())
    }

    /// Each event is a line that begins with its stack, as there can be only one live view.
    pub(crate) fn among_others(stack_name: &str, changes: &[Change]) -> Self {
        Self::with(stack_name, changes, None, format!("[{stack_name}] "))
    }

    fn with(stack_name: &str, changes: &[Change], footer: Option<Footer>, prefix: String) -> Self {
        let (sender, receiver) = mpsc::channel();
        let name = stack_name.to_owned();
        let addresses = changes.iter().map(|change| change.address.as_str());
        let width = table::column_width(addresses.chain([stack_name]));
        let live = footer.map(|footer| Live::new(footer, changes, width));
        let writer = thread::spawn(move || write(&receiver, live, [&name, &prefix], width));
        Self { sender, writer }
    }

    pub(crate) fn observer(&self) -> Observer {
        let sender = self.sender.clone();
        Arc::new(move |event| _ = sender.send(Update::Event(event.clone())))
    }

    /// Gives a way to print a line among the events.
    pub(crate) fn notifier(&self) -> impl Fn(&'static str) + use<> {
        let sender = self.sender.clone();
        move |notice| _ = sender.send(Update::Notice(notice))
    }

    /// Returns once all that happened is written.
    pub(crate) fn finish(self) {
        self.sender.send(Update::Finish).ok();
        self.writer.join().ok();
    }
}

fn write(
    receiver: &mpsc::Receiver<Update>,
    mut live: Option<Live>,
    [name, prefix]: [&str; 2],
    width: usize,
) {
    let mut is_finished = false;
    while !is_finished {
        let mut lines = Text::default();
        let deadline = Instant::now() + FRAME;
        while let Some(wait) =
            deadline.checked_duration_since(Instant::now()).filter(|_| !is_finished)
        {
            match receiver.recv_timeout(wait) {
                Ok(Update::Event(event)) => {
                    match &mut live {
                        Some(live) => live.hear(&mut lines, &event),
                        None => stack::event(lines.plain(prefix), name, &event, width),
                    }
                    if let (EventKind::Paused(_), Some(address)) = (event.kind, event.address) {
                        let advice = format_args!("`calor signal {name} {address}` lets it go on");
                        lines.indent(4).add(CYAN, advice).end();
                    }
                }
                Ok(Update::Notice(notice)) => _ = lines.add(YELLOW, notice).end(),
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Ok(Update::Finish) | Err(_) => is_finished = true,
            }
        }
        match &mut live {
            Some(live) => live.draw(&lines),
            None => lines.report(),
        }
    }
    if let Some(mut live) = live {
        live.footer.redraw(&Text::default(), &Text::default());
    }
}

impl Live {
    fn new(footer: Footer, changes: &[Change], width: usize) -> Self {
        let addresses = |is_module| {
            let chosen = changes.iter().filter(|change| change.is_module == is_module);
            chosen.map(|change| change.address.clone()).collect::<HashSet<_>>()
        };
        let (pending, modules, in_flight) = (addresses(false), addresses(true), HashMap::new());
        Self {
            footer,
            started: Instant::now(),
            total: pending.len(),
            pending,
            modules,
            in_flight,
            width,
        }
    }

    /// Adds to `lines` what should stay on the screen.
    fn hear(&mut self, lines: &mut Text, event: &Event) {
        let (action, phase) = (event.status.action, event.status.phase);
        let Some(address) = &event.address else {
            if event.status == Action::Rollback.in_progress() {
                lines.add(YELLOW, "Rolling back").end();
            }
            return;
        };
        let is_module = self.modules.contains(address);
        if !matches!(event.kind, EventKind::Status | EventKind::Stopped) {
            let (style, sign) =
                if event.kind == EventKind::Warning { (YELLOW, '!') } else { (CYAN, '·') };
            self.begin(lines.indent(2).add(style, sign), address).plain(&event.reason).end();
            return;
        }
        if phase == Phase::InProgress {
            if let Some(record) = event.record.filter(|_| !is_module) {
                let entry = (address.clone(), action, Instant::now());
                self.in_flight.entry(record).or_insert(entry).1 = action;
            }
            if !event.reason.is_empty() {
                self.begin(lines.indent(2).add(CYAN, '·'), address).plain(&event.reason).end();
            }
            return;
        }
        let flight = event.record.and_then(|record| self.in_flight.remove(&record));
        if is_module {
            return;
        }
        if phase == Phase::Failed {
            self.begin(lines.indent(2).add(RED, '✗'), address).add(RED, &event.reason).end();
            return;
        }
        self.pending.remove(address);
        self.begin(lines.indent(2).add(GREEN, '✓'), address).plain(verbs(action)[1]);
        if let Some((_, _, since)) = flight {
            lines.indent(2).add(DIM, duration(since.elapsed()));
        }
        lines.end();
    }

    fn draw(&mut self, lines: &Text) {
        let elapsed = self.started.elapsed();
        let spinner = SPINNER[(elapsed.as_millis() / FRAME.as_millis()) as usize % SPINNER.len()];
        let mut view = Text::default();
        let mut oldest_first = Vec::from_iter(self.in_flight.values());
        oldest_first.sort_unstable_by_key(|(_, _, since)| *since);
        for (address, action, since) in oldest_first.into_iter().take(MOST_IN_FLIGHT) {
            self.begin(view.indent(2).add(YELLOW, spinner), address).add(YELLOW, verbs(*action)[0]);
            view.indent(2).add(DIM, duration(since.elapsed())).end();
        }
        if let more @ 1.. = self.in_flight.len().saturating_sub(MOST_IN_FLIGHT) {
            view.indent(4).add(DIM, format_args!("… and {more} more")).end();
        }
        let done = self.total - self.pending.len();
        let filled = done * BAR_WIDTH / self.total.max(1);
        view.indent(2).add(GREEN, "━".repeat(filled)).add(DIM, "─".repeat(BAR_WIDTH - filled));
        view.indent(2).add(BOLD, format_args!("{done}/{}", self.total));
        view.indent(2).add(DIM, duration(elapsed));
        self.footer.redraw(lines, view.end());
    }

    fn begin<'a>(&self, line: &'a mut Text, address: &Address) -> &'a mut Text {
        line.indent(1).plain(address).indent(table::padding(address.as_str(), self.width))
    }
}

fn verbs(action: Action) -> [&'static str; 2] {
    match action {
        Action::Create => ["creating", "created"],
        Action::Update => ["updating", "updated"],
        Action::Delete => ["deleting", "deleted"],
        Action::Rollback => ["rolling back", "rolled back"],
        Action::Adopt => ["adopting", "adopted"],
        Action::Check => ["checking", "checked"],
        Action::Suspend => ["suspending", "suspended"],
        Action::Resume => ["resuming", "resumed"],
        Action::Snapshot => ["copying", "copied"],
        Action::Restore => ["restoring", "restored"],
    }
}
