//! Boxes and the arrows between them, as SVG.

use std::fmt::Write;

use askama::Template;

use super::words::shorten;
use crate::stack::layout::{BOX_HEIGHT, BOX_WIDTH, Point, lay_out};
use crate::stack::state::{State, Tally};

#[derive(Template)]
#[template(path = "drawing.html")]
pub(super) struct Drawing {
    width: f64,
    height: f64,
    boxes: Vec<(Point, Item)>,
    arrows: Vec<Arrow>,
}

/// A box or a tile.
pub(super) struct Item {
    pub name: String,
    pub kind: String,
    pub title: String,
    pub url: String,
    pub state: State,
    /// Of what it holds, if it opens.
    pub tally: Option<Tally>,
    pub is_selected: bool,
}

struct Arrow {
    path: String,
    /// That of the dependant.
    state: State,
    is_selected: bool,
}

impl Drawing {
    /// `arrows` go by places in `items`.
    pub(super) fn new(items: Vec<Item>, arrows: &[(usize, usize)]) -> Self {
        let layout = lay_out(items.len(), arrows);
        let arrows = arrows.iter().zip(&layout.routes).map(|(&(from, to), route)| Arrow {
            path: curve(route),
            state: items[to].state,
            is_selected: items[from].is_selected || items[to].is_selected,
        });
        Self {
            arrows: arrows.collect(),
            width: layout.width,
            height: layout.height,
            boxes: layout.corners.into_iter().zip(items).collect(),
        }
    }
}

/// An SVG path that leaves and reaches each point level.
fn curve(points: &[Point]) -> String {
    let mut path = points.first().map(|(x, y)| format!("M{x:.0} {y:.0}")).unwrap_or_default();
    for ((from_x, from_y), (x, y)) in points.iter().zip(points.iter().skip(1)) {
        let middle = from_x.midpoint(*x);
        write!(path, "C{middle:.0} {from_y:.0} {middle:.0} {y:.0} {x:.0} {y:.0}").ok();
    }
    path
}
