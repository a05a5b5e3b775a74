use std::fmt;

use calor_model::Address;
use uuid::Uuid;

use super::ResourceRecord;

const DIGITS: &[u8; 32] = b"abcdefghijklmnopqrstuvwxyz234567";
const LENGTH: usize = 12;
const HINT_LENGTH: usize = 5;

/// The label that travels inside a creating request, by which its result can be found again.
///
/// It reads `calor-STACK-RESOURCE`: 31 lower-case letters, digits and dashes. `RESOURCE` is the
/// record's *short id*: a *hint* of the address that it was made at, and then random characters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marker {
    stack_tag: String,
    resource: String,
}

impl Marker {
    pub fn new(stack_name: &str, record: &ResourceRecord) -> Self {
        Self { stack_tag: Self::tag_of(stack_name), resource: record.short_id() }
    }

    /// How every marker of the stack with this name begins, wherever its state is kept.
    pub fn tag_of(stack_name: &str) -> String {
        format!("calor-{}", base32(hash(stack_name)))
    }

    /// How the short id of what is made at this address begins. It tells twins apart when their
    /// records are lost, and proves nothing: a resource may have been moved.
    pub fn hint_of(address: &Address) -> String {
        let hash = hash(address.as_str());
        base32(hash ^ (hash >> 32)).chars().take(HINT_LENGTH).collect()
    }

    pub fn hint_in(short_id: &str) -> &str {
        short_id.get(..HINT_LENGTH).unwrap_or_default()
    }

    pub fn is_short_id(text: &str) -> bool {
        text.len() == LENGTH && text.bytes().all(|byte| DIGITS.contains(&byte))
    }

    /// The uuid, changed so that its short id begins with these characters.
    pub fn spelling(uuid: Uuid, start: &str) -> Uuid {
        let (high, mut low) = uuid.as_u64_pair();
        for (place, byte) in start.bytes().take(LENGTH).enumerate() {
            let digit = DIGITS.iter().position(|it| *it == byte).unwrap_or_default() as u64;
            low = low & !(31 << (5 * place)) | digit << (5 * place);
        }
        Uuid::from_u64_pair(high, low)
    }

    pub fn stack_tag(&self) -> &str {
        &self.stack_tag
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{}", self.stack_tag, self.resource)
    }
}

/// The low 60 bits.
pub(super) fn base32(bits: u64) -> String {
    (0..LENGTH).map(|place| char::from(DIGITS[(bits >> (5 * place)) as usize & 31])).collect()
}

/// FNV-1a. Markers outlive releases, so the hash is spelled out.
fn hash(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}
