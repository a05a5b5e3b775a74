//! When each resource was worked on in one operation, and which of them decided its length.

use std::collections::HashSet;

use askama::Template;
use axum::response::Response;
use calor_engine::Action;

use super::stack_view::{Head, Link, StackView};
use super::words::{moment, seconds};
use super::{Frame, ROWS, render};
use crate::Result;
use crate::context::PageContext;
use crate::query::{Pager, link};
use crate::stack::critical::{Step, critical_path};
use crate::stack::history::{Operation, Span, outer_addresses};
use crate::stack::state::{Badge, State};
use crate::stack::tree::Tree;

/// Of a longer critical path, the longest steps are shown.
const MOST_STEPS: usize = 40;
const MOST_OPERATIONS: usize = 50;

#[derive(Template)]
#[template(path = "timeline.html")]
struct Page<'a> {
    frame: &'a Frame,
    head: Head,
    /// Latest first.
    choices: Vec<Choice>,
    chart: Option<Chart>,
}

struct Choice {
    number: usize,
    text: String,
    is_chosen: bool,
}

struct Chart {
    verdict: String,
    /// Where each is, in percent, and its label.
    ticks: Vec<(f64, String)>,
    path: Vec<Bar>,
    steps: usize,
    trail: Vec<Link>,
    bars: Vec<Bar>,
    pager: Pager,
}

struct Bar {
    label: String,
    note: String,
    url: String,
    state: State,
    /// In percent.
    from: f64,
    width: f64,
    began: String,
    length: String,
    is_critical: bool,
    opens: bool,
}

pub(crate) async fn show(context: PageContext) -> Result<Response> {
    StackView::answer(context, |stack_view| {
        let operations = stack_view.operations();
        let chosen = stack_view.context.query.get("operation").parse().ok();
        let chosen =
            chosen.filter(|it| (1..=operations.len()).contains(it)).unwrap_or(operations.len());
        let choices = operations.iter().enumerate().rev().map(|(place, operation)| Choice {
            number: place + 1,
            text: format!("{} · {}", Badge::of(operation.status).text, moment(operation.start)),
            is_chosen: place + 1 == chosen,
        });
        let operation = chosen.checked_sub(1).and_then(|place| operations.get(place));
        Ok(render(&Page {
            frame: &stack_view.context.frame,
            head: stack_view.head("Timeline"),
            choices: choices.take(MOST_OPERATIONS).collect(),
            chart: operation.and_then(|operation| Chart::new(stack_view, operation)),
        }))
    })
    .await
}

impl Chart {
    /// None if the operation touched no resource.
    fn new(stack_view: &StackView, operation: &Operation) -> Option<Self> {
        let (query, tree, spans) = (&stack_view.context.query, &stack_view.tree, operation.spans());
        let total = operation.length().as_secs_f64().max(0.001);
        let mut path = critical_path(&spans, |span| awaited(tree, span));
        let longest = path.iter().map(|step| &spans[step.span]);
        let longest = longest.max_by(|left, right| left.length().total_cmp(&right.length()))?;
        let verdict = format!(
            "{} in a row decided the {}. The longest is `{}`: {}, or {:.0}% of it.",
            calor_report::count(path.len(), "resource"),
            seconds(total),
            longest.address,
            seconds(longest.length()),
            100.0 * longest.length() / total,
        );
        let on_path = path.iter().map(|step| &spans[step.span]).flat_map(|span| {
            let addresses = outer_addresses(span.address).chain([span.address]);
            addresses.map(|address| (address, span.action == Action::Delete))
        });
        let on_path: HashSet<_> = on_path.collect();

        let enter = |address: &str| link(&[("operation", query.get("operation")), ("in", address)]);
        let is_module = |address: &str| tree.find(address).is_some_and(|node| node.is_module);
        let bar = |span: &Span, label: &str, remark: &str| {
            let node = tree.find(span.address);
            let is_other_action = span.action != operation.status.action;
            let action =
                if is_other_action { span.action.name().to_lowercase() } else { String::new() };
            let kind = node.map_or("", |node| &node.entry.type_name);
            let notes = [&action, remark, kind].into_iter().filter(|note| !note.is_empty());
            let opens = is_module(span.address);
            let is_stopped = node.is_some_and(|node| node.badge.state == State::Stopped);
            Bar {
                label: label.to_owned(),
                note: notes.collect::<Vec<_>>().join(" · "),
                url: if opens { enter(span.address) } else { query.showing(span.address) },
                state: if span.state == State::Failed && is_stopped {
                    State::Stopped
                } else {
                    span.state
                },
                from: (100.0 * span.start / total).min(99.6),
                width: (100.0 * span.length() / total).max(0.4),
                began: seconds(span.start),
                length: seconds(span.length()),
                is_critical: on_path.contains(&(span.address, span.action == Action::Delete)),
                opens,
            }
        };

        let steps = path.len();
        path.sort_by(|left, right| {
            spans[right.span].length().total_cmp(&spans[left.span].length())
        });
        path.truncate(MOST_STEPS);
        path.sort_by_key(|step| step.span);
        let step = |&Step { span, is_inferred }: &Step| {
            bar(&spans[span], spans[span].address, if is_inferred { "order inferred" } else { "" })
        };
        let scope = stack_view.scope().map(|scope| scope.address());
        let is_here =
            |span: &&Span| outer_addresses(span.address).find(|it| is_module(it)) == scope;
        let (here, pager) = query.page(spans.iter().filter(is_here).collect(), ROWS);
        let row = |span: &Span| {
            bar(span, tree.find(span.address).map_or(span.address, |node| &node.entry.name), "")
        };
        Some(Self {
            ticks: ticks(total),
            path: path.iter().map(step).collect(),
            trail: stack_view.trail(enter),
            bars: here.into_iter().map(row).collect(),
            verdict,
            steps,
            pager,
        })
    }
}

/// A deletion waits for the dependants instead, whose records are gone by then.
fn awaited<'a>(tree: &'a Tree, span: &Span) -> Vec<&'a str> {
    let lineage = tree.lineage(tree.find(span.address).filter(|_| span.action != Action::Delete));
    lineage.flat_map(|node| &node.requires).map(|place| tree.nodes[*place].address()).collect()
}

/// At most eight, at round times.
fn ticks(total: f64) -> Vec<(f64, String)> {
    const STEPS: [f64; 18] = [
        0.01, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 10.0, 15.0, 30.0, 60.0, 120.0, 300.0, 600.0,
        900.0, 1800.0, 3600.0,
    ];
    let step = STEPS.into_iter().find(|step| total / step <= 8.0).unwrap_or(total / 8.0);
    let times = (0..8).map(|number| f64::from(number) * step).filter(|time| *time < 0.95 * total);
    let label = |time: f64| match time {
        ..60.0 => format!("{}s", (time * 100.0).round() / 100.0),
        _ => seconds(time).replace("m00s", "m"),
    };
    times.map(|time| (100.0 * time / total, label(time))).collect()
}
