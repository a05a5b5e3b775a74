//! The dependencies at one level of a stack. A nested stack or a group is one box, which opens.

use askama::Template;
use axum::response::Response;

use super::drawing::{Drawing, Item};
use super::stack_view::{Head, Link, StackView};
use super::{Frame, render};
use crate::Result;
use crate::context::PageContext;
use crate::query::{Pager, Query, link};
use crate::stack::level::{Level, Member, Sketch};
use crate::stack::state::Tally;
use crate::stack::tree::Node;

const MOST_TILES: usize = 500;
/// With more tiles than this they are too small for their names.
const MOST_NAMED_TILES: usize = 240;

#[derive(Template)]
#[template(path = "graph.html")]
struct Page<'a> {
    frame: &'a Frame,
    query: &'a Query,
    head: Head,
    trail: Vec<Link>,
    scope: Option<&'a Node>,
    drawing: Option<Drawing>,
    tiles: Vec<Item>,
    pager: Pager,
}

pub(crate) async fn show(context: PageContext) -> Result<Response> {
    StackView::answer(context, |stack_view| {
        let PageContext { frame, query, .. } = &stack_view.context;
        let (scope, kind) = (stack_view.scope(), query.get("type"));
        let depth = query.get("depth").parse::<usize>().ok();
        let level = Level::new(stack_view.tree(), scope);
        let mut trail = stack_view.trail(|address| link(&[("in", address)]));
        trail.extend((!kind.is_empty()).then(|| Link::new(kind, query.showing(""))));

        let sketch = kind.is_empty().then(|| level.sketch()).flatten();
        let is_tile = |member: &&Member| {
            sketch.is_none()
                && (kind.is_empty() || *member.node.entry.type_name == *kind)
                && depth.is_none_or(|depth| depth == member.depth)
        };
        let (tiles, pager) = query.page(level.members.iter().filter(is_tile).collect(), MOST_TILES);
        let tiles = tiles.iter().map(|member| Item::single(query, member.node)).collect();
        let drawing = sketch.map(|sketch| draw(query, &sketch));
        let head = stack_view.head("Graph");
        Ok(render(&Page { frame, query, head, trail, scope, drawing, tiles, pager }))
    })
    .await
}

fn draw(query: &Query, sketch: &Sketch) -> Drawing {
    let items = sketch.boxes.iter().filter_map(|members| match &members[..] {
        [] => None,
        [only] => Some(Item::single(query, only.node)),
        [first, ..] => Some(Item::bundle(query, first, members)),
    });
    Drawing::new(items.collect(), &sketch.arrows)
}

impl Item {
    fn single(query: &Query, node: &Node) -> Self {
        let (address, kind) = (node.address(), &node.entry.type_name);
        Self {
            name: node.entry.name.to_string(),
            kind: short(kind).to_owned(),
            title: format!("{address}\n{kind}\n{}", node.badge.text),
            url: if node.is_module { link(&[("in", address)]) } else { query.showing(address) },
            state: node.badge.state,
            tally: node.is_module.then_some(node.tally),
            is_selected: query.get("resource") == address,
        }
    }

    fn bundle(query: &Query, first: &Member, members: &[Member]) -> Self {
        let (kind, count) = (&first.node.entry.type_name, members.len());
        let tally: Tally = members.iter().map(|member| member.node.tally).sum();
        let is_level = members.iter().all(|member| member.depth == first.depth);
        let depth = if is_level { first.depth.to_string() } else { String::new() };
        Self {
            name: format!("{count} × {}", kind.rsplit(':').next().unwrap_or_default()),
            kind: format!("{}, …", first.node.entry.name),
            title: format!("{count} × {kind}"),
            url: link(&[("in", query.get("in")), ("type", kind), ("depth", &depth)]),
            state: tally.state(),
            tally: Some(tally),
            is_selected: members.iter().any(|it| it.node.address() == query.get("resource")),
        }
    }
}

fn short(type_name: &str) -> &str {
    let name = type_name.rsplit('/').next().unwrap_or(type_name);
    name.strip_prefix("OS::Heat::").or(name.strip_prefix("OS::")).unwrap_or(name)
}
