//! Whom an `https` client trusts, and the certificate that it shows.

use std::path::Path;
use std::sync::Arc;

use reqwest::ClientBuilder;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

use crate::Tls;

pub(crate) fn configure(tls: &Tls, builder: ClientBuilder) -> Result<ClientBuilder, String> {
    let own = OwnCertificate::read(tls)?;
    let bundle = match (&tls.ca_text, &tls.cacert) {
        _ if tls.insecure => None,
        (Some(text), _) => Some(Bundle::new(certificates(text.as_bytes()), "the CA's text")?),
        (None, path) => path.as_deref().map(Bundle::read).transpose()?,
    };
    let Some(bundle) = bundle else {
        let builder = builder.tls_danger_accept_invalid_certs(tls.insecure);
        let Some(own) = own else { return Ok(builder) };
        let identity = reqwest::Identity::from_pem(&own.pem).map_err(|_| own.fault())?;
        return Ok(builder.identity(identity));
    };
    let config = ClientConfig::builder_with_provider(provider().into())
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(bundle));
    let config = match own {
        None => config.with_no_client_auth(),
        Some(own) => PrivateKeyDer::from_pem_slice(&own.pem)
            .ok()
            .and_then(|key| config.with_client_auth_cert(certificates(&own.pem), key).ok())
            .ok_or_else(|| own.fault())?,
    };
    Ok(builder.tls_backend_preconfigured(config))
}

pub(crate) fn provider() -> CryptoProvider {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange but needs no CMake")]
    rustls::crypto::ring::default_provider()
}

/// Says what to do about a certificate that is not trusted. The HTTP client gives only text.
pub(crate) fn explain(cause: String) -> String {
    if ["UnknownIssuer", "CaUsedAsEndEntity"].iter().any(|name| cause.contains(name)) {
        "its certificate is not trusted; name its CA's file, or its own, in `cacert`".to_owned()
    } else {
        cause
    }
}

struct OwnCertificate<'a> {
    path: &'a Path,
    /// With its key.
    pem: Vec<u8>,
}

impl<'a> OwnCertificate<'a> {
    fn read(tls: &'a Tls) -> Result<Option<Self>, String> {
        let Some(path) = &tls.cert else { return Ok(None) };
        let key = tls.key.as_deref().map(read).transpose()?.unwrap_or_default();
        Ok(Some(Self { path, pem: [read(path)?, key].join(&b'\n') }))
    }

    fn fault(&self) -> String {
        format!("`{}` and its key are not a PEM certificate and key", self.path.display())
    }
}

/// Trusts what its certificates have signed, and also those certificates themselves.
#[derive(Debug)]
struct Bundle {
    certificates: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
}

impl Bundle {
    /// `path` is a file, or a folder of them.
    fn read(path: &Path) -> Result<Self, String> {
        let certificates = match std::fs::read_dir(path) {
            Ok(entries) => (entries.flatten())
                .filter_map(|entry| read(&entry.path()).ok())
                .flat_map(|pem| certificates(&pem))
                .collect(),
            Err(_) => certificates(&read(path)?),
        };
        Self::new(certificates, &format!("`{}`", path.display()))
    }

    fn new(certificates: Vec<CertificateDer<'static>>, source: &str) -> Result<Self, String> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        let chains =
            WebPkiServerVerifier::builder_with_provider(roots.into(), provider().into()).build();
        let chains = chains.map_err(|_| format!("{source} holds no PEM certificate"))?;
        Ok(Self { certificates, chains })
    }
}

impl ServerCertVerifier for Bundle {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.chains.verify_server_cert(shown, intermediates, name, ocsp, now) {
            // `openssl req -x509` marks a certificate as a CA, which webpki lets no server show.
            // It has checked the dates by then, but not the name.
            Err(error) if is_ca_as_server(&error) && self.certificates.contains(shown) => {
                verify_server_name(&ParsedCertificate::try_from(shown)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            outcome => outcome,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, shown, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, shown, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}

fn is_ca_as_server(error: &Error) -> bool {
    let Error::InvalidCertificate(CertificateError::Other(other)) = error else { return false };
    matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
}

fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).map_while(Result::ok).collect()
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    fs_err::read(path).map_err(|error| error.to_string())
}
