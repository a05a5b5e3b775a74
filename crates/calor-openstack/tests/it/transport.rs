//! Real sockets, all on loopback and opened by the test.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use calor_openstack::{ErrorKind, HttpTransport, Service, Session, Tls, Transport, TransportError};
use calor_sandbox::{Fault, Options, Sandbox};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};

use crate::harness::config_of;

#[tokio::test]
async fn a_connection_that_drops_gives_an_unknown_outcome() {
    let sandbox = Sandbox::start(Options::default()).await.unwrap();
    let session = Session::new(config_of(&sandbox));
    sandbox.aim(Fault::LostReply, "POST", "/projects", 1);
    let error = session.post(Service::Identity, ["projects"]).send().await.unwrap_err();
    assert_eq!((error.kind(), sandbox.request_count()), (ErrorKind::OutcomeUnknown, 2), "{error}");
}

/// The proxy variables belong to the process, so the test above is run in another.
#[test]
fn loopback_never_goes_through_a_proxy() {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    proxy.set_nonblocking(true).unwrap();
    let url = format!("http://{}", proxy.local_addr().unwrap());
    let child = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "transport::a_connection_that_drops_gives_an_unknown_outcome"])
        .env_clear()
        .envs([("http_proxy", &url), ("ALL_PROXY", &url)])
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&child.stdout).contains("ok. 1 passed"));
    assert!(proxy.accept().is_err());
}

/// `cert.pem` is for 127.0.0.1 and is signed by `ca.pem`. The self-signed ones have the same key,
/// which guards nothing but these tests.
fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tls").join(name)
}

/// Answers one request, from a client that shows a certificate.
fn serve_tls(certificate: &str) -> String {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(fixture("ca.pem")).unwrap()).unwrap();
    let chain = vec![CertificateDer::from_pem_file(fixture(certificate)).unwrap()];
    #[expect(deprecated, reason = "ring is the provider that the client uses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(clients.build().unwrap())
        .with_single_cert(chain, PrivateKeyDer::from_pem_file(fixture("key.pem")).unwrap());
    let connection = ServerConnection::new(Arc::new(config.unwrap())).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut stream = StreamOwned::new(connection, listener.accept()?.0);
        BufReader::new(&mut stream).lines().map_while(Result::ok).find(String::is_empty);
        stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n")
    });
    url
}

#[tokio::test]
async fn tls_settings_decide_whom_to_trust_and_what_to_show() {
    let send = async |tls: Tls| {
        let request = http::Request::get(serve_tls("cert.pem")).body(Default::default()).unwrap();
        HttpTransport::new(tls).send(request).await.map(|reply| reply.status())
    };
    let known =
        Tls { cert: Some(fixture("cert.pem")), key: Some(fixture("key.pem")), ..Tls::default() };
    let trusting = |name| Tls { cacert: Some(fixture(name)), ..known.clone() };
    assert_eq!(send(trusting("ca.pem")).await.unwrap(), 204);
    assert_eq!(send(Tls { insecure: true, ..known.clone() }).await.unwrap(), 204);
    assert!(send(Tls { cert: None, ..trusting("ca.pem") }).await.is_err());
    for (tls, words) in [
        (known.clone(), "certificate"),
        (trusting("absent.pem"), "absent.pem"),
        (trusting("key.pem"), "key.pem` holds no PEM certificate"),
        (Tls { key: None, ..trusting("ca.pem") }, "cert.pem` and its key"),
    ] {
        let error = send(tls).await.unwrap_err();
        assert!(
            matches!(&error, TransportError::NotSent(text) if text.contains(words)),
            "{error:?}"
        );
    }
}

#[tokio::test]
async fn a_self_signed_certificate_is_its_own_ca_for_its_name_and_its_time() {
    for (shown, trusted, refusal) in [
        ("self-signed.pem", "self-signed.pem", None),
        ("self-signed.pem", ".", None),
        ("self-signed.pem", "ca.pem", Some("its certificate is not trusted")),
        ("self-signed.pem", "self-signed-elsewhere.pem", Some("its certificate is not trusted")),
        ("self-signed-elsewhere.pem", ".", Some("not valid for name")),
        ("self-signed-expired.pem", ".", Some("expired")),
    ] {
        let [cacert, cert, key] = [trusted, "cert.pem", "key.pem"].map(|name| Some(fixture(name)));
        let request = http::Request::get(serve_tls(shown)).body(Default::default()).unwrap();
        let transport = HttpTransport::new(Tls { cacert, cert, key, ..Tls::default() });
        match (transport.send(request).await, refusal) {
            (Ok(reply), None) => assert_eq!(reply.status(), 204),
            (Err(TransportError::NotSent(text)), Some(words)) if text.contains(words) => {}
            (outcome, _) => panic!("{shown} by {trusted}: {outcome:?}"),
        }
    }
}
