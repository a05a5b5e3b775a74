//! Columns that line up.

use crate::terminal::{DIM, Style, Text, neutralise};

/// A longer cell pushes the rest of its own row along, and no other.
const WIDEST: usize = 60;

pub(crate) fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [(Style, String); N]>,
) -> Text {
    let headings = headings.map(|heading| (DIM, heading.to_owned()));
    let rows: Vec<_> = std::iter::once(headings).chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|at| column_width(rows.iter().map(|row| &*row[at].1)));
    let mut text = Text::default();
    for row in &rows {
        for ((style, cell), column) in row.iter().zip(widths).filter(|(_, column)| *column > 0) {
            if !cell.is_empty() {
                text.add(*style, cell);
            }
            text.indent(padding(cell, column));
        }
        text.end();
    }
    text
}

pub(crate) fn column_width<'a>(cells: impl IntoIterator<Item = &'a str>) -> usize {
    cells.into_iter().map(width).filter(|width| *width <= WIDEST).max().unwrap_or(WIDEST)
}

/// The spaces between a cell and the next column.
pub(crate) fn padding(cell: &str, column: usize) -> usize {
    column.saturating_sub(width(cell)) + 2
}

fn width(cell: &str) -> usize {
    neutralise(cell, &[]).chars().count()
}
