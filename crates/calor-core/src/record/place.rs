//! Where a resource lives, if that is not where its stack does.

use std::fmt;
use std::sync::Arc;

use calor_model::Value;
use serde::{Deserialize, Serialize};

use super::{is_default, is_empty};

/// A region of a project of a cloud, and the way there. It holds no credential.
///
/// The default is the stack's own place. Two that are equal are also reached in the same way;
/// [`Place::is`] asks only whether they hold the same things.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// Null for the stack's own, and in a cloud that names none.
    #[serde(default, skip_serializing_if = "is_empty")]
    pub region: Value,
    /// None for the stack's own cloud and project.
    #[serde(default, skip_serializing_if = "is_default")]
    pub account: Option<Arc<Account>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub verification: Verification,
}

/// The project that a stored credential opens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Account {
    /// As [`super::StackKey::cloud`].
    pub cloud: String,
    pub project_id: String,
    /// It is the stack's own project, reached as someone else.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_own: bool,
    /// The region that is meant where a template names none.
    pub default_region: Option<String>,
    /// The id of the secret that holds the credential.
    pub secret_id: Value,
    pub secret_place: Place,
}

/// How servers' certificates are checked, where that is not as usual.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verification {
    /// PEM text, or null.
    #[serde(default, skip_serializing_if = "is_empty")]
    pub ca_cert: Value,
    #[serde(default, skip_serializing_if = "is_default")]
    pub insecure: bool,
}

/// Where a template asks for a nested one to be made. What is null is as for the template itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    pub region: Value,
    pub secret_id: Value,
    pub verification: Verification,
}

impl Place {
    /// One that rests on a value which is not known yet. It is no place, not even itself.
    pub fn unknown() -> Self {
        Self { region: Value::unknown(), ..Self::default() }
    }

    /// All that it takes to get there is known.
    pub fn is_known(&self) -> bool {
        let is_open = |it: &Arc<Account>| it.secret_id.is_known() && it.secret_place.is_known();
        self.region.is_known()
            && self.verification.ca_cert.is_known()
            && self.account.as_ref().is_none_or(is_open)
    }

    /// It is the stack's own region and project.
    pub fn is_own(&self) -> bool {
        self.region.is_null() && self.is_in_own_project()
    }

    pub fn is_in_own_project(&self) -> bool {
        self.account.as_ref().is_none_or(|account| account.is_own)
    }

    pub fn is(&self, other: &Self) -> bool {
        self.region == other.region && self.shares_project(other)
    }

    pub fn shares_project(&self, other: &Self) -> bool {
        match (&self.account, &other.account) {
            (Some(own), Some(other)) => own.is(other),
            _ => self.is_in_own_project() && other.is_in_own_project(),
        }
    }

    /// Whether this id is the same thing here and there. A name is only within one place, and an
    /// id that a cloud made up is everywhere, as regions may share a service.
    pub fn shares_id(&self, other: &Self, physical_id: &str) -> bool {
        self.is(other) || Self::is_unique(physical_id)
    }

    /// Nothing else has this id, in any place.
    pub fn is_unique(physical_id: &str) -> bool {
        physical_id.parse::<uuid::Uuid>().is_ok() || physical_id.contains("://")
    }
}

impl Account {
    /// It is the same project, whichever credential opens it.
    pub fn is(&self, other: &Self) -> bool {
        (&self.cloud, &self.project_id) == (&other.cloud, &other.project_id)
    }
}

impl Placement {
    pub fn is_known(&self) -> bool {
        [&self.region, &self.secret_id, &self.verification.ca_cert].iter().all(|it| it.is_known())
    }
}

/// It follows "in", and masks a secret.
impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let region = self.region.masked();
        match (region.as_str(), &self.account) {
            _ if self.region.is_unknown() => {
                formatter.write_str("a region or cloud that is not known yet")
            }
            (None, None) => formatter.write_str("the stack's own region"),
            (Some(region), None) => write!(formatter, "region `{region}`"),
            (region, Some(account)) => {
                write!(formatter, "cloud {}", account.cloud)?;
                region.iter().try_for_each(|region| write!(formatter, ", region `{region}`"))?;
                write!(formatter, ", project `{}`", account.project_id)
            }
        }
    }
}
