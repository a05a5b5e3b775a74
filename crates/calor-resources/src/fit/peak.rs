//! The most that an operation holds of one supply at any moment, beyond what was held before it.

use calor_core::Turn;

/// What one step takes, or gives back if it is negative.
pub(super) struct Taking<'a> {
    pub(super) turns: &'a [Turn],
    pub(super) amount: i64,
}

/// Steps that no sequence orders can come in any order, so the peak is a range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Profile {
    /// No order of the steps has a lower peak.
    pub(super) least: i64,
    /// Nor a higher one.
    pub(super) most: i64,
    lowest: i64,
    end: i64,
}

/// Linear in the takings and their turns, after sorting them.
pub(super) fn profile(mut takings: Vec<Taking<'_>>) -> Profile {
    takings.sort_by_key(|taking| taking.turns);
    side_by_side(&takings, 0)
}

fn side_by_side(takings: &[Taking<'_>], depth: usize) -> Profile {
    let sequence = |taking: &Taking<'_>| taking.turns.get(depth).map(|turn| turn.sequence);
    let parts =
        takings.chunk_by(|one, other| sequence(one).is_some_and(|it| sequence(other) == Some(it)));
    let (mut whole, mut rise) = (Profile::default(), 0);
    for part in parts {
        let part = match part {
            [Taking { turns, amount }] if turns.len() <= depth => {
                let (most, lowest) = (*amount.max(&0), *amount.min(&0));
                Profile { least: most, most, lowest, end: *amount }
            }
            _ => in_turn(part, depth),
        };
        rise = rise.max(part.least.saturating_sub(part.lowest));
        whole.most = whole.most.saturating_add(part.most);
        whole.lowest = whole.lowest.saturating_add(part.lowest);
        whole.end = whole.end.saturating_add(part.end);
    }
    // At best, one part peaks while all the others are at their lowest.
    Profile { least: whole.lowest.saturating_add(rise).max(whole.end).max(0), ..whole }
}

fn in_turn(takings: &[Taking<'_>], depth: usize) -> Profile {
    let parts = takings.chunk_by(|one, other| one.turns.get(depth) == other.turns.get(depth));
    parts.map(|part| side_by_side(part, depth + 1)).fold(Profile::default(), |earlier, part| {
        let after = |level: i64| earlier.end.saturating_add(level);
        Profile {
            least: earlier.least.max(after(part.least)),
            most: earlier.most.max(after(part.most)),
            lowest: earlier.lowest.min(after(part.lowest)),
            end: after(part.end),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The peak of these sequences, side by side.
    fn peak(sequences: &[&[i64]]) -> (i64, i64) {
        let steps = sequences.iter().enumerate().flat_map(|(sequence, amounts)| {
            let amounts = amounts.iter().enumerate();
            amounts.map(move |(position, amount)| ([Turn { sequence, position }], *amount))
        });
        let steps: Vec<_> = steps.collect();
        let takings = steps.iter().map(|(turns, amount)| Taking { turns, amount: *amount });
        let profile = profile(takings.collect());
        (profile.least, profile.most)
    }

    #[test]
    fn what_is_given_back_counts_only_for_what_surely_follows_it() {
        assert_eq!(peak(&[&[1], &[2]]), (3, 3));
        assert_eq!(peak(&[&[2, -2, 2, -2, 1]]), (2, 2));
        assert_eq!(peak(&[&[-1, 1]]), (0, 0));
        assert_eq!(peak(&[&[-1], &[1]]), (0, 1));
        assert_eq!(peak(&[&[3, -3], &[2, -2], &[1]]), (3, 6));
    }
}
