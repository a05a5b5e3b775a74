//! What a project file says of a stack beside its source. The stack keeps it, so that it holds
//! whoever comes next.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use calor_model::{Address, Name};
use serde::{Deserialize, Serialize};

use super::{StackKey, is_default};

const ANY: &str = "*";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Directives {
    /// The target whose files the stack was given.
    #[serde(skip_serializing_if = "is_default")]
    pub target: Option<String>,
    /// These resources, and all inside them, are not deleted, replaced, rebuilt or let go of.
    #[serde(skip_serializing_if = "is_default")]
    pub protect: BTreeSet<Pattern>,
    /// Each is a resource and then one of its properties, which counts only when it is made.
    #[serde(skip_serializing_if = "is_default")]
    pub ignore: BTreeSet<Pattern>,
    /// From where to where.
    #[serde(skip_serializing_if = "is_default")]
    pub moved: Vec<(Address, Address)>,
    /// What is taken in, where the stack has nothing yet.
    #[serde(skip_serializing_if = "is_default")]
    pub imports: BTreeMap<Address, String>,
    /// The stacks whose outputs it reads, which cannot be deleted before it.
    #[serde(skip_serializing_if = "is_default")]
    pub reads: BTreeSet<StackKey>,
}

/// An address in which `*` stands for any one name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Pattern(Vec<Name>);

impl Directives {
    pub fn protects(&self, address: &Address) -> bool {
        !self.protect.is_empty() && {
            let names = address.names().unwrap_or_default();
            candidates(&self.protect, &names).any(|it| it.0.len() <= names.len() && it.fits(&names))
        }
    }

    pub fn protects_all(&self) -> bool {
        self.protect.contains(&Pattern::everything())
    }

    /// The properties of this resource whose changes are not acted on.
    pub fn ignored(&self, address: &Address) -> Vec<Name> {
        if self.ignore.is_empty() {
            return Vec::new();
        }
        let names = address.names().unwrap_or_default();
        candidates(&self.ignore, &names)
            .filter(|it| it.0.len() == names.len() + 1 && it.fits(&names))
            .filter_map(|it| it.0.last().cloned())
            .collect()
    }

    /// What was said of `from`, and of all inside it, now holds for `to` as well.
    pub fn follow(&mut self, from: &Address, to: &Address) {
        let Some((from, to)) = from.names().zip(to.names()) else { return };
        for patterns in [&mut self.protect, &mut self.ignore] {
            let inner = candidates(patterns, &from).filter(|it| it.fits(&from));
            let inner = inner.filter_map(|it| it.0.get(from.len()..));
            let moved: Vec<_> = inner.map(|rest| Pattern([&to, rest].concat())).collect();
            patterns.extend(moved);
        }
    }

    /// Takes back all that was lifted since `former`, and nothing that was added.
    pub fn restore(&mut self, former: &Self) {
        self.protect.extend(former.protect.iter().cloned());
        self.ignore.extend(former.ignore.iter().cloned());
        self.reads.extend(former.reads.iter().cloned());
    }
}

impl Pattern {
    pub fn parse(text: &str) -> Option<Self> {
        Address::from(text).names().filter(|names| names.iter().all(|it| !it.is_empty())).map(Self)
    }

    pub fn everything() -> Self {
        Self(vec![ANY.into()])
    }

    pub fn names(&self) -> &[Name] {
        &self.0
    }

    pub fn is_any(name: &str) -> bool {
        name == ANY
    }

    /// Whether the two agree for as far as both go.
    fn fits(&self, names: &[Name]) -> bool {
        self.0
            .iter()
            .zip(names)
            .all(|(own, name)| Self::is_any(own) || own == name || **own == *node_of(name))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let join = |outer: Option<Address>, name: &Name| Some(Address::new(outer.as_ref(), name));
        self.0.iter().fold(None, join).map_or(Ok(()), |address| address.fmt(formatter))
    }
}

/// A blueprint's `web#2` is an instance of the node `web`.
fn node_of(name: &str) -> &str {
    let numbered = name.rsplit_once('#').filter(|(_, number)| number.parse::<u32>().is_ok());
    numbered.map_or(name, |(node, _)| node)
}

/// Those whose first name fits, so that long lists stay cheap.
fn candidates<'a>(
    patterns: &'a BTreeSet<Pattern>,
    names: &[Name],
) -> impl Iterator<Item = &'a Pattern> {
    let firsts = names.first().into_iter().flat_map(|first| [&**first, node_of(first)]);
    let firsts: BTreeSet<Name> = firsts.chain([ANY]).map(Name::from).collect();
    firsts.into_iter().flat_map(|first| {
        let later = patterns.range(Pattern(vec![first.clone()])..);
        later.take_while(move |pattern| pattern.0.first() == Some(&first))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patterns(texts: &[&str]) -> BTreeSet<Pattern> {
        texts.iter().filter_map(|text| Pattern::parse(text)).collect()
    }

    #[test]
    fn protection_covers_what_is_inside_and_nothing_beside() {
        let protect = patterns(&["db", "fleet.*.disk", "*.key", r#""a.b""#]);
        let directives = Directives { protect, ..Directives::default() };
        for address in ["db", "db#2", "db.data", "fleet.3.disk", "web.key", r#""a.b""#] {
            assert!(directives.protects(&address.into()), "{address}");
        }
        for address in ["db2", "fleet", "fleet.3", "fleet.3.server", "key", "a.b"] {
            assert!(!directives.protects(&address.into()), "{address}");
        }
    }

    #[test]
    fn an_ignored_property_belongs_to_one_depth() {
        let ignore = patterns(&["fleet.*.server.image", "*.flavor"]);
        let directives = Directives { ignore, ..Directives::default() };
        assert_eq!(directives.ignored(&"fleet.0.server".into()), [Name::from("image")]);
        assert_eq!(directives.ignored(&"web".into()), [Name::from("flavor")]);
        assert!(directives.ignored(&"fleet.0".into()).is_empty());
    }
}
