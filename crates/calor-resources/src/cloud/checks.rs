use calor_model::{Problem, Step, Unknown, Value, python};

/// Checks across the keys of a map whose values may be unknown. It reports only what is sure.
pub(crate) struct Checks<'a> {
    pub(crate) value: &'a Value,
    path: Vec<Step>,
    problems: &'a mut Vec<Problem>,
}

impl Checks<'_> {
    pub(crate) fn run(properties: &Value, check: fn(&mut Checks<'_>)) -> Vec<Problem> {
        let mut problems = Vec::new();
        if !properties.is_unknown() {
            check(&mut Checks { value: properties, path: Vec::new(), problems: &mut problems });
        }
        problems
    }

    /// Neither empty, nor false, nor able to turn out so.
    pub(crate) fn is_set(&self, key: &str) -> bool {
        let value = &self.value[key];
        if value.is_unknown() {
            matches!(value.first_unknown(), Some(Unknown::IdOf(_)))
        } else {
            python::truthy(value)
        }
    }

    /// Given any value at all.
    pub(crate) fn is_given(&self, key: &str) -> bool {
        !self.value[key].is_null()
    }

    pub(crate) fn error(&mut self, key: &str, message: impl Into<String>) {
        self.problems.push(Problem::error(self.path_to(key), message));
    }

    /// For what Heat accepts and then passes over.
    pub(crate) fn warn(&mut self, key: &str, message: impl Into<String>) {
        self.problems.push(Problem::warning(self.path_to(key), message));
    }

    pub(crate) fn at_most_one(&mut self, keys: &[&str]) {
        let set: Vec<&str> = keys.iter().copied().filter(|key| self.is_set(key)).collect();
        if let [first, second, ..] = set[..] {
            self.error(second, format!("`{first}` and `{second}` cannot both be set"));
        }
    }

    pub(crate) fn at_least_one(&mut self, keys: &[&str]) {
        if !keys.iter().any(|key| self.is_given(key)) {
            let choice = if keys.len() > 1 { "one of " } else { "" };
            let message = format!("{choice}`{}` must be set", keys.join("`, `"));
            self.problems.push(Problem::error(self.path.clone(), message));
        }
    }

    pub(crate) fn exactly_one(&mut self, keys: &[&str]) {
        self.at_most_one(keys);
        self.at_least_one(keys);
    }

    /// Checks each known map in a list.
    pub(crate) fn each(&mut self, key: &str, mut check: impl FnMut(&mut Checks<'_>)) {
        let items = self.value[key].items().iter().enumerate();
        for (index, value) in items.filter(|(_, value)| !value.is_unknown()) {
            let path = self.path.iter().cloned().chain([key.into(), index.into()]).collect();
            check(&mut Checks { value, path, problems: self.problems });
        }
    }

    fn path_to(&self, key: &str) -> Vec<Step> {
        self.path.iter().cloned().chain(self.is_given(key).then(|| key.into())).collect()
    }
}
