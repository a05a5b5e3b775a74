//! A page's state is its query, so every view has a link.

use url::form_urlencoded;

/// The fields of a query or a form.
pub(crate) struct Query(Vec<(String, String)>);

/// Which part of a long list is shown.
pub(crate) struct Pager {
    pub first: usize,
    pub last: usize,
    pub total: usize,
    pub previous: Option<String>,
    pub next: Option<String>,
}

impl Query {
    pub(crate) fn parse(encoded: &[u8]) -> Self {
        Self(form_urlencoded::parse(encoded).into_owned().collect())
    }

    /// With the fields of `other` behind its own.
    pub(crate) fn or(mut self, other: &Self) -> Self {
        self.0.extend_from_slice(&other.0);
        self
    }

    /// Empty if it is not given.
    pub(crate) fn get(&self, name: &str) -> &str {
        self.0.iter().find(|field| field.0 == name).map_or("", |field| &field.1)
    }

    /// A link to this page with some fields changed. An empty value takes its field away.
    pub(crate) fn with(&self, changes: &[(&str, &str)]) -> String {
        let kept = self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let kept = kept.filter(|field| changes.iter().all(|change| change.0 != field.0));
        link(&kept.chain(changes.iter().copied()).collect::<Vec<_>>())
    }

    /// Opens a resource beside this page.
    pub(crate) fn showing(&self, address: &str) -> String {
        self.with(&[("resource", address)])
    }

    /// Whether some text holds each word of the search, in any case.
    pub(crate) fn search(&self) -> impl Fn(&[&str]) -> bool + use<> {
        let words: Vec<_> = self.get("q").split_whitespace().map(str::to_lowercase).collect();
        move |texts| {
            words.iter().all(|word| texts.iter().any(|text| text.to_lowercase().contains(word)))
        }
    }

    pub(crate) fn page<T>(&self, items: Vec<T>, size: usize) -> (Vec<T>, Pager) {
        let total = items.len();
        let pages = total.div_ceil(size).max(1);
        let number = self.get("page").parse().unwrap_or(1).clamp(1, pages);
        let turn_to = |number: usize| self.with(&[("page", &number.to_string())]);
        let pager = Pager {
            first: (number - 1) * size + 1,
            last: total.min(number * size),
            total,
            previous: (number > 1).then(|| turn_to(number - 1)),
            next: (number < pages).then(|| turn_to(number + 1)),
        };
        (items.into_iter().skip(pager.first - 1).take(size).collect(), pager)
    }
}

/// A query of those fields that are not empty, with its question mark.
pub(crate) fn link(fields: &[(&str, &str)]) -> String {
    let given = fields.iter().filter(|field| !field.1.is_empty());
    format!("?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish())
}
