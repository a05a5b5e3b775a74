//! The certificate authority by which guests know calor.

use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use calor_model::Value;
use calor_resources::Trust;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose, PublicKeyData,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use sha2::{Digest, Sha256};

use crate::server::connections::{Security, acceptor};

/// It vouches for calor at each address that calor has had. Its certificates never expire, as a
/// guest cannot be given another, and its clock may be far off when it boots.
#[derive(Clone)]
pub struct Authority {
    /// In PEM.
    certificate: String,
    key: Arc<KeyPair>,
    /// Lasting too, since `curl_cli` names it.
    server_key: Arc<KeyPair>,
    hosts: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("could not make a certificate for guests: {0}")]
pub struct AuthorityError(String);

impl Authority {
    pub fn generate() -> Result<Self, AuthorityError> {
        let (key, server_key) = (KeyPair::generate()?, KeyPair::generate()?.into());
        let certificate = own_parameters(&key).self_signed(&key)?.pem();
        Ok(Self { certificate, key: key.into(), server_key, hosts: Vec::new() })
    }

    /// None if there is none, or the key that opens it is missing.
    pub fn from_value(value: &Value) -> Option<Self> {
        let key = |name| KeyPair::from_pem(value[name].as_str()?).ok().map(Arc::new);
        let hosts = value["hosts"].items().iter().filter_map(Value::as_str).map(str::to_owned);
        Some(Self {
            certificate: value["certificate"].as_str()?.to_owned(),
            key: key("key")?,
            server_key: key("server_key")?,
            hosts: hosts.collect(),
        })
    }

    /// With its keys marked secret.
    pub fn to_value(&self) -> Value {
        let key = |key: &KeyPair| Value::from(key.serialize_pem()).into_secret();
        Value::map([
            ("certificate", self.certificate.as_str().into()),
            ("key", key(&self.key)),
            ("server_key", key(&self.server_key)),
            ("hosts", Value::list(self.hosts.iter().map(String::as_str))),
        ])
    }

    /// `host` is a name or an address, as a URL spells it.
    pub fn vouch_for(&mut self, host: &str) {
        let host = host.trim_matches(['[', ']']).to_owned();
        if !self.hosts.contains(&host) {
            self.hosts.push(host);
        }
    }

    pub fn trust(&self) -> Trust {
        let encoded = CertificateDer::from_pem_slice(self.certificate.as_bytes());
        Trust {
            certificate: self.certificate.clone(),
            fingerprint: hex::encode(Sha256::digest(encoded.as_deref().unwrap_or_default())),
            key_pin: BASE64_STANDARD
                .encode(Sha256::digest(self.server_key.subject_public_key_info())),
        }
    }

    /// How to take connections, and the route from which guests fetch the certificate.
    pub(crate) fn offer(authority: Option<&Self>) -> Result<(Security, Router), AuthorityError> {
        let Some(Self { certificate, key, server_key, hosts }) = authority else {
            return Ok((Security::Plain, Router::new()));
        };
        let mut parameters = CertificateParams::new(hosts.clone())?;
        parameters.distinguished_name = named("calor".to_owned());
        parameters.is_ca = IsCa::ExplicitNoCa;
        parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        parameters.use_authority_key_identifier_extension = true;
        let signed =
            parameters.signed_by(&**server_key, &Issuer::new(own_parameters(key), &**key))?;
        let server_key = PrivatePkcs8KeyDer::from(server_key.serialize_der()).into();
        let tls = acceptor(vec![signed.into()], server_key);
        let tls = tls.map_err(|error| AuthorityError(error.to_string()))?;
        let certificate = certificate.clone();
        Ok((
            Security::Either(tls),
            Router::new().route("/guest/ca", get(async move || certificate)),
        ))
    }
}

impl From<rcgen::Error> for AuthorityError {
    fn from(error: rcgen::Error) -> Self {
        Self(error.to_string())
    }
}

/// They follow from the key alone, so the certificate never has to be parsed.
fn own_parameters(key: &KeyPair) -> CertificateParams {
    let mut parameters = CertificateParams::default();
    let digest = hex::encode(Sha256::digest(key.subject_public_key_info()));
    parameters.distinguished_name = named(format!("calor authority {digest:.16}"));
    parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    parameters
}

fn named(name: String) -> DistinguishedName {
    let mut distinguished_name = DistinguishedName::new();
    distinguished_name.push(DnType::CommonName, name);
    distinguished_name
}
