//! The chain of resources that decided how long an operation took.

use std::collections::{HashMap, HashSet};

use calor_engine::Action;

use super::history::{Span, outer_addresses};

/// A resource that begins this soon after another has ended may have been waiting for it.
const PROMPT_SECONDS: f64 = 0.25;

#[derive(Debug, PartialEq)]
pub(crate) struct Step {
    /// Its place among the spans.
    pub span: usize,
    /// It follows the step before by its times alone. The engine also orders what no template
    /// does, such as a port after its network's subnets, and records no edge for that.
    pub is_inferred: bool,
}

/// Walks back from what ended last, each time to what it was last waiting for. `awaited` gives the
/// addresses that a span's resource depends on, itself or through the modules around it.
///
/// It takes O(n log n) for n spans, and a call of `awaited` for each step.
pub(crate) fn critical_path<'a>(
    spans: &[Span<'a>],
    awaited: impl Fn(&Span<'a>) -> Vec<&'a str>,
) -> Vec<Step> {
    let modules: HashSet<_> = spans.iter().flat_map(|span| outer_addresses(span.address)).collect();
    let mut by_end: Vec<_> =
        (0..spans.len()).filter(|place| !modules.contains(spans[*place].address)).collect();
    // Of those that are still running, the one that began first has held things up longest.
    by_end.sort_by(|left, right| {
        let (left, right) = (&spans[*left], &spans[*right]);
        left.end.total_cmp(&right.end).then(right.start.total_cmp(&left.start))
    });
    let key = |address, span: &Span| (address, span.action == Action::Delete);
    let mut last_inside = HashMap::new();
    for (rank, span) in by_end.iter().map(|place| &spans[*place]).enumerate() {
        let addresses = outer_addresses(span.address).chain([span.address]);
        last_inside.extend(addresses.map(|address| (key(address, span), rank)));
    }

    let span_at = |rank: usize| &spans[by_end[rank]];
    let (mut path, mut next) = (Vec::new(), by_end.len().checked_sub(1));
    while let Some(rank) = next {
        let span = span_at(rank);
        let earlier = by_end[..rank].partition_point(|place| spans[*place].end <= span.start);
        let declared = awaited(span).into_iter().filter_map(|at| last_inside.get(&key(at, span)));
        let declared = declared.copied().filter(|other| *other < earlier).max();
        let free_since = declared.map_or(0.0, |other| span_at(other).end);
        let inferred =
            earlier.checked_sub(1).filter(|last| span_at(*last).end > free_since + PROMPT_SECONDS);
        // Among thousands, some trifle has always just ended. It explains no wait.
        let inferred = inferred.filter(|last| span_at(*last).length() >= PROMPT_SECONDS);
        path.push(Step { span: by_end[rank], is_inferred: inferred.is_some() });
        next = inferred.or(declared);
    }
    path.reverse();
    path
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stack::state::State;

    /// A span is an address, its times and what it depends on. `?` marks an inferred step.
    fn path(work: &[(&'static str, f64, f64, &'static str)]) -> String {
        let (action, state) = (Action::Create, State::Complete);
        let spans = work.iter().map(|&(address, start, end, _)| Span {
            address,
            action,
            state,
            start,
            end,
        });
        let spans: Vec<_> = spans.collect();
        let awaited = |span: &Span<'static>| {
            let own = work.iter().filter(|item| item.0 == span.address);
            own.flat_map(|item| item.3.split_whitespace()).collect()
        };
        let spell = |step: &Step| {
            format!("{}{}", if step.is_inferred { "?" } else { "" }, spans[step.span].address)
        };
        critical_path(&spans, awaited).iter().map(spell).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn follows_the_dependency_that_ended_last() {
        let work = [
            ("net", 0.0, 1.0, ""),
            ("volume", 0.0, 5.0, ""),
            ("bystander", 0.0, 5.05, ""),
            ("port", 1.0, 2.0, "net"),
            ("server", 5.1, 9.0, "port volume"),
        ];
        assert_eq!(path(&work), "volume server");
    }

    #[test]
    fn goes_through_the_slowest_member_of_a_group() {
        let work = [
            ("fleet", 0.0, 7.1, ""),
            ("fleet.0", 0.0, 3.0, ""),
            ("fleet.1", 0.0, 7.0, ""),
            ("step", 7.1, 8.0, "fleet"),
        ];
        assert_eq!(path(&work), "fleet.1 step");
    }

    #[test]
    fn infers_a_wait_that_no_template_declares() {
        let work = [("net", 0.0, 1.0, ""), ("subnet", 1.0, 4.0, "net"), ("port", 4.0, 5.0, "net")];
        assert_eq!(path(&work), "net subnet ?port");
    }

    #[test]
    fn infers_nothing_from_a_trifle() {
        let work = [("net", 0.0, 1.0, ""), ("value", 2.9, 3.0, "net"), ("job", 3.0, 9.0, "net")];
        assert_eq!(path(&work), "net job");
    }

    #[test]
    fn ends_when_everything_took_no_time() {
        assert_eq!(path(&[("a", 0.0, 0.0, "b"), ("b", 0.0, 0.0, "a")]), "a b");
        assert_eq!(path(&[]), "");
    }
}
