//! What a handle's signals add up to.

use calor_core::guest::Signal;
use calor_model::{Value, python};
use indexmap::IndexMap;

use super::Dialect;

pub(super) struct Tally {
    dialect: Dialect,
    /// By id. A signal takes the place of an earlier one with the same id.
    reports: IndexMap<String, Report>,
    successes: usize,
    taken: usize,
}

#[derive(Clone, PartialEq)]
pub(super) struct Report {
    pub is_success: bool,
    pub reason: String,
    pub data: Value,
}

impl Tally {
    pub(super) fn new(dialect: Dialect) -> Self {
        Self { dialect, reports: IndexMap::new(), successes: 0, taken: 0 }
    }

    /// Gives what the signal reports, or nothing if that is no news. An error says why it is void.
    pub(super) fn add(&mut self, signal: &Signal) -> Result<Option<Report>, String> {
        let (body, keys) = (&signal.body, self.keys());
        let unknown_key = body.entries().keys().find(|key| !keys.contains(&&***key));
        if unknown_key.is_some() && self.dialect != Dialect::Swift {
            return Err(format!("it has a key other than {}", keys.join(", ")));
        }
        if self.dialect == Dialect::Aws && body.entries().len() < keys.len() {
            return Err(format!("it needs all of {}", keys.join(", ")));
        }
        let [status, reason, data, id] = keys.map(|key| body.get(key));
        let is_success = match status.map(Value::as_str) {
            None | Some(Some("SUCCESS")) => true,
            Some(Some("FAILURE")) => false,
            Some(_) => return Err("its status is neither SUCCESS nor FAILURE".to_owned()),
        };
        self.taken += 1;
        let number =
            if self.dialect == Dialect::Swift { self.taken } else { self.reports.len() + 1 };
        let id = id.map_or_else(|| number.to_string(), |id| python::str(id).into_owned());
        let reason = match reason {
            Some(reason) => python::str(reason).into_owned(),
            None if self.dialect == Dialect::Swift => format!("Signal {id} received"),
            None => format!("Signal {number} received"),
        };
        let report = Report { is_success, reason, data: data.cloned().unwrap_or_default() };
        let earlier = self.reports.insert(id, report.clone());
        self.successes += usize::from(is_success);
        self.successes -= usize::from(earlier.as_ref().is_some_and(|earlier| earlier.is_success));
        let is_repeat = earlier.is_some_and(|earlier| {
            (earlier.is_success, &earlier.data) == (is_success, &report.data)
        });
        Ok((!is_repeat).then_some(report))
    }

    /// Begins with a success for each entry of a map from id to data.
    pub(super) fn add_successes(&mut self, signals: &Value) {
        for (id, data) in signals.entries() {
            let reason = format!("Signal {id} received");
            let report = Report { is_success: true, reason, data: data.clone() };
            self.reports.insert(id.to_string(), report);
        }
        self.successes = self.reports.len();
    }

    pub(super) fn successes(&self) -> usize {
        self.successes
    }

    pub(super) fn has_failure(&self) -> bool {
        self.successes < self.reports.len()
    }

    /// Those of the successes, or of the failures.
    pub(super) fn reasons(&self, of_successes: bool) -> String {
        let chosen = self.reports.values().filter(|report| report.is_success == of_successes);
        chosen.map(|report| report.reason.as_str()).collect::<Vec<_>>().join(";")
    }

    /// A map from id to data, as JSON text.
    pub(super) fn data(&self) -> Value {
        if self.reports.is_empty() && self.dialect == Dialect::Swift {
            return "null".into();
        }
        python::dumps(&Value::map(
            self.reports.iter().map(|(id, report)| (id.as_str(), report.data.clone())),
        ))
        .into()
    }

    /// A success that no signal so far has the id of.
    pub(super) fn stand_in(&self, place: usize, reason: &str) -> Value {
        let [status, reason_key, data, id] = self.keys();
        let number = (self.reports.len() + place + 1).to_string();
        let unused = if self.reports.contains_key(&number) {
            format!("{number}+{}", self.taken)
        } else {
            number
        };
        Value::map([
            (status, "SUCCESS".into()),
            (reason_key, reason.into()),
            (data, Value::NULL),
            (id, unused.into()),
        ])
    }

    fn keys(&self) -> [&'static str; 4] {
        match self.dialect {
            Dialect::Aws => ["Status", "Reason", "Data", "UniqueId"],
            Dialect::Heat | Dialect::Swift => ["status", "reason", "data", "id"],
        }
    }
}
