//! An address of calor's as one guest knows it, and what that guest checks calor's certificate by.

use std::net::IpAddr;

use calor_core::guest::Token;
use calor_core::{Caution, Job, ResourceRecord};
use calor_model::Value;

use super::server::HAS_CA;
use super::{Callback, Callbacks};
use crate::cloud::Text;

/// The notes in which a resource keeps the address that it gave to guests, and that address's
/// [`Trust::fingerprint`].
pub(super) const ADDRESS: &str = "address";
pub(super) const CA: &str = "ca";

/// calor itself speaks TLS at its address, with a certificate from this authority. It answers plain
/// HTTP there too, for guests that were not given the authority.
#[derive(Clone, Debug)]
pub struct Trust {
    /// The authority's, in PEM.
    pub certificate: String,
    /// The SHA-256 of that certificate, in hex.
    pub fingerprint: String,
    /// The SHA-256 of the public key that calor serves with, in base64.
    pub key_pin: String,
}

#[derive(Clone, PartialEq)]
pub(super) struct Reach {
    pub address: String,
    pub ca: Option<String>,
}

impl Reach {
    pub(super) fn noted(notes: &Value) -> Option<Self> {
        let ca = notes[CA].text().map(str::to_owned);
        Some(Self { address: notes[ADDRESS].text()?.to_owned(), ca })
    }

    pub(super) fn note(reach: Option<&Self>, job: &Job) {
        job.set_data(ADDRESS, reach.map(|it| &*it.address));
        job.set_data(CA, reach.and_then(|it| it.ca.as_deref()));
    }

    /// The fragment lets `calor-agent` check the certificate with nothing but the URL. Other
    /// clients leave it out.
    pub(super) fn url(&self, path: &str, token: &Token, query: &str) -> Value {
        let url = token.after(&format!("{}{path}", self.address));
        Value::from(format!("{}{query}{}", url.str(), self.fragment())).into_secret()
    }

    pub(super) fn fragment(&self) -> String {
        self.ca.as_ref().map(|ca| format!("#ca={ca}")).unwrap_or_default()
    }

    /// Whether a network in between can read what is sent.
    pub(super) fn is_exposed(&self) -> bool {
        let Some(rest) = self.address.strip_prefix("http://") else { return false };
        let host = match rest.strip_prefix('[') {
            Some(inside) => inside.split(']').next(),
            None => rest.split([':', '/']).next(),
        };
        let is_local = |host: &str| {
            host == "localhost" || host.parse::<IpAddr>().is_ok_and(|it| it.is_loopback())
        };
        !host.is_some_and(is_local)
    }
}

impl Callbacks {
    /// calor's present address, for a guest that can check its certificate or for one that cannot.
    pub(super) fn reach(&self, can_check: bool) -> Option<Reach> {
        let address = self.callback.as_ref()?.address()?.to_owned();
        Some(match &self.trust {
            Some(trust) if can_check => Reach { address, ca: Some(trust.fingerprint.clone()) },
            Some(_) => Reach { address: address.replacen("https:", "http:", 1), ca: None },
            None => Reach { address, ca: None },
        })
    }

    pub(super) fn answers_at(&self, address: &str) -> bool {
        let is_it = |can_check| self.reach(can_check).is_some_and(|it| it.address == address);
        self.simulated || is_it(true) || is_it(false)
    }

    /// For work that needs a guest which calls `address`.
    pub(super) fn caution_of(&self, address: &str, hint: &str) -> Option<Caution> {
        let now = match &self.callback {
            _ if self.answers_at(address) => return None,
            Some(Callback::Endpoint(now)) => format!("calor now answers at {now}"),
            Some(Callback::Swift) => "calor now goes through Swift".to_owned(),
            None => "calor has no address now".to_owned(),
        };
        Some(Caution {
            message: format!("guests call {address}, and {now}"),
            hint: hint.to_owned(),
        })
    }
}

/// Whether the resource has handed guests a certificate of calor's, or a URL that needs one.
pub fn knows_authority(record: &ResourceRecord) -> bool {
    record.data[ADDRESS].str().starts_with("https:") || !record.data[HAS_CA].is_null()
}
