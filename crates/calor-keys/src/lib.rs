//! Makes RSA keys: for key pairs, as Nova has stopped doing that, and for blueprints' key files.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rsa::pkcs1::{DecodeRsaPrivateKey, EncodeRsaPrivateKey, LineEnding};
use rsa::traits::PublicKeyParts;
use rsa::{BoxedUint, PrivateKey};

/// The public key as a line of `authorized_keys`, and the private key as PEM.
pub async fn rsa_key_pair(bits: usize) -> Result<(String, String), String> {
    let generated = tokio::task::spawn_blocking(move || generate(bits)).await;
    generated.map_err(|error| error.to_string()).flatten()
}

/// The public key of a private one that [`rsa_key_pair`] has given.
pub fn public_key_of(private: &str) -> Option<String> {
    PrivateKey::from_pkcs1_pem(private.trim()).ok().map(|key| public_line(&key))
}

fn generate(bits: usize) -> Result<(String, String), String> {
    let mut random = rsa::rand_core::UnwrapErr(getrandom::SysRng);
    let key = PrivateKey::new(&mut random, bits).map_err(|error| error.to_string())?;
    let private = key.to_pkcs1_pem(LineEnding::LF).map_err(|error| error.to_string())?;
    Ok((public_line(&key), private.to_string()))
}

fn public_line(key: &PrivateKey) -> String {
    let fields = [b"ssh-rsa".to_vec(), signed(key.e()), signed(key.n())];
    let framed = fields.map(|field| [&(field.len() as u32).to_be_bytes()[..], &field].concat());
    format!("ssh-rsa {}", BASE64_STANDARD.encode(framed.concat()))
}

/// RFC 4251's `mpint`: as few bytes as leave the sign bit clear.
fn signed(number: &BoxedUint) -> Vec<u8> {
    let digits = number.to_be_bytes_trimmed_vartime();
    let sign = digits.first().is_some_and(|first| *first >= 0x80).then_some(0);
    sign.into_iter().chain(digits).collect()
}
