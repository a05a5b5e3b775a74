//! Puts each stack after those that it needs.

use std::collections::HashSet;

use calor_model::{Diagnostic, did_you_mean};
use calor_source::Report;
use indexmap::IndexMap;

use crate::Stack;

/// Otherwise the file's order is kept. Linear in the stacks and what they name.
pub(crate) fn sort(
    report: &mut Report,
    mut stacks: IndexMap<String, Stack>,
) -> IndexMap<String, Stack> {
    let (mut sorted, mut met) = (IndexMap::new(), HashSet::new());
    for (first, stack) in &stacks {
        let mut path = Vec::from_iter(met.insert(first).then(|| (first, stack.needs())));
        while let Some((name, needs)) = path.last_mut() {
            let Some(need) = needs.next() else {
                sorted.insert((*name).clone(), sorted.len());
                path.pop();
                continue;
            };
            match stacks.get_key_value(&need.text) {
                Some((name, stack)) if met.insert(name) => path.push((name, stack.needs())),
                Some((name, _)) if !sorted.contains_key(name) => {
                    let circle = path.iter().map(|(it, _)| it.as_str()).skip_while(|it| it != name);
                    let circle: Vec<_> = circle.chain([name.as_str()]).collect();
                    let message = format!("stacks need each other: `{}`", circle.join("` needs `"));
                    report.error(&need.span, message, "move what they share to a stack of its own");
                }
                Some(_) => {}
                None => {
                    let message = format!("there is no stack `{}` in this file", need.text);
                    let hint = did_you_mean(&need.text, stacks.keys());
                    report.add(Diagnostic::error(&need.span, message).with_hint(hint));
                }
            }
        }
    }
    stacks.sort_by_cached_key(|name, _| sorted.get(name).copied());
    stacks
}
