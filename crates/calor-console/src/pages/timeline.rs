//! When each resource was worked on in one operation, and which of them decided its length.

use std::time::Duration;

use askama::Template;
use axum::response::Response;
use calor_report::timeline::{Run, lapse};

use super::stack_view::{Head, Link, StackView};
use super::words::moment;
use super::{Frame, ROWS, render};
use crate::Result;
use crate::context::PageContext;
use crate::query::{Pager, link};
use crate::stack::state::{Badge, State};
use crate::stack::work::Work;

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
        let runs = stack_view.runs();
        let chosen = stack_view.context.query.get("operation").parse().ok();
        let chosen = chosen.filter(|it| (1..=runs.len()).contains(it)).unwrap_or(runs.len());
        let choices = runs.iter().enumerate().rev().map(|(place, run)| Choice {
            number: place + 1,
            text: format!("{} · {}", Badge::of_event(run.outcome).text, moment(run.start)),
            is_chosen: place + 1 == chosen,
        });
        let run = chosen.checked_sub(1).and_then(|place| runs.get(place));
        Ok(render(&Page {
            frame: &stack_view.context.frame,
            head: stack_view.head("Timeline"),
            choices: choices.take(MOST_OPERATIONS).collect(),
            chart: run
                .and_then(|run| Chart::new(stack_view, run, &stack_view.reading.work(chosen, run))),
        }))
    })
    .await
}

impl Chart {
    /// None if the operation touched no resource.
    fn new(stack_view: &StackView, run: &Run, work: &Work) -> Option<Self> {
        let (query, tree) = (&stack_view.context.query, stack_view.tree());
        let enter = |address: &str| link(&[("operation", query.get("operation")), ("in", address)]);
        let is_module = |address: &str| tree.find(address).is_some_and(|node| node.is_module);
        let bar = |place: usize, label: &str| {
            let span = &work.spans[place];
            let action = Some(span.outcome.status.action).filter(|it| *it != run.status().action);
            let action = action.map(|action| action.name().to_lowercase());
            let notes = action.as_deref().into_iter().chain(span.outcome.type_name.as_deref());
            let opens = is_module(span.address());
            Bar {
                label: label.to_owned(),
                note: notes.collect::<Vec<_>>().join(" · "),
                url: if opens { enter(span.address()) } else { query.showing(span.address()) },
                state: match State::of_event(&span.outcome) {
                    State::Working if run.status().is_complete() => State::Complete,
                    State::Working if !run.is_running => State::Stopped,
                    state => state,
                },
                from: (100.0 * run.share(span.start)).min(99.6),
                width: (100.0 * run.share(span.length())).max(0.4),
                began: lapse(span.start),
                length: lapse(span.length()),
                is_critical: work.critical.contains(&place),
                opens,
            }
        };

        let scope = stack_view.scope().map_or("", |scope| scope.address());
        let (here, pager) = query.page(work.levels.get(scope).cloned().unwrap_or_default(), ROWS);
        let address = |place: usize| work.spans[place].address();
        let name = |place| tree.find(address(place)).map_or(address(place), |it| &it.entry.name);
        Some(Self {
            verdict: work.verdict.clone()?,
            ticks: ticks(run.length().as_secs_f64().max(0.001)),
            path: work.path.iter().map(|place| bar(*place, address(*place))).collect(),
            trail: stack_view.trail(enter),
            bars: here.into_iter().map(|place| bar(place, name(place))).collect(),
            steps: work.steps,
            pager,
        })
    }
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
        _ => lapse(Duration::from_secs_f64(time)).replace("m00s", "m"),
    };
    times.map(|time| (100.0 * time / total, label(time))).collect()
}
