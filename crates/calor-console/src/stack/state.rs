use calor_engine::{Action, Event, EventKind, Phase, StackRecord, Status};

/// A status, reduced to what has a colour and a mark of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Complete,
    Failed,
    /// Cut short, through no fault of its own.
    Stopped,
    Working,
    Waiting,
}

/// How many resources are in each state.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally([usize; State::ALL.len()]);

/// One state's part of a tally, and its stretch of a bar, in percent.
pub(crate) struct Share {
    pub state: State,
    pub count: usize,
    pub from: f64,
    pub width: f64,
}

/// A state, and the words for it.
pub(crate) struct Badge {
    pub state: State,
    pub text: String,
}

impl State {
    pub(crate) const ALL: [Self; 5] =
        [Self::Complete, Self::Failed, Self::Stopped, Self::Working, Self::Waiting];

    pub(crate) fn of(status: Status) -> Self {
        match status.phase {
            Phase::InProgress => Self::Working,
            // A rollback that went well is still a deployment that did not.
            Phase::Complete if status.action == Action::Rollback => Self::Stopped,
            Phase::Complete => Self::Complete,
            Phase::Failed => Self::Failed,
        }
    }

    pub(crate) fn of_event(event: &Event) -> Self {
        match event.kind {
            EventKind::Stopped | EventKind::Cancelled => Self::Stopped,
            _ => Self::of(event.status),
        }
    }

    /// In styles and in links.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Complete => "complete",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
            Self::Working => "working",
            Self::Waiting => "waiting",
        }
    }

    /// An empty filter admits every state.
    pub(crate) fn passes(self, filter: &str) -> bool {
        filter.is_empty() || filter == self.name()
    }
}

impl Tally {
    pub(crate) fn of(state: State) -> Self {
        Self(State::ALL.map(|each| usize::from(each == state)))
    }

    pub(crate) fn count(&self, state: State) -> usize {
        self.0[state as usize]
    }

    pub(crate) fn total(&self) -> usize {
        self.0.iter().sum()
    }

    /// The state that most needs attention.
    pub(crate) fn state(&self) -> State {
        let order = [State::Failed, State::Working, State::Stopped, State::Waiting];
        order.into_iter().find(|state| self.count(*state) > 0).unwrap_or(State::Complete)
    }

    /// One resource among thousands still gets a stretch that can be seen.
    pub(crate) fn shares(&self) -> Vec<Share> {
        const NARROWEST: f64 = 1.5;
        let present = || State::ALL.into_iter().filter(|state| self.count(*state) > 0);
        let spare = 100.0 - NARROWEST * present().count() as f64;
        let shares = present().scan(0.0, |end, state| {
            let count = self.count(state);
            let width = NARROWEST + spare * count as f64 / self.total() as f64;
            Some(Share { state, count, from: std::mem::replace(end, *end + width), width })
        });
        shares.collect()
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        let add = |sum: Self, next: Self| Self(State::ALL.map(|at| sum.count(at) + next.count(at)));
        tallies.fold(Self::default(), add)
    }
}

impl Badge {
    /// Such as "Create in progress".
    pub(crate) fn of(status: Status) -> Self {
        let mut text = status.to_string().replace('_', " ");
        text.get_mut(1..).into_iter().for_each(str::make_ascii_lowercase);
        Self { state: State::of(status), text }
    }

    pub(crate) fn of_event(event: &Event) -> Self {
        match (event.kind, &event.address) {
            (EventKind::Stopped | EventKind::Cancelled, None) => {
                Self::of(event.status).ending("cancelled")
            }
            (EventKind::Stopped, Some(_)) => Self::of(event.status).ending("stopped"),
            _ => Self::of(event.status),
        }
    }

    pub(crate) fn of_stack(stack: &StackRecord, is_interrupted: bool) -> Self {
        let badge = Self::of(stack.status);
        let is_cancelled = stack.operation.as_ref().is_some_and(|it| it.cancel.is_some());
        match (is_interrupted, stack.is_partial && stack.status.is_complete()) {
            _ if stack.is_deleted() => Self { state: State::Waiting, text: "Deleted".to_owned() },
            _ if is_cancelled && badge.state == State::Failed => badge.ending("cancelled"),
            (true, _) => badge.ending("interrupted"),
            (false, true) => Self { state: State::Stopped, text: badge.text + ", partly applied" },
            (false, false) => badge,
        }
    }

    /// The same action, cut short.
    pub(crate) fn ending(self, word: &str) -> Self {
        let action = self.text.split(' ').next().unwrap_or_default();
        Self { state: State::Stopped, text: format!("{action} {word}") }
    }
}
