//! Places boxes and arrows. Only this file knows the layout library.

use dagre::graph::{Graph, GraphOptions};
use dagre::{EdgeLabel, LayoutOptions, NodeLabel, RankDir};

pub(crate) const BOX_WIDTH: f64 = 212.0;
pub(crate) const BOX_HEIGHT: f64 = 62.0;
const MARGIN: f64 = 24.0;

pub(crate) type Point = (f64, f64);

pub(crate) struct Layout {
    pub width: f64,
    pub height: f64,
    /// The top left corner of each box.
    pub corners: Vec<Point>,
    /// The points that each arrow passes, from the right of one box to the left of another.
    pub routes: Vec<Vec<Point>>,
}

/// Arrows run from left to right. The time grows faster than the graph, so bound that first.
pub(crate) fn lay_out(boxes: usize, arrows: &[(usize, usize)]) -> Layout {
    let options = GraphOptions { directed: true, multigraph: true, compound: true };
    let mut graph = Graph::with_options(options);
    for place in 0..boxes {
        let label = NodeLabel { width: BOX_WIDTH, height: BOX_HEIGHT, ..NodeLabel::default() };
        graph.set_node(place.to_string(), Some(label));
    }
    for (from, to) in arrows {
        graph.set_edge(from.to_string(), to.to_string(), Some(EdgeLabel::default()), None);
    }
    let (nodesep, edgesep, ranksep) = (22.0, 14.0, 64.0);
    let spacing = LayoutOptions { nodesep, edgesep, ranksep, ..LayoutOptions::default() };
    let margins = LayoutOptions { marginx: MARGIN, marginy: MARGIN, ..spacing };
    dagre::layout(&mut graph, Some(LayoutOptions { rankdir: RankDir::LR, ..margins }));

    let centre = |place: usize| {
        let label = graph.node(&place.to_string());
        label.and_then(|label| label.x.zip(label.y)).unwrap_or_default()
    };
    let route = |&(from, to): &(usize, usize)| {
        let label = graph.edge(&from.to_string(), &to.to_string(), None);
        let points = label.map_or(&[][..], |label| &label.points);
        let (from, to, half) = (centre(from), centre(to), BOX_WIDTH / 2.0);
        // The library's points alternate between the gaps and the columns. In a column, an arrow
        // runs level, in the lane that was left for it.
        let lanes = points.iter().take(points.len().saturating_sub(1)).skip(2).step_by(2);
        let lanes = lanes.flat_map(|lane| [(lane.x - half, lane.y), (lane.x + half, lane.y)]);
        [(from.0 + half, from.1)].into_iter().chain(lanes).chain([(to.0 - half, to.1)]).collect()
    };
    let corner = |(x, y): Point| (x - BOX_WIDTH / 2.0, y - BOX_HEIGHT / 2.0);
    let corners: Vec<Point> = (0..boxes).map(centre).map(corner).collect();
    let routes: Vec<Vec<Point>> = arrows.iter().map(route).collect();
    let far_corners = corners.iter().map(|(x, y)| (x + BOX_WIDTH, y + BOX_HEIGHT));
    let (right, bottom) = (far_corners.chain(routes.iter().flatten().copied()))
        .fold((0.0, 0.0), |far: Point, (x, y)| (far.0.max(x), far.1.max(y)));
    Layout { width: right + MARGIN, height: bottom + MARGIN, corners, routes }
}
