//! SQL that both databases take, with its values.

use std::collections::BTreeSet;

/// Each `?` in `sql` stands for the next of `values`.
pub(crate) struct Statement {
    pub(crate) sql: String,
    /// What PostgreSQL runs instead, on the same values.
    pub(crate) on_postgres: Option<&'static str>,
    pub(crate) values: Vec<Bound>,
}

pub(crate) enum Bound {
    Text(String),
    Number(i64),
    /// A table whose columns are `column1`, `column2` and so on. A statement has at most one, is
    /// skipped if that is empty, and may be run on it piece by piece.
    Rows(Vec<Column>),
}

pub(crate) enum Column {
    Texts(Vec<Option<String>>),
    Numbers(Vec<i64>),
}

/// One transaction. PostgreSQL runs it as a single statement, so no step may count on seeing what
/// another does, and no two may touch the same row.
#[derive(Default)]
pub(crate) struct Change {
    pub(crate) steps: Vec<Statement>,
    /// The topics to notify once it is durable.
    pub(crate) topics: BTreeSet<String>,
}

impl Statement {
    pub(crate) fn new(sql: impl Into<String>) -> Self {
        Self { sql: sql.into(), on_postgres: None, values: Vec::new() }
    }

    pub(crate) fn text(self, text: impl ToString) -> Self {
        self.bind(Bound::Text(text.to_string()))
    }

    pub(crate) fn texts(self, texts: impl IntoIterator<Item = impl ToString>) -> Self {
        texts.into_iter().fold(self, Self::text)
    }

    pub(crate) fn number(self, number: i64) -> Self {
        self.bind(Bound::Number(number))
    }

    pub(crate) fn rows(self, columns: impl Into<Vec<Column>>) -> Self {
        self.bind(Bound::Rows(columns.into()))
    }

    pub(crate) fn bind(mut self, value: Bound) -> Self {
        self.values.push(value);
        self
    }

    /// The length of its [`Bound::Rows`], or 1 if it has none.
    pub(crate) fn row_count(&self) -> usize {
        let length = |value: &Bound| match value {
            Bound::Rows(columns) => columns.first().map(Column::len),
            Bound::Text(_) | Bound::Number(_) => None,
        };
        self.values.iter().find_map(length).unwrap_or(1)
    }
}

impl Column {
    pub(crate) fn texts(texts: impl IntoIterator<Item = impl Into<Option<String>>>) -> Self {
        Self::Texts(texts.into_iter().map(Into::into).collect())
    }

    pub(crate) fn numbers(numbers: impl IntoIterator<Item = i64>) -> Self {
        Self::Numbers(numbers.into_iter().collect())
    }

    fn len(&self) -> usize {
        match self {
            Self::Texts(texts) => texts.len(),
            Self::Numbers(numbers) => numbers.len(),
        }
    }
}

impl From<Statement> for Change {
    fn from(step: Statement) -> Self {
        Self { steps: vec![step], topics: BTreeSet::new() }
    }
}
