//! `digest`.

use calor_model::Expr;
use sha2::Digest;

use super::marks::{marked, unknown_in};
use super::{Mistake, Site};
use crate::report::one_of;

type Algorithm = fn(&[u8]) -> String;

const ALGORITHMS: &[(&str, Algorithm)] = &[
    ("md5", hash::<md5::Md5>),
    ("sha1", hash::<sha1::Sha1>),
    ("md5-sha1", |bytes| hash::<md5::Md5>(bytes) + &hash::<sha1::Sha1>(bytes)),
    ("sha224", hash::<sha2::Sha224>),
    ("sha256", hash::<sha2::Sha256>),
    ("sha384", hash::<sha2::Sha384>),
    ("sha512", hash::<sha2::Sha512>),
    ("sha512_224", hash::<sha2::Sha512_224>),
    ("sha512_256", hash::<sha2::Sha512_256>),
    ("sha3_224", hash::<sha3::Sha3_224>),
    ("sha3_256", hash::<sha3::Sha3_256>),
    ("sha3_384", hash::<sha3::Sha3_384>),
    ("sha3_512", hash::<sha3::Sha3_512>),
    ("blake2b", hash::<blake2::Blake2b512>),
    ("blake2s", hash::<blake2::Blake2s256>),
    ("ripemd160", hash::<ripemd::Ripemd160>),
    ("sm3", hash::<sm3::Sm3>),
];

pub(super) fn digest(site: &Site) -> Result<Expr, Mistake> {
    site.call([site.arguments.clone()], |call, [arguments]| {
        if let Some(unknown) = unknown_in([&arguments]) {
            return Ok(unknown);
        }
        let [algorithm, text] = arguments.items() else {
            return Err(call.misuse("needs an algorithm and a string"));
        };
        let name = call.text(algorithm, "its algorithm")?.to_lowercase();
        let Some((_, hash)) = ALGORITHMS.iter().find(|(known, _)| *known == name) else {
            let names: Vec<_> = ALGORITHMS.iter().map(|(name, _)| *name).collect();
            let problem = format!("has no algorithm {}", algorithm.brief());
            return Err(call.error(problem).with_hint(one_of(&name, &names)));
        };
        let latin_1 = call.text(text, "what it hashes")?.chars().map(u8::try_from);
        let bytes = latin_1.collect::<Result<Vec<_>, _>>().map_err(|_| {
            call.error("hashes text as Latin-1, and this text has a character outside it")
        })?;
        Ok(marked(hash(&bytes), [&arguments]))
    })
}

fn hash<D: Digest>(bytes: &[u8]) -> String {
    hex::encode(D::digest(bytes))
}
