//! What one operation did, sorted so that any page of its timeline is quickly drawn.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use calor_engine::Action;
use calor_report::timeline::{Run, Span, critical_path, outer_addresses};

use super::tree::Tree;

/// Of a longer critical path, the longest steps are shown.
const MOST_STEPS: usize = 40;

/// Spans are named by their places.
pub(crate) struct Work {
    pub spans: Vec<Span>,
    /// None if the operation touched no resource.
    pub verdict: Option<String>,
    /// How many are on the critical path, and those of them to show.
    pub steps: usize,
    pub path: Vec<usize>,
    /// Those on the path, and the modules around them.
    pub critical: HashSet<usize>,
    /// By the address of the module that they are directly in, which is empty at the top.
    pub levels: HashMap<String, Vec<usize>>,
}

impl Work {
    pub(crate) fn new(run: &Run, tree: &Tree) -> Self {
        let spans = run.spans();
        let mut path = critical_path(&spans);
        let is_deletion = |span: &Span| span.outcome.status.action == Action::Delete;
        let on_path = path.iter().map(|place| &spans[*place]).flat_map(|span| {
            let addresses = outer_addresses(span.address()).chain([span.address()]);
            addresses.map(move |address| (address, is_deletion(span)))
        });
        let on_path: HashSet<_> = on_path.collect();
        let (mut critical, mut levels) = (HashSet::new(), HashMap::<_, Vec<_>>::new());
        let is_module = |address: &&str| tree.find(address).is_some_and(|node| node.is_module);
        for (place, span) in spans.iter().enumerate() {
            critical
                .extend(on_path.contains(&(span.address(), is_deletion(span))).then_some(place));
            let module = outer_addresses(span.address()).find(is_module).unwrap_or_default();
            levels.entry(module.to_owned()).or_default().push(place);
        }
        let (verdict, steps) = (run.verdict(&spans, &path), path.len());
        path.sort_by_key(|place| Reverse(spans[*place].length()));
        path.truncate(MOST_STEPS);
        path.sort_unstable();
        Self { spans, verdict, steps, path, critical, levels }
    }
}
