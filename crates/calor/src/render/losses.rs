//! Data that a plan would lose, and the ways to keep it.

use calor_engine::DataLoss;
use calor_model::{Address, Diagnostic, Span};
use indexmap::IndexSet;

use super::{diagnostics, some_of};

/// More than anyone would type.
const MOST_MOVES: usize = 10;

/// Such as "replaces `data`".
pub(crate) fn describe(losses: &[DataLoss]) -> String {
    let (mut replaced, mut doubted, mut casualties) = (Vec::new(), Vec::new(), Vec::new());
    let (mut deleted, mut created) = (Vec::new(), IndexSet::new());
    for loss in losses {
        match loss {
            DataLoss::Replaced { address, is_certain: true } => replaced.push(address),
            DataLoss::Replaced { address, .. } => doubted.push(address),
            DataLoss::Casualty { address } => casualties.push(address),
            DataLoss::Renamed { address, like, .. } => {
                deleted.push(address);
                created.insert(like);
            }
        }
    }
    let created = format!(" while it creates {}", some_of(&Vec::from_iter(created)));
    let parts = [
        ("replaces", replaced, ""),
        ("may replace", doubted, ""),
        ("deletes", deleted, &created),
        ("wipes", casualties, " to follow what is gone from the cloud"),
    ];
    let parts = parts.iter().filter(|(_, addresses, _)| !addresses.is_empty());
    let parts = parts.map(|(verb, addresses, rest)| format!("{verb} {}{rest}", some_of(addresses)));
    parts.collect::<Vec<_>>().join(", and ")
}

/// How to go on after a refusal.
pub(crate) fn ways_out(name: &str, losses: &[DataLoss]) -> String {
    let consent = match losses {
        [only] => format!("`--allow-data-loss {}`", word(only.address())),
        _ => "`--allow-data-loss ADDRESS` for each, or `--allow-data-loss all`".to_owned(),
    };
    match moves(name, losses) {
        Some(moves) => format!("{moves}. To lose the data, add {consent}"),
        None => format!("to lose the data, add {consent}"),
    }
}

/// For whoever reads the plan.
pub(crate) fn offer_moves(name: &str, losses: &[DataLoss]) {
    diagnostics::print(offer(name, losses).as_slice());
}

/// The moves that would keep the data, if any would.
pub(super) fn offer(name: &str, losses: &[DataLoss]) -> Option<Diagnostic> {
    let moves = moves(name, losses)?;
    let message = format!("data is lost, as the plan {}", describe(losses));
    Some(Diagnostic::warning(&Span::default(), message).with_hint(moves))
}

/// The address as a shell takes it.
pub(crate) fn word(address: &Address) -> String {
    shlex::try_quote(address.as_str()).map_or_else(|_| address.to_string(), Into::into)
}

fn moves(name: &str, losses: &[DataLoss]) -> Option<String> {
    let remedies = losses.iter().filter_map(|loss| match loss {
        DataLoss::Renamed { remedy, .. } => remedy.as_ref(),
        DataLoss::Replaced { .. } | DataLoss::Casualty { .. } => None,
    });
    let remedies: IndexSet<_> = remedies.collect();
    let command = |(from, to): &&(_, _)| format!("`calor move {name} {} {}`", word(from), word(to));
    let commands: Vec<_> = remedies.iter().take(MOST_MOVES).map(command).collect();
    let more = if remedies.len() > MOST_MOVES { " and so on" } else { "" };
    let commands = commands.join(", ");
    (!remedies.is_empty())
        .then(|| format!("if that is a rename, first run {commands}{more}, which keeps the data"))
}
