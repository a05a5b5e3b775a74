//! Fits sections into one comment, by leaving out what matters least.

use super::text::FENCE;

/// GitHub takes 65,536 characters. Bytes are never fewer, and a script may add a few lines.
const LIMIT: usize = 64_000;

/// What a block's fences and its last remark, or the comment's, take at most.
const TRIMMINGS: usize = 100;

/// From what is left out last to what is left out first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Loss,
    Error,
    Destruction,
    Warning,
    Update,
    Creation,
    Aside,
}

pub(super) struct Section {
    /// Markdown, which is shown whole or not at all.
    pub(super) head: String,
    pub(super) blocks: Vec<Block>,
}

pub(super) struct Block {
    /// Markdown.
    pub(super) title: &'static str,
    pub(super) language: &'static str,
    pub(super) items: Vec<Item>,
}

/// Its texts are whole lines, fit to stand in a block.
pub(super) struct Item {
    pub(super) rank: Rank,
    pub(super) headline: String,
    pub(super) details: String,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Shown {
    #[default]
    Nothing,
    Headline,
    All,
}

/// Where an item is: its section, and its place among all items.
type Place = (usize, usize);

pub(super) fn lay_out(preamble: String, sections: &[Section]) -> String {
    let (has_head, shown) = choose(sections, LIMIT.saturating_sub(preamble.len() + TRIMMINGS));
    let (mut text, mut shown) = (preamble, shown.into_iter());
    for (section, has_head) in sections.iter().zip(&has_head) {
        text += if *has_head { &section.head } else { "" };
        for block in &section.blocks {
            let chosen: Vec<_> = block.items.iter().zip(shown.by_ref()).collect();
            if *has_head && !chosen.is_empty() {
                write_block(&mut text, block, &chosen);
            }
        }
    }
    if let more @ 1.. = has_head.iter().filter(|has_head| !**has_head).count() {
        text += &format!("… and {more} more stacks, which do not fit in a comment.\n");
    }
    text.trim_end().to_owned() + "\n"
}

/// Heads get room first. Headlines and then details follow in order of rank: first those of losses
/// and errors, and then the rest.
fn choose(sections: &[Section], mut room: usize) -> (Vec<bool>, Vec<Shown>) {
    let mut take = |bytes: usize| room.checked_sub(bytes).map(|left| room = left).is_some();
    let mut by_rank: Vec<_> = sections.iter().enumerate().collect();
    by_rank.sort_by_cached_key(|(_, it)| it.items().map(|it| it.rank).min().unwrap_or(Rank::Aside));
    let mut has_head = vec![false; sections.len()];
    for (at, section) in by_rank {
        let blocks = section.blocks.iter().filter(|block| !block.items.is_empty());
        let trimmings: usize = blocks.map(|block| block.title.len() + TRIMMINGS).sum();
        has_head[at] = take(section.head.len() + trimmings);
    }
    let items = sections.iter().enumerate().flat_map(|(at, it)| it.items().map(move |it| (at, it)));
    let mut items: Vec<(Place, &Item)> =
        items.enumerate().map(|(at, (section, item))| ((section, at), item)).collect();
    let mut shown = vec![Shown::Nothing; items.len()];
    items.retain(|((section, _), _)| has_head[*section]);
    items.sort_by_key(|(_, item)| item.rank);
    let (urgent, rest) = items.split_at(items.partition_point(|(_, it)| it.rank <= Rank::Error));
    for items in [urgent, rest] {
        let fitting = items.iter().take_while(|(_, item)| take(item.headline.len())).count();
        for ((_, at), item) in &items[..fitting] {
            shown[*at] = if take(item.details.len()) { Shown::All } else { Shown::Headline };
        }
    }
    (has_head, shown)
}

fn write_block(text: &mut String, block: &Block, chosen: &[(&Item, Shown)]) {
    *text += &format!("{}{FENCE}{}\n", block.title, block.language);
    for (item, shown) in chosen.iter().filter(|(_, shown)| *shown != Shown::Nothing) {
        *text += &item.headline;
        *text += if *shown == Shown::All { &item.details } else { "" };
    }
    *text += &format!("{FENCE}\n\n");
    let count = |wanted| chosen.iter().filter(|(_, shown)| *shown == wanted).count();
    *text += &match (count(Shown::Nothing), count(Shown::Headline)) {
        (0, 0) => String::new(),
        (0, brief) => format!("Left out to fit a comment: the details of {brief}.\n\n"),
        (more, _) => format!("Left out to fit a comment: {more} more, and details.\n\n"),
    };
}

impl Section {
    fn items(&self) -> impl Iterator<Item = &Item> {
        self.blocks.iter().flat_map(|block| &block.items)
    }
}
