//! All that is printed passes through here, so no one's text can drive the terminal.

use std::fmt::{Display, Write as _};
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result};
use clap::builder::styling::AnsiColor;
pub(crate) use clap::builder::styling::Style;
use serde::Serialize;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(crate) const RED: Style = AnsiColor::Red.on_default();
pub(crate) const MAGENTA: Style = AnsiColor::Magenta.on_default();
pub(crate) const CYAN: Style = AnsiColor::Cyan.on_default();
pub(crate) const ALARM: Style = RED.bold().invert();

static STDOUT_IS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Styled lines. Whatever is added has its control characters spelled out, line ends included.
#[derive(Default)]
pub(crate) struct Text(String);

impl Text {
    pub(crate) fn add(&mut self, style: Style, part: impl Display) -> &mut Self {
        let part = neutralise(&part.to_string(), &[]);
        write!(self.0, "{style}{part}{style:#}").ok();
        self
    }

    pub(crate) fn plain(&mut self, part: impl Display) -> &mut Self {
        self.add(PLAIN, part)
    }

    pub(crate) fn indent(&mut self, columns: usize) -> &mut Self {
        self.0.extend(std::iter::repeat_n(' ', columns));
        self
    }

    pub(crate) fn end(&mut self) -> &mut Self {
        self.0.truncate(self.0.trim_end_matches(' ').len());
        self.0.push('\n');
        self
    }

    pub(crate) fn append(&mut self, other: &Text) -> &mut Self {
        self.0 += &other.0;
        self
    }

    /// Writes to stdout.
    pub(crate) fn print(&self) -> Result<()> {
        write_stdout(&self.coloured(AutoStream::choice(&io::stdout())))
    }

    /// Writes to stderr.
    pub(crate) fn report(&self) {
        report_styled(&self.0);
    }

    fn for_stderr(&self) -> String {
        self.coloured(AutoStream::choice(&io::stderr()))
    }

    fn coloured(&self, choice: ColorChoice) -> String {
        match choice {
            ColorChoice::Never => anstream::adapter::strip_str(&self.0).to_string(),
            _ => self.0.clone(),
        }
    }
}

/// The last lines of a terminal, drawn again and again. The cursor rests at the start of the line
/// below them, where the echo of Ctrl-C disturbs nothing.
pub(crate) struct Footer(());

/// While there is one, the footer is gone and waits, so a question is not drawn over.
pub(crate) struct Floor(());

struct Screen {
    footer_height: usize,
    floors: usize,
}

static SCREEN: Mutex<Screen> = Mutex::new(Screen { footer_height: 0, floors: 0 });
static FLOOR_IS_FREE: Condvar = Condvar::new();

impl Footer {
    pub(crate) fn on_stderr() -> Option<Self> {
        let can_move = std::env::var_os("TERM").is_some_and(|kind| kind != "dumb");
        (can_move && io::stderr().is_terminal()).then_some(Self(()))
    }

    /// `lasting` goes above, and stays. A long line of `footer` is cut, so its height is known.
    pub(crate) fn redraw(&mut self, lasting: &Text, footer: &Text) {
        let free = FLOOR_IS_FREE.wait_while(Screen::lock(), |screen| screen.floors > 0);
        free.unwrap_or_else(PoisonError::into_inner).redraw(lasting, footer);
    }
}

impl Floor {
    pub(crate) fn take() -> Self {
        let mut screen = Screen::lock();
        if screen.footer_height > 0 {
            screen.redraw(&Text::default(), &Text::default());
        }
        screen.floors += 1;
        Self(())
    }
}

impl Drop for Floor {
    fn drop(&mut self) {
        Screen::lock().floors -= 1;
        FLOOR_IS_FREE.notify_all();
    }
}

impl Screen {
    fn lock() -> MutexGuard<'static, Self> {
        SCREEN.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn redraw(&mut self, lasting: &Text, footer: &Text) {
        const UP: &str = "\x1b[A";
        const ERASE_BELOW: &str = "\x1b[J";
        const CUT_LINES: &str = "\x1b[?7l";
        const WRAP_LINES: &str = "\x1b[?7h";
        let (up, lasting, footer) =
            (UP.repeat(self.footer_height), lasting.for_stderr(), footer.for_stderr());
        let frame = format!("\r{up}{ERASE_BELOW}{lasting}{CUT_LINES}{footer}{WRAP_LINES}");
        io::stderr().write_all(frame.as_bytes()).ok();
        self.footer_height = footer.lines().count();
    }
}

/// One line on stderr.
pub(crate) fn say(style: Style, line: impl Display) {
    Text::default().add(style, line).end().report();
}

/// Writes to stderr what a renderer made of neutralised parts. No one is left to hear of a failure.
pub(crate) fn report_styled(styled: &str) {
    let text = Text(styled.to_owned()).for_stderr();
    io::stderr().write_all(text.as_bytes()).ok();
}

pub(crate) fn print_json(document: &impl Serialize) -> Result<()> {
    let mut json = String::new();
    for letter in serde_json::to_string_pretty(document)?.chars() {
        if letter != '\n' && is_dangerous(letter) {
            write!(json, "\\u{:04x}", u32::from(letter))?;
        } else {
            json.push(letter);
        }
    }
    write_stdout(&(json + "\n"))
}

/// Prints data exactly as it is, unless a terminal would act on it.
pub(crate) fn print_verbatim(data: &str) -> Result<()> {
    if io::stdout().is_terminal() {
        write_stdout(&neutralise(data, &['\n', '\t']))
    } else {
        write_stdout(data)
    }
}

/// Whoever was reading stdout has gone.
pub(crate) fn is_stdout_closed() -> bool {
    STDOUT_IS_CLOSED.load(Ordering::Relaxed)
}

/// Spells out, as `\n` or `\u{1b}`, each character that a terminal would act on.
pub(crate) fn neutralise(text: &str, allowed: &[char]) -> String {
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        if is_dangerous(letter) && !allowed.contains(&letter) {
            safe.extend(letter.escape_default());
        } else {
            safe.push(letter);
        }
    }
    safe
}

/// Controls, and the marks that reorder the text around them.
pub(crate) fn is_dangerous(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn write_stdout(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            STDOUT_IS_CLOSED.store(true, Ordering::Relaxed);
            Ok(())
        }
        written => written.context("could not write to stdout"),
    }
}
